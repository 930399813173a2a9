"""The public names."""

from .agreement import Confusion, confusion
from .distribution.mixture import Mixture
from .distribution.noise import Noise
from .errors import GaussmixError
from .families.constraints import Constraints
from .families.prior import Prior
from .fitting.bootstrap import Bootstrap, bootstrap
from .fitting.many import Fits, fit_each
from .fitting.progress import Progress
from .fitting.ratio_test import RatioTest, likelihood_ratio_test
from .fitting.selection import Selection, select
from .fitting.single import fit
from .intervals import Intervals
from .results import Fit
from .tables import read_table as read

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
