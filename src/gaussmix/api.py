"""The public names."""

from .agreement import Confusion, confusion
from .errors import GaussmixError
from .groups import Classifier, Clustering, load
from .intervals import Intervals
from .model.constraints import Constraints
from .model.mixing.noise import Noise
from .model.mixture import Mixture
from .model.prior import Prior
from .results import Fit
from .tables import read_table as read
from .verbs.bootstrap import Bootstrap, bootstrap
from .verbs.classes import fit_classes
from .verbs.cluster import cluster
from .verbs.cutoffs import Cutoffs, cutoffs
from .verbs.fit import fit
from .verbs.latent_profiles.assignment import Classification, classification
from .verbs.latent_profiles.covariates import CovariateEffects, covariate_effects
from .verbs.latent_profiles.outcomes import OutcomeMeans, outcome_means
from .verbs.latent_profiles.study import Profiles, profiles
from .verbs.many import Fits, fit_each
from .verbs.progress import Progress
from .verbs.ratio_test import RatioTest, likelihood_ratio_test
from .verbs.selection import Selection, select

__all__ = [
    "Bootstrap",
    "Classification",
    "Classifier",
    "Clustering",
    "Confusion",
    "Constraints",
    "CovariateEffects",
    "Cutoffs",
    "Fit",
    "Fits",
    "GaussmixError",
    "Intervals",
    "Mixture",
    "Noise",
    "OutcomeMeans",
    "Prior",
    "Profiles",
    "Progress",
    "RatioTest",
    "Selection",
    "bootstrap",
    "classification",
    "cluster",
    "confusion",
    "covariate_effects",
    "cutoffs",
    "fit",
    "fit_classes",
    "fit_each",
    "likelihood_ratio_test",
    "load",
    "outcome_means",
    "profiles",
    "read",
    "select",
]
