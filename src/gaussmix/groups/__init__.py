"""Groups of components: finding them, and the models that hold them. See docs/groups.md."""

from .classifier import Classifier
from .clustering import Clustering
from .grouped import Grouped, load

__all__ = ["Classifier", "Clustering", "Grouped", "load"]
