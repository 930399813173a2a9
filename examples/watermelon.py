"""Zhou Zhihua's watermelons: 100 steps of EM from the textbook's start. Usage: watermelon.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np

import gaussmix as gm

out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
out.mkdir(parents=True, exist_ok=True)
np.set_printoptions(precision=8, floatmode="fixed", suppress=True)

melons = gm.read(Path(__file__).with_name("watermelon.csv"))
start = gm.Mixture(means=melons.values[[5, 21, 26]], covariances=0.1 * np.eye(2))  # the book's rows 6, 22 and 27
print("Posterior of row 1 under the start:", start.posterior(melons)[0])

for steps in (1, 100):
    fit = gm.fit(melons, start=start, steps=steps)
    print(f"\nAfter step {steps}: log-likelihood {fit.loglik:.8f}, from {fit.trace[0]:.8f}")
    print("Weights:", fit.mixture.weights)
    print("Means:", fit.mixture.means, sep="\n")
    print("Covariances (xx, xy, yy):", fit.mixture.covariances[:, [0, 0, 1], [0, 1, 1]], sep="\n")

print("\nClusters, with rows counted from 1:")
labels = fit.predict(melons)
for component in range(fit.k):
    print(f"component {component}:", *np.flatnonzero(labels == component) + 1)

gm.plot.scatter(melons).figure.savefig(out / "watermelon-raw.png")
gm.plot.scatter(fit, melons).figure.savefig(out / "watermelon-clusters.png")
gm.plot.trace(fit).figure.savefig(out / "watermelon-trace.png")
print(f"\nThe pictures are in {out}")
