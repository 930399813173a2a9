"""The mean and covariance, in the user's units, of a mixture on a transformed scale."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander

from ..checks import Floats
from ..errors import GaussmixError
from .columns.transform import Transform
from .law.normal import Normal
from .mixing.weights import Mixing

_NODES, _TERMS = 120, 60


def moments_in_user_units(mixing: Mixing, law: Normal, transform: Transform) -> tuple[Floats, Floats]:
    """Each column is expanded in Hermite polynomials, whose covariances are powers of the correlation (Mehler)."""
    if law.df is not None or mixing.box or (transform.powers < 0).any():
        raise GaussmixError(
            "In the original units, a transformed mixture with Student's t, noise or a negative power may have no "
            "finite mean. Use ppf for a median, or medians for those of the components."
        )
    nodes, masses = hermegauss(_NODES)
    norms = np.sqrt(np.cumprod(np.arange(_TERMS, dtype=float).clip(1)))
    basis = hermevander(nodes, _TERMS - 1).T / norms[:, None] * masses / masses.sum()
    sds = law.sds
    terms = basis @ transform.inverse(law.means[:, None] + sds[:, None] * nodes[:, None])
    correlations, within = law.covariances.matrices / sds[:, None] / sds[:, :, None], np.zeros(1)
    for degree in range(_TERMS - 1, 0, -1):
        within = (within + terms[:, degree, None] * terms[:, degree, :, None]) * correlations
    return mixing.moments(terms[:, 0], np.tensordot(mixing.weights, within, 1))
