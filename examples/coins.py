"""Two coins: a mixture in one dimension, with free and with fixed standard deviations. Usage: coins.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import gaussmix as gm

out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
out.mkdir(parents=True, exist_ok=True)
np.set_printoptions(precision=8, floatmode="fixed", suppress=True)

coins = pl.read_csv(Path(__file__).with_name("coins.csv"))
x, truth = coins["x"], coins["label"]
start = gm.Mixture(means=[0, 1], sds=[1, 1])
free = gm.fit(x, start=start)
fixed = gm.fit(x, start=start, constraints=gm.Constraints(sds=[1, 1]))

for title, fit in [("All free", free), ("Standard deviations fixed at 1", fixed)]:
    print(f"{title}: log-likelihood {fit.loglik:.8f} after {fit.n_iter} steps and {fit.restarts} restarts")
    print("Weights:", fit.mixture.weights)
    print("Means:  ", fit.mixture.means[:, 0])
    print("Sds:    ", fit.mixture.sds[:, 0], end="\n\n")

print("Log-likelihood at each step:", fixed.trace, sep="\n")
print("Posteriors of the first rows:", fixed.posterior(x)[:3], sep="\n", end="\n\n")

table = gm.confusion(truth, fixed.predict(x))
print(table)
for value, label in coins[table.disagreeing].iter_rows():
    print(f"Disagrees: x = {value:.6f}, a {label}")

gm.plot.density(x, truth).figure.savefig(out / "coins-density.png")
gm.plot.histogram(fixed, x).figure.savefig(out / "coins-histogram.png")
gm.plot.confusion(table).figure.savefig(out / "coins-confusion.png")
print(f"\nThe pictures are in {out}")
