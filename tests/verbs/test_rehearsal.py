"""A rehearsal changes how many sweeps a large fit takes, and not where it ends."""

import naive
import numpy as np
import pytest

import gaussmix as gm
from gaussmix.kernels.shortlists import Shortlists
from gaussmix.verbs import rehearsal, survey

N = 24_000
WEIGHTS = np.random.default_rng(0).integers(3, size=N)
OPTIONS = [{}, {"sample_weight": WEIGHTS}, {"covariance": "tied"}, {"distribution": "t", "df": 9}]


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(rehearsal, "_WORTHWHILE", 0)
    monkeypatch.setattr(survey, "_SEARCH_ROWS", 1000)
    monkeypatch.setattr(survey, "_ROWS_PER_COMPONENT", 100)


def with_and_without(monkeypatch, rows, k, **options):
    rehearsed = gm.fit(rows, k, threads=2, **options)
    assert gm.fit(rows, k, threads=1, **options).mixture == rehearsed.mixture
    monkeypatch.setattr(rehearsal, "_WORTHWHILE", np.inf)
    plain = gm.fit(rows, k, **options)
    assert rehearsed.converged
    assert rehearsed.loglik == pytest.approx(plain.loglik, abs=0.02 if plain.provenance.regularised else 1e-3)
    return rehearsed.n_iter, plain.n_iter


@pytest.mark.parametrize("options", [*OPTIONS, {"noise": True}])
@pytest.mark.parametrize("d", [1, 2])
def test_a_grid_leaves_few_sweeps(monkeypatch, d, options):
    monkeypatch.setattr(rehearsal, "_SAVING", 2)
    rows = naive.heavy_tailed(
        0, naive.Parameters([0.3, 0.7], np.array([[0.0] * d, [2.5] * d]), [np.eye(d)] * 2), N, 12
    )[0]
    rows[::50] = np.nan
    steps, plain_steps = with_and_without(monkeypatch, np.column_stack([rows, rows[:, 0] * 0]), 2, **options)
    assert steps < plain_steps * 0.7


def test_values_on_a_coarser_grid_get_no_variance_back(monkeypatch):
    values = naive.groups(0, [N // 2] * 2, [0, 8], 3.0)[0].round()
    assert with_and_without(monkeypatch, values, 2)[0] <= 1


@pytest.mark.parametrize("options", [*OPTIONS, {"covariance": "diag"}, {"covariance": "lowrank", "rank": 2}])
def test_shortlists_leave_few_sweeps(monkeypatch, options):
    monkeypatch.setattr(rehearsal, "_COSTLY_ROW", 0)
    monkeypatch.setattr(rehearsal, "_LONGEST_LIST", 1)
    shares, sweep = [], Shortlists.statistics
    monkeypatch.setattr(Shortlists, "statistics", lambda self, at: shares.append(self.share) or sweep(self, at))
    rows = naive.groups(0, [N // 8] * 8, np.arange(8)[:, None] * [4.0, 1, 0, -1])[0]
    assert with_and_without(monkeypatch, rows, 8, **options)[0] <= 2
    assert min(shares) < 0.6


def test_a_point_mass_is_left_to_the_rows(monkeypatch):
    values = np.concatenate([np.full(N // 4, 3.0), naive.groups(0, [N // 2] * 2, [0, 2])[0]])
    with_and_without(monkeypatch, values, 3)
