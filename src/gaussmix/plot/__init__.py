"""Pictures of data and mixtures. Each function draws on `ax`, or on a new figure, and returns the axes.

A model is a `Fit`, a `Mixture`, a `Selection`, a `Clustering` or a `Classifier`.
A model and its data may be given in either order.
"""

from .diagnostics import bic, confusion, criteria, trace
from .gallery import overview
from .groups import centres, splits, tree
from .histograms import histogram
from .kernel_density import density
from .misclassification import uncertainty
from .panels import pairs
from .planes import contours, projection, scatter
from .profile_lines import profiles
from .quantiles import qq

__all__ = [
    "bic",
    "centres",
    "confusion",
    "contours",
    "criteria",
    "density",
    "histogram",
    "overview",
    "pairs",
    "profiles",
    "projection",
    "qq",
    "scatter",
    "splits",
    "trace",
    "tree",
    "uncertainty",
]
