"""Routines, structs, slots and blocks, apart from any mixture."""

import signal
import threading

import dialect_examples as examples
import numpy as np
import pytest
from dialect_examples import Box, Inner
from numba import TypingError

from gaussmix.compiled.blocks import HOST
from gaussmix.compiled.calls import CHECKED
from gaussmix.compiled.routines import routine
from gaussmix.threads import each

LANES = HOST.vector_bytes // 8
ROWS, COLUMNS = 3, 20
checked_only = pytest.mark.skipif(not CHECKED, reason="needs GAUSSMIX_CHECKED=1")


@pytest.fixture
def box():
    return Box(
        matrix=np.arange(ROWS * COLUMNS, dtype=float).reshape(ROWS, COLUMNS),
        vector=np.arange(COLUMNS, dtype=float),
        lanes=np.array([1.5, 2.5]),
        offsets=8 * np.arange(COLUMNS + 1),
    )


def test_views_and_blocks_read_what_numpy_does(box):
    matrix, vector = box.matrix, box.vector
    assert examples.access(box, examples.GET, 2, 3) == examples.access(box, examples.ROW, 2, 3) == matrix[2, 3]
    assert examples.access(box, examples.LOAD, 1, 3) == matrix[1:3, 3 : 3 + LANES].sum()
    assert examples.access(box, examples.SPREAD_DOWN, 1, 3) == LANES * matrix[1:3, 3].sum()
    assert examples.access(box, examples.SPREAD_ALONG, 0, 3) == LANES * vector[3:5].sum()
    assert examples.access(box, examples.GATHER, 0, 3) == vector[3 : 3 + LANES].sum()


def test_blocks_write_only_their_own_cells(box):
    expected = box.matrix.copy()
    examples.access(box, examples.STORE, 1, 9)
    expected[1:3, 9 : 9 + LANES] = expected[:2, :LANES]
    examples.access(box, examples.ADD_TOTALS, 2, 1)
    expected[2, 1:3] += expected[:2, :LANES].sum(axis=1)
    assert np.array_equal(box.matrix, expected)


def test_exp_and_log_are_accurate():
    values = np.array([np.linspace(-700, 700, 4096), np.geomspace(1, 1e300, 4096)])
    box = Box(matrix=values.copy())
    examples.exp_and_log(box)
    np.testing.assert_allclose(box.matrix, [np.exp(values[0]), np.log(values[1])], rtol=2e-13)


@pytest.mark.parametrize("lane", ["float64", "float32"])
def test_a_routine_and_its_callees_have_a_variant_for_each_lane(lane):
    box = Box(lanes=np.array([1.5, 2.5], lane), step=examples.doubled.variant(lane))
    assert examples.through_slot.variant(lane)(box, 1) == 5


def test_a_slot_can_be_changed_and_emptied(box):
    box.step = examples.element
    assert (examples.has_step(box), examples.through_slot(box, 0)) == (11, 1.5)
    box.step = examples.doubled
    assert examples.through_slot(box, 0) == 3
    box.step = None
    assert examples.has_step(box) == 0
    with pytest.raises(ValueError, match=r"through_slot .* not set"):
        examples.through_slot(box, 0)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("step", examples.has_step),
        ("step", examples.calls_guarded),
        ("step", examples.element.function),
        ("step", 4096),
        ("inner", Box()),
        ("inner", np.zeros(1)),
        ("vector", Inner()),
        ("vector", np.zeros(4, np.float32)),
        ("vector", np.zeros((2, 2))),
        ("vector", np.zeros(4)[::2]),
    ],
)
def test_a_field_refuses_another_type(field, value):
    with pytest.raises(TypeError, match=f"Box.{field} takes"):
        Box(**{field: value})


@pytest.mark.parametrize(
    "name",
    [
        "float_for_int",
        "spare_argument",
        "other_struct_for_slot",
        "too_few_for_slot",
        "assigns_to_row",
        "too_many_indices",
    ],
)
def test_wrong_arguments_and_indices_do_not_compile(name):
    with pytest.raises(TypingError):
        getattr(examples, name).variant()


def raises(x: int) -> None:
    raise ValueError


def asserts(x: int) -> None:
    assert x


def catches(x: int) -> int:
    try:
        return 1 // x
    except Exception:
        return 0


def unannotated(x) -> None:
    pass


@pytest.mark.parametrize("function", [raises, asserts, catches, unannotated])
def test_what_the_dialect_lacks_is_refused_when_it_is_defined(function):
    with pytest.raises(TypeError, match=function.__name__):
        routine(function)


@pytest.mark.parametrize("index", [-1, 3])
def test_a_failure_stops_the_callers_too(box, index):
    with pytest.raises(IndexError, match=f"^guarded: index {index} is out of bounds for size 3"):
        examples.calls_guarded(box, index)
    assert box.vector[0] == 0


# For each kind of access, the last row and column at which it fits.
LAST = {
    "GET": (ROWS - 1, COLUMNS - 1),
    "SET": (ROWS - 1, COLUMNS - 1),
    "ROW": (ROWS - 1, COLUMNS - 1),
    "LOAD": (ROWS - 2, COLUMNS - LANES),
    "STORE": (ROWS - 2, COLUMNS - LANES),
    "SPREAD_DOWN": (ROWS - 2, COLUMNS - 1),
    "SPREAD_ALONG": (None, COLUMNS - 2),
    "ADD_TOTALS": (ROWS - 1, COLUMNS - 2),
    "OFFSETS": (None, COLUMNS + 1 - LANES),
    "GATHER": (None, COLUMNS - LANES),
}


@checked_only
@pytest.mark.parametrize("name", LAST)
def test_the_checked_mode_allows_the_last_place_and_no_further(box, name):
    kind, (i, j) = getattr(examples, name), LAST[name]
    examples.access(box, kind, i or 0, j)
    for outside in [(0, j + 1), (0, -1), *([(i + 1, 0), (-1, 0)] if i else [])]:
        with pytest.raises(IndexError, match=r"^access: "):
            examples.access(box, kind, *outside)


@checked_only
def test_the_checked_mode_finds_a_missing_struct_and_mixed_lanes(box):
    with pytest.raises(ValueError, match="not set"):
        examples.access(box, examples.INNER, 0, 0)
    with pytest.raises(TypeError, match=r"Box\.lanes"):
        examples.element.variant("float32")(box, 0)
    box.step = examples.element.variant("float32")
    with pytest.raises(TypeError, match=r"Box\.step"):
        examples.through_slot(box, 0)


def once_spinning(box, action):
    while box.vector[0] == 0:
        threading.Event().wait(0.01)
    action()


@pytest.mark.parametrize("spin", [examples.spin_on_calls, examples.spin_on_points])
def test_ctrl_c_ends_an_endless_routine(box, spin):
    threading.Thread(target=once_spinning, args=(box, lambda: signal.raise_signal(signal.SIGINT)), daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        spin(box)


def test_an_error_in_one_job_ends_an_endless_routine_in_another(box):
    jobs = [lambda: once_spinning(box, lambda: 1 / 0), lambda: examples.spin_on_calls(box)]
    with pytest.raises(ZeroDivisionError):
        each(lambda job: job(), jobs, 2)
