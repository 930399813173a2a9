"""A truncated fit's curves describe the rows that were recorded."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import gaussmix as gm


@pytest.mark.parametrize("column", [0, 1])
def test_the_histogram_and_the_quantiles_match_the_recorded_rows(column):
    truth, bounds = gm.Mixture(None, [[0, 0], [3, 1]], [[1, 0.8], [0.8, 1]]), {0: (0.3, None)}
    rows = truth.sample(5000, 0, truncation=bounds)[0]
    fit = gm.fit(rows, start=truth, truncation=bounds)
    ax = gm.plot.histogram(fit, rows, column=column, ax=Figure().add_subplot())
    x, height = ax.lines[fit.k].get_data()
    assert np.trapezoid([height, x * height], x) == pytest.approx([1, rows[:, column].mean()], abs=0.01)
    expected, found = gm.plot.qq(fit, rows, column=column, ax=Figure().add_subplot()).lines[0].get_data()
    assert np.median(np.abs(expected - found)) < 0.03
