"""The public names."""

from .agreement import Confusion, confusion
from .errors import GaussmixError
from .intervals import Intervals
from .model.constraints import Constraints
from .model.mixing.noise import Noise
from .model.mixture import Mixture
from .model.prior import Prior
from .results import Fit
from .tables import read_table as read
from .verbs.bootstrap import Bootstrap, bootstrap
from .verbs.fit import fit
from .verbs.many import Fits, fit_each
from .verbs.progress import Progress
from .verbs.ratio_test import RatioTest, likelihood_ratio_test
from .verbs.selection import Selection, select

__all__ = [
    "Bootstrap",
    "Confusion",
    "Constraints",
    "Fit",
    "Fits",
    "GaussmixError",
    "Intervals",
    "Mixture",
    "Noise",
    "Prior",
    "Progress",
    "RatioTest",
    "Selection",
    "bootstrap",
    "confusion",
    "fit",
    "fit_each",
    "likelihood_ratio_test",
    "read",
    "select",
]
