"""No valid input gives NaN, a warning, an unexplained error, a falling trace or a wrong likelihood."""

import pytest
from core import odd_inputs


@pytest.mark.parametrize("seed", range(250))
def test_odd_input_gives_a_sound_fit(seed):
    odd_inputs.check(seed)
