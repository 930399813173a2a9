"""No valid input gives NaN, a warning, an unexplained error, a falling trace or a wrong likelihood."""

import numpy as np
import odd_inputs
import pytest

import gaussmix as gm


@pytest.mark.parametrize("seed", [*range(200), 203, 256, 266, 655])
def test_odd_input_gives_a_sound_fit(seed):
    odd_inputs.check(seed)


@pytest.mark.parametrize("seed", [41, 110, 198])
def test_plain_steps_never_fall_when_components_have_fewer_rows_than_columns(seed):
    rows, k, options = odd_inputs.odd_call(seed)
    fit = gm.fit(rows, k, steps=20, **options)
    assert (np.diff(fit.trace) < -1e-3).sum() <= fit.restarts
