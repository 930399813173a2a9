"""Scoring rows under a mixture, on the sweep's own code."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..compiled.routines import Routine
from ..errors import GaussmixError
from ..kernels.batch import Batch, Blocks
from ..kernels.densities import prepare
from ..kernels.records import NO_SLOPES, Cells, Densities, Size, Sweep, new_densities, new_parameters
from ..kernels.scoring import Scores, denoise_rows, impute_rows, score_rows
from ..kernels.scratch import ScratchPool, pool_for
from .columns.columns import Columns
from .components import Components
from .mixing.noise import set_noise

Score = Literal["log_density", "labels", "uncertainty", "posteriors"]
_CUTOFFS = {"posteriors": -700.0, "labels": -1.0}  # small posteriors are reported, down to underflow


class Scorer:
    def __init__(self, components: Components, columns: Columns, offsets: Any = 0.0) -> None:
        # Where distances overflow, the kernels give all components one very low log density, whatever their weights.
        (mixing, law), self._names, set_aside = components, columns.names, columns.set_aside
        self._classes, (self._mixing, self._kept) = len(mixing.proportions), mixing.without_empty()
        self._law = law if len(self._kept) == self._classes else law.take(self._kept[: len(self._mixing.weights)])
        self._columns = set_aside.kept if set_aside else None
        self._slopes = set_aside.sum_slopes if set_aside else NO_SLOPES
        self._offsets = offsets  # added to the components' log densities
        self._prepared: dict[tuple[Cells, int], tuple[Size, Densities, ScratchPool]] = {}

    def score(self, batch: Batch, wanted: Score) -> NDArray[Any]:
        rows = len(batch.values)
        result: NDArray[Any]
        if wanted == "posteriors":
            result = np.zeros((rows, len(self._kept)))
        else:
            result = np.empty(rows, np.int64 if wanted == "labels" else np.float64)
        scores, cutoff = Scores(**{wanted: result}), _CUTOFFS.get(wanted, -38.0)
        cells = Cells.EXACT if batch.intervals is None else Cells.INTERVALS
        self._run(score_rows, batch, cells, scores, cutoff)
        if scores.invalid:
            batch.refuse_infinities(self._names)
            cells = Cells.INCOMPLETE if cells == Cells.EXACT else cells  # a gap's interval holds every value
            self._run(score_rows, batch.arranged(True, keep_empty=True), cells, scores, cutoff)
        return result if len(self._kept) == self._classes else self._for_all_classes(result, wanted)

    def impute(self, batch: Batch) -> NDArray[np.float64]:
        """The modelled columns, with conditional means in place of missing cells."""
        batch.refuse_infinities(self._names)
        imputed = np.array(
            batch.values if self._columns is None else batch.values[:, self._columns], np.float64, order="C"
        )
        np.copyto(imputed, 0.0, where=np.isnan(imputed))
        scores = Scores(imputed=imputed, noise_centre=self._mixing.box.mean if self._mixing.box else np.zeros(0))
        self._run(impute_rows, batch.arranged(True, keep_empty=True), Cells.INCOMPLETE, scores, -38.0)
        return imputed

    def denoise(self, batch: Batch) -> NDArray[np.float64]:
        """The modelled columns' expected true values."""
        batch.refuse_infinities(self._names)
        denoised = np.empty((len(batch.values), self._law.means.shape[1]))
        scores = Scores(denoised=denoised, noise_centre=self._mixing.box.mean if self._mixing.box else np.zeros(0))
        self._run(denoise_rows, batch, Cells.EXACT, scores, -38.0)
        return denoised

    def _for_all_classes(self, result: NDArray[Any], wanted: Score) -> NDArray[Any]:
        if wanted == "posteriors":
            wide = np.zeros((len(result), self._classes))
            wide[:, self._kept] = result
            return wide
        return np.append(self._kept, -1)[result] if wanted == "labels" else result

    def _run(self, kernel: Routine[..., None], batch: Batch, cells: Cells, scores: Scores, cutoff: float) -> None:
        def job(sweep: Sweep, start: int, stop: int) -> None:
            sweep.cutoff = cutoff
            kernel(sweep, scores, start, stop)

        kind = cells, 0 if batch.errors is None else batch.errors.shape[1]
        size, densities, pool = self._prepared.get(kind) or self._prepared.setdefault(kind, self._prepare(*kind))
        Blocks(batch.rows(self._columns), size, None, pool).map(job, densities)

    def _prepare(self, cells: Cells, errors: int) -> tuple[Size, Densities, ScratchPool]:
        law, box, (k, d) = self._law, self._mixing.box, self._law.means.shape
        size = Size(
            k, d, law.covariances.form, box is not None, cells, law.df is not None, law.covariances.rank, errors
        )
        parameters, densities = new_parameters(size), new_densities(size)
        parameters.values[:] = Components(self._mixing, law).values
        set_noise(densities, box)
        densities.slopes = self._slopes
        if not prepare(parameters, densities):
            raise GaussmixError("A covariance is too close to singular. Add a little to its diagonal.")
        densities.constants[:] += self._offsets
        return size, densities, pool_for(size)
