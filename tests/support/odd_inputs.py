"""Valid but awkward calls, made from a seed, and what must hold of their results."""

import naive
import numpy as np

import gaussmix as gm

# What valid rows may still be refused for.
REFUSALS = ("distinct row", "Every value in")


def odd_rows(generator):
    n, d = generator.choice([2, 3, 4, 6, 10, 25, 60, 200]), generator.choice([1, 1, 2, 2, 3, 5, 12])
    rows = generator.normal(size=(n, d)) + generator.normal(0, 4, (3, d))[generator.integers(3, size=n)]
    oddities = generator.random(10) < 0.15
    if oddities[0]:
        rows = np.round(rows / generator.choice([0.1, 1, 4]))
    if oddities[1]:
        rows = rows[generator.integers(max(n // 4, 2), size=n)]
    if oddities[2]:
        rows = np.maximum(rows, np.median(rows, axis=0))
    if oddities[3] and d > 1:
        rows[:, 0] = 7.0
    if oddities[4] and d > 2:
        rows[:, -1] = rows[:, 0] + rows[:, 1]
    if oddities[5]:
        rows[0] *= 10.0 ** generator.integers(2, 10)
    if oddities[6]:
        rows += 10.0 ** generator.integers(3, 11)
    if oddities[7]:
        rows = rows.astype(np.float32)
    if oddities[8]:
        rows = rows * 10.0 ** generator.integers(-8, 9, d)
    if oddities[9]:
        rows = rows * np.float64(10.0) ** generator.choice([-100, -30, 30, 100])
    return rows


def odd_call(seed):
    """The rows, k and options of a fit."""
    generator = np.random.default_rng(seed)
    rows = odd_rows(generator)
    n = len(rows)
    k = int(generator.integers(1, min(n, 5) + 1))
    extras = {
        "sample_weight": np.append([1, 2], generator.choice([0, 0.5, 1, 3, 1000], n - 2)),
        "labels": np.where(generator.random(n) < 0.3, generator.integers(k, size=n), np.nan),
        "prior": gm.Prior(),
        "noise": True,
    }
    options = {name: value for name, value in extras.items() if generator.random() < 0.2}
    if generator.random() < 0.2:
        rows = naive.with_gaps(seed, rows, 0.25)
    return rows, k, {"covariance": str(generator.choice(naive.FAMILIES)), **options}


def check(seed):
    rows, k, options = odd_call(seed)
    try:
        fit = gm.fit(rows, k, **options)
    except gm.GaussmixError as error:
        if any(reason in str(error) for reason in REFUSALS):
            return
        raise
    mixture = fit.mixture
    for values in (mixture.weights, mixture.means, mixture.covariances, fit.trace, fit.bic, fit.icl, fit.entropy):
        assert np.isfinite(values).all(), "a result is not finite"
    total = mixture.weights.sum() + (mixture.noise.weight if mixture.noise else 0)
    assert abs(total - 1) < 1e-12, f"the weights add up to {total}"
    naive.assert_never_falls(fit)
    assert fit.converged or any("converged" in note for note in fit.notes), "it stopped silently"
    assert "Log-likelihood" in repr(fit)
    weights = options.get("sample_weight", np.ones(len(rows)))
    weights = weights * fit.n / weights[~np.isnan(rows).all(axis=1)].sum()
    used = rows[weights > 0]
    assert np.abs(fit.posterior(used).sum(axis=1) - 1).max() < 1e-12, "posteriors do not sum to 1"
    if "labels" not in options:
        total = weights[weights > 0] @ mixture.logpdf(used)
        assert abs(total - fit.loglik) < 1e-6 * (fit.n + abs(total)), f"loglik is {fit.loglik}, not {total}"
