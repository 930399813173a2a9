"""Low-rank covariances: a diagonal Ψ, and loadings W with a row for each factor.

The precision is Ψ⁻¹ - AᵀA, where the basis A has the shape of W. So a row's distance is the diagonal one less its
squared scores, and all that the M step needs of a scatter S is its diagonal and the sketch A S.
"""

from ..compiled.blocks import load, span, spread, store, zeros
from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.views import LaneMatrix, Matrix, Vector
from .expectation import PANEL, PANEL_ROWS, diagonal_log_density
from .matrices import add_multiple, dot, invert
from .moments import add_products, add_squares
from .records import CHUNK, GROUP_ROWS, Sweep

_CALL = 64  # columns that could be added in the time that a call takes


@routine
def factor_log_density(sweep: Sweep, x: LaneMatrix, first: int, last: int) -> None:
    """The log densities of `tile.live[first:last]`, whose scores stay in the tile."""
    diagonal_log_density(sweep, x, first, last)
    tile, densities, d, rank = sweep.tile, sweep.densities, len(sweep.rows.columns), sweep.densities.rank
    strip, scores, basis, origin = tile.strip, tile.factor_scores, densities.basis, densities.origin
    for t in range(0, tile.padded, span(x, CHUNK)):
        for c in range(d):
            store(strip, (c, 0), load(x, (c, t), CHUNK) - origin[c])
        scored = 0  # a panel may run on into the next component's rows
        for place in range(first, last):
            j = tile.live[place]
            for i in range(max(scored, j * rank), (j + 1) * rank, PANEL_ROWS):
                panel, scored = zeros(x, PANEL) - spread(densities.factor_centres, i, PANEL), i + PANEL_ROWS
                for c in range(d):
                    panel += spread(basis, (i, c), PANEL) * load(strip, (c, 0), CHUNK)
                store(scores, (i, t), panel)
            squares = zeros(x, CHUNK)
            for i in range(j * rank, (j + 1) * rank):
                squares += load(scores, (i, t), CHUNK) * load(scores, (i, t), CHUNK)
            store(tile.posteriors, (j, t), load(tile.posteriors, (j, t), CHUNK) + 0.5 * squares)
    allow_interrupt(tile.padded * d * rank * (last - first))


@routine
def factor_log_densities(sweep: Sweep) -> None:
    factor_log_density(sweep, sweep.tile.x, 0, sweep.tile.live_components)


@routine
def _centre_row(sweep: Sweep, j: int, x: LaneMatrix, t: int, row: Vector) -> None:
    mean = sweep.densities.means[j]
    for c in range(len(sweep.rows.columns)):
        row[c] = x[c, t] - mean[c]


@routine
def add_sketch(sweep: Sweep, j: int, x: LaneMatrix, sharing: int) -> None:
    """Component j's moments. A wide row has a share in few components, and then it is quickest a row at a time."""
    tile, statistics, d, rank = sweep.tile, sweep.statistics, len(sweep.rows.columns), sweep.densities.rank
    first, squares, sketch, r = statistics.first[j], statistics.second[j, 0], statistics.sketches[j], tile.posteriors[j]
    scores, row, mean = tile.factor_scores, tile.box[0], sweep.densities.means[j]
    if sharing * (_CALL + d) < tile.count * d / 2:
        for t in range(tile.count):
            if r[t] > 0:
                _centre_row(sweep, j, x, t, row)
                for c in range(d):
                    first[c] += r[t] * row[c]
                    squares[c] += r[t] * row[c] * row[c]
                for a in range(rank):
                    add_multiple(sketch[a], r[t] * scores[j * rank + a, t], row, d)
        return
    add_squares(x, r, 0, tile.count, mean, first, squares)
    for t in range(0, tile.padded, span(x, CHUNK)):
        for c in range(d):
            store(tile.centred, (c, t), (load(x, (c, t), CHUNK) - mean[c]) * load(r, t, CHUNK))
    for a in range(0, rank, GROUP_ROWS):
        add_products(scores, j * rank + a, tile.centred, d, tile.count, sketch, a)


@routine
def fill_from_factors(sweep: Sweep, j: int, start: int, stop: int, first: int, gaps: int) -> float:
    """Move a run's gaps from the mean to where the factors put them. Returns what that adds to their log precision.

    Leaves in `gaps.regressions` how each missing cell follows the scores of the observed ones.
    """
    basis, missing, filled = sweep.densities.basis, sweep.gaps.missing, sweep.tile.altered
    # `lost` is the basis in the missing columns, and `kept` the precision that the scores have without those.
    kept, regressions, (rank, d) = sweep.gaps.kept, sweep.gaps.regressions, sweep.gaps.lost.shape
    noise_precisions, lost = sweep.densities.precision_diagonals[j], sweep.gaps.lost
    row, scores = sweep.tile.box[0], sweep.tile.box[1]  # free, since low rank is never pruned
    for a in range(rank):
        for m in range(gaps):
            lost[a, m] = basis[j * rank + a, missing[first + m]]
            regressions[a, m] = lost[a, m] / noise_precisions[missing[first + m]]
        for b in range(a + 1):
            kept[a, b] = kept[b, a] = (a == b) - dot(regressions[a], lost[b], gaps)
    log_determinant = invert(kept, rank)
    _multiply_lost(kept, lost, regressions, gaps)
    for a in range(rank):
        for m in range(gaps):
            regressions[a, m] /= noise_precisions[missing[first + m]]
    for t in range(start, stop):
        _centre_row(sweep, j, filled, t, row)
        for a in range(rank):
            scores[a] = dot(basis[j * rank + a], row, d)
        for a in range(rank):
            for m in range(gaps):
                filled[missing[first + m], t] += regressions[a, m] * scores[a]
    return log_determinant


@routine
def _multiply_lost(kept: Matrix, lost: Matrix, result: Matrix, gaps: int) -> None:
    for a in range(len(kept)):
        for m in range(gaps):
            result[a, m] = 0.0
        for b in range(len(kept)):
            add_multiple(result[a], kept[a, b], lost[b], gaps)
