"""Latent profile analysis: the whole study beside mclust, the coverage of intervals, and the level of the test."""

from functools import partial

import numpy as np

import gaussmix as gm

from .peers import MCLUST, installed, time_in_r
from .report import Request, Row, beside, duration, print_table
from .timing import best, once

FILES = ["pisa_usa15", "pisa_500"]
REPLICATES, SIMULATIONS = 99, 1000
# mclust stops testing at the first p-value above `level`, and at the first model that it cannot fit.
STUDY_IN_R = f"""lapply(c("EEI", "VVI", "EEE", "VVV"), function(model) list(
    mclustBIC(x, 1:6, model, verbose = FALSE),
    mclustBootstrapLRT(x, model, {REPLICATES}, level = 0.99, maxG = 5, verbose = FALSE)))"""
OUTCOME_MEANS, SLOPES = np.array([0.0, 2.0, 4.0]), np.array([0.0, 1.0, -1.0])
# Rows, the distance between neighbouring profiles in each column, and the family.
DESIGNS = [
    (500, 1.6, "EEI"),
    (1000, 1.3, "EEI"),
    (2000, 1.3, "VVI"),
    (1000, 1.5, "EEE"),
    (3000, 1.6, "VVV"),
    (800, 1.5, "VVV"),
]


def survey(seed: int, n: int, distance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Four indicators of three classes, which depend on a covariate and have an outcome."""
    random = np.random.default_rng(seed)
    covariate = random.standard_normal(n)
    classes = (np.outer(covariate, SLOPES) + random.gumbel(size=(n, 3))).argmax(axis=1)
    rows = distance * classes[:, None] + random.standard_normal((n, 4))
    return rows, covariate, OUTCOME_MEANS[classes] + random.standard_normal(n)


def speed(request: Request, name: str) -> Row:
    rows = gm.read(request.data / f"{name}.csv").values
    ours = best(partial(gm.profiles, rows, replicates=REPLICATES), least=2).seconds
    alone = once(partial(gm.profiles, rows, replicates=REPLICATES, threads=1)).seconds
    row = {"study": name, "gaussmix": duration(ours), "on one thread": duration(alone)}
    if installed(MCLUST):
        theirs = time_in_r(MCLUST, STUDY_IN_R, x=rows[~np.isnan(rows).any(axis=1)]).seconds
        row["mclust, on the complete rows"] = beside(theirs, ours)
    return row


def coverage(n: int, distance: float, covariance: str) -> Row:
    entropies, means, slopes, naive = [], [], [], []
    for seed in range(SIMULATIONS):
        rows, covariate, outcome = survey(seed, n, distance)
        start = gm.Mixture(means=np.outer(distance * np.arange(3), np.ones(4)), sds=np.ones((3, 4)))
        fit = gm.fit(rows, start=start, covariance=covariance, threads=1)  # so that the classes keep their order
        found, effects = gm.outcome_means(fit, rows, outcome), gm.covariate_effects(fit, rows, covariate)
        labels = fit.predict(rows)
        groups = [outcome[labels == j] for j in range(3)]
        entropies.append(fit.entropy)
        means.append(np.abs(found.means[:, 0] - OUTCOME_MEANS) < 1.96 * found.se[:, 0])
        slopes.append((np.abs(effects.coefficients[:, 1] - SLOPES) < 1.96 * effects.se[:, 1])[1:])
        naive.append(
            np.abs([g.mean() for g in groups] - OUTCOME_MEANS) < [1.96 * g.std() / len(g) ** 0.5 for g in groups]
        )
    shares = {"BCH means": means, "three-step slopes": slopes, "means by assigned class": naive}
    row = {"95% intervals": f"n = {n}, {covariance}", "entropy": f"{np.mean(entropies):.2f}"}
    return row | {name: ", ".join(f"{share:.1%}" for share in np.mean(hits, axis=0)) for name, hits in shares.items()}


def level() -> Row:
    studies = (gm.profiles(survey(seed, 300, 0)[0], 2, "EEI", replicates=19, seed=seed) for seed in range(SIMULATIONS))
    p_values = np.array([study.table[0]["blrt_p"] for study in studies])
    return {"test": "2 profiles against a true 1", "rejects at 5%": f"{np.mean(p_values <= 0.05):.1%}"}


def run(request: Request) -> None:
    print_table(speed(request, name) for name in FILES if request.data and request.wants(f"study of {name}"))
    print_table(coverage(*design) for design in DESIGNS if request.wants(f"coverage, n = {design[0]}, {design[2]}"))
    print_table([level()] if request.wants("level of the ratio test") else [])
