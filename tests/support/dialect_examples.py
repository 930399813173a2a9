"""Small routines that use each piece of the dialect, some of them wrongly."""

from collections.abc import Callable
from typing import Self

from gaussmix.compiled.blocks import Shape, add_totals, gather, lane_offsets, load, span, spread, store, total
from gaussmix.compiled.calls import allow_interrupt, check_index
from gaussmix.compiled.functions import exp, log
from gaussmix.compiled.routines import routine
from gaussmix.compiled.structs import Struct
from gaussmix.compiled.views import Indices, LaneVector, Matrix, Vector

ONE = Shape(1, 1)
TWO_ROWS = Shape(2, 1)
GET, SET, ROW, LOAD, STORE, SPREAD_DOWN, SPREAD_ALONG, ADD_TOTALS, OFFSETS, GATHER, INNER = range(11)


class Inner(Struct):
    number: float


class Box(Struct):
    matrix: Matrix
    vector: Vector
    lanes: LaneVector
    offsets: Indices
    inner: Inner
    step: Callable[[Self, int], float] | None


@routine
def element(box: Box, i: int) -> float:
    return box.lanes[i]


@routine
def doubled(box: Box, i: int) -> float:
    return 2 * element(box, i)


@routine
def through_slot(box: Box, i: int) -> float:
    return box.step(box, i)


@routine
def has_step(box: Box) -> int:
    return (1 if box.step else 0) + (0 if not box.step else 10)


@routine
def exp_and_log(box: Box) -> None:
    for t in range(0, box.matrix.shape[1], span(box.matrix, ONE)):
        store(box.matrix, (0, t), exp(load(box.matrix, (0, t), ONE)))
        store(box.matrix, (1, t), log(load(box.matrix, (1, t), ONE)))


@routine
def access(box: Box, kind: int, i: int, j: int) -> float:
    matrix, vector = box.matrix, box.vector
    if kind == GET:
        return matrix[i, j]
    if kind == SET:
        matrix[i, j] = 0.0
    if kind == ROW:
        return matrix[i][j]
    if kind == LOAD:
        return total(load(matrix, (i, j), TWO_ROWS))
    if kind == STORE:
        store(matrix, (i, j), load(matrix, (0, 0), TWO_ROWS))
    if kind == SPREAD_DOWN:
        return total(spread(matrix, (i, j), TWO_ROWS))
    if kind == SPREAD_ALONG:
        return total(spread(vector, j, TWO_ROWS))
    if kind == ADD_TOTALS:
        add_totals(matrix, (i, j), load(matrix, (0, 0), TWO_ROWS).T)
    if kind == OFFSETS:
        return lane_offsets(vector, box.offsets, j)[0]
    if kind == GATHER:
        return total(gather(vector, lane_offsets(vector, box.offsets, j)))
    if kind == INNER:
        return box.inner.number
    return 0.0


@routine
def guarded(i: int, size: int) -> int:
    check_index(i, size)
    return i


@routine
def calls_guarded(box: Box, i: int) -> None:
    guarded(i, 3)
    box.vector[0] = 1.0


@routine
def spin_on_calls(box: Box) -> None:
    while True:
        box.vector[0] += guarded(1, 2)


@routine
def spin_on_points(box: Box) -> None:
    while True:
        box.vector[0] += 1
        allow_interrupt(10)


@routine
def float_for_int(box: Box) -> float:
    return element(box, 0.5)


@routine
def spare_argument(box: Box) -> float:
    return element(box, 0, 1)


@routine
def other_struct_for_slot(box: Box) -> float:
    return box.step(box.inner, 0)


@routine
def too_few_for_slot(box: Box) -> float:
    return box.step(box)


@routine
def assigns_to_row(box: Box) -> None:
    box.matrix[0] = 1.0


@routine
def too_many_indices(box: Box) -> float:
    return box.vector[0, 0]
