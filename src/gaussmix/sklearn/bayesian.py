"""`BayesianGaussianMixture`: scikit-learn's parameters and attributes around a variational fit."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn import mixture as reference
from sklearn.utils import check_random_state

from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..model.components import Components
from ..model.composition import Composition
from ..model.mixing.weights import Mixing
from ..model.mixture import Mixture, mixture_of
from ..model.variational import Expectation, expect, expected_weights, new_beliefs
from ..verbs.options import Options
from ..verbs.starting import starting_point
from ..verbs.variational import Hyperparameters, VariationalFitter
from . import layouts
from .base import FOR_SCORES, MixtureEstimator, with_auto
from .runs import Initialisation
from .starts import check_positive, checked_array, drawn_seed, drawn_start

Posterior = tuple[VariationalFitter, Components]


class BayesianGaussianMixture(MixtureEstimator[Posterior]):
    """A variational Gaussian mixture with the interface of `sklearn.mixture.BayesianGaussianMixture`.

    The parameters and attributes mean what they mean there. Four default to "auto", and a value
    replaces only that part of the library's behaviour. NaN in X is a missing cell.

    Parameters
    ----------
    n_components : int
        The most components. Those that the data do not call for are left with almost no weight.
    tol : "auto" or float
        "auto" runs accelerated variational EM to the optimum. A number takes plain steps until
        the lower bound changes by less than it.
    reg_covar : "auto" or float
        "auto" adds nothing, since the prior keeps components open, and sets redundant columns
        aside. A number is added to the variances of each component's rows instead.
    max_iter : "auto" or int
        The most steps after the start or the search.
    init_params : "auto", "kmeans", "k-means++", "random" or "random_from_data"
        "auto" searches `n_init` times, by mergers, deletions and splits that raise the bound
        and join no groups that the rows plainly separate. The others are scikit-learn's starts,
        from which those moves are tried unless `tol` is set.

    Attributes
    ----------
    mixture_ : gaussmix.Mixture
        The distribution with `weights_`, `means_` and `covariances_`, for imputing, conditioning and saving.
    notes_ : tuple of str
        Anything about the fit that the user should know.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = with_auto(reference.BayesianGaussianMixture)

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float | str = "auto",
        reg_covar: float | str = "auto",
        max_iter: int | str = "auto",
        n_init: int = 1,
        init_params: str = "auto",
        weight_concentration_prior_type: str = "dirichlet_process",
        weight_concentration_prior: float | None = None,
        mean_precision_prior: float | None = None,
        mean_prior: Any = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weight_concentration_prior_type = weight_concentration_prior_type
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_precision_prior = mean_precision_prior
        self.mean_prior = mean_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def _runs(self, batch: Batch, options: Options, earlier_bound: float | None) -> Iterator[Initialisation[Posterior]]:
        earlier = None if earlier_bound is None else self._mixture(FOR_SCORES)
        given = self._given(batch.values.shape[1])
        fitter = VariationalFitter(batch.values, self.n_components, self.covariance_type, given, options, earlier)
        random = check_random_state(self.random_state)
        for _ in range(1 if earlier else self.n_init):
            start = self._resumed(fitter, earlier) if earlier else self._start(fitter, batch, random)
            ascent = fitter.finish(start, -math.inf if earlier_bound is None else earlier_bound)
            notes = tuple(fitter.survey.notes)
            yield Initialisation((fitter, ascent.posterior), ascent.converged, ascent.trace.tolist(), notes)

    def _resumed(self, fitter: VariationalFitter, earlier: Mixture) -> Components:
        return starting_point(fitter.survey, fitter.problem, earlier)._replace(mixing=_counts_of(self))

    def _start(self, fitter: VariationalFitter, batch: Batch, random: Any) -> Components:
        if self.init_params == "auto":
            return (fitter.drawn_start if self._steps_by_hand else fitter.search)(drawn_seed(random))
        kept, prior = fitter.survey.kept, fitter.prior.normal
        theirs = reference.BayesianGaussianMixture(
            n_components=self.n_components,
            covariance_type=self.covariance_type,
            init_params=self.init_params,
            mean_precision_prior=prior.mean_count,
            mean_prior=prior.mean,
            degrees_of_freedom_prior=prior.rows,
            covariance_prior=self.covariance_prior,
            random_state=random,
        )
        modelled = batch if kept is None else batch._replace(values=batch.values[:, kept])
        drawn = Components.of(**drawn_start(theirs, modelled, fitter.survey.options.ridge))
        start = drawn._replace(mixing=_counts_of(theirs))
        return fitter.pruned(start) if self.tol == "auto" and self.max_iter != 0 else start

    def _given(self, d: int) -> Hyperparameters:
        """The messages open as scikit-learn's do."""
        mean, dof, scale = self.mean_prior, self.degrees_of_freedom_prior, self.covariance_prior
        if mean is not None:
            mean = checked_array(mean, "means", (d,)).astype(np.float64)
        if dof is not None and dof <= d - 1:
            raise GaussmixError(
                f"The parameter 'degrees_of_freedom_prior' should be greater than {d - 1}, but got {dof:.3f}. "
                "The default is the number of columns."
            )
        if scale is not None:
            layout = self.covariance_type
            shape = {"diag": (d,), "spherical": (1,)}.get(layout, (d, d))
            scale = checked_array(np.atleast_1d(scale), f"{layout} covariance_prior", shape)
            check_positive(scale, layout)
            scale = layouts.unpacked(scale.astype(np.float64), layout, 1, d).values[0]
        process = self.weight_concentration_prior_type == "dirichlet_process"
        concentration = self.weight_concentration_prior or 1 / self.n_components
        return Hyperparameters(process, concentration, self.mean_precision_prior or 1.0, mean, dof, scale)

    def _adopt(self, best: Initialisation[Posterior], batch: Batch) -> None:
        (fitter, (counts, law)), layout = best.fit, self.covariance_type
        prior, columns = fitter.prior, fitter.survey.columns

        def on_all_columns(components: Components) -> Mixture:
            return mixture_of(Composition(components, columns))

        beliefs, aside = prior.beliefs(counts.proportions), fitter.survey.width - fitter.survey.d
        mixture = on_all_columns(Components(Mixing(expected_weights(beliefs)), law))
        self._publish(mixture, np.dtype(float), best.lower_bounds, best.converged)
        self.weight_concentration_ = tuple(beliefs.concentrations) if prior.process else beliefs.concentrations[0]
        self.mean_precision_ = beliefs.mean_counts
        self.degrees_of_freedom_ = aside + (beliefs.dofs[0] if prior.tied else beliefs.dofs)

        mean, self.mean_precision_prior_, scale, dof = prior.normal
        typical = on_all_columns(Components.of(np.ones(1), mean[None], fitter.problem.family.storage(scale[None])))
        packed = layouts.packed(typical, layout)
        self.mean_prior_, self.covariance_prior_ = typical.means[0].copy(), (packed if prior.tied else packed[0]).copy()
        self.weight_concentration_prior_, self.degrees_of_freedom_prior_ = prior.concentration, aside + dof
        self._scoring()  # now, since scoring may not change an estimator

    def _scoring(self) -> Composition:
        """Scores are expectations under the posterior that the attributes describe, even if they were edited."""
        fitted = super()._scoring()
        attributes = self.weight_concentration_, self.mean_precision_, self.degrees_of_freedom_
        key, known = (fitted, *(np.asarray(value).tobytes() for value in attributes)), vars(self).get("_expectation")
        if known is None or known[0] != key:
            d = fitted.law.means.shape[1]
            beliefs = new_beliefs(*attributes[:2], np.subtract(attributes[2], fitted.d - d), d)
            expect(beliefs)
            self._expectation = known = key, Expectation(fitted.components, fitted.columns, beliefs.offsets)
        return known[1]


def _counts_of(estimator: Any) -> Mixing:
    return Mixing(np.maximum(estimator.mean_precision_ - estimator.mean_precision_prior_, 0.0))
