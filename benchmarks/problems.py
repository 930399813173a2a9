"""Generated inputs. Each form of one is made on first use, which the warm-up call pays for."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.mixture import GaussianMixture

import gaussmix as gm

MISSING = 0.2


class Shape(NamedTuple):
    n: int
    d: int
    k: int
    covariance: str = "full"

    def __str__(self) -> str:
        n = f"{self.n / 1e6:g}M" if self.n >= 1e6 else f"{self.n / 1e3:g}k" if self.n >= 1e4 else self.n
        return f"{n} × {self.d}, k={self.k}" + ("" if self.covariance == "full" else f", {self.covariance}")


class Problem:
    """Tilted clusters of unequal sizes, some of which touch."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.n, self.d, self.k, self.covariance = shape
        self.models: dict[type | str, Any] = {}

    @staticmethod
    def random(stream: int) -> np.random.Generator:
        """Each form has its own stream, so the order in which they are made does not matter."""
        return np.random.default_rng(stream)

    @cached_property
    def truth(self) -> gm.Mixture:
        random, k, d = self.random(1), self.k, self.d
        weights = random.dirichlet(np.full(k, 8))
        means = random.normal(0, 4 * k ** (1 / d) / d**0.5, (k, d))
        if d == 1:
            means = 3.5 * np.arange(k)[:, None]  # drawn at random, two would often coincide
        if self.covariance == "diag":
            return gm.Mixture(weights, means, sds=random.uniform(0.5, 1.2, (k, d)))
        roots = np.eye(d) + random.normal(0, 0.3 / d**0.5, (k, d, d))
        return gm.Mixture(weights, means, roots @ roots.mT)

    @cached_property
    def drawn(self) -> tuple[np.ndarray, np.ndarray]:
        return self.truth.sample(self.n, seed=0)

    @property
    def rows(self) -> np.ndarray:
        return self.drawn[0]

    @property
    def classes(self) -> np.ndarray:
        return self.drawn[1]

    @cached_property
    def start(self) -> gm.Mixture:
        means = self.truth.means + self.random(2).normal(0, 1 / self.d**0.5, (self.k, self.d))
        return gm.Mixture(means=means, sds=np.ones_like(means))

    @cached_property
    def float32(self) -> np.ndarray:
        return self.rows.astype(np.float32)

    @cached_property
    def holed(self) -> np.ndarray:
        return np.where(self.random(3).random(self.rows.shape) < MISSING, np.nan, self.rows)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.random(4).integers(1, 5, self.n).astype(float)

    @cached_property
    def noisy(self) -> np.ndarray:
        """Every twentieth row is an outlier."""
        rows = self.rows.copy()
        rows[::20] = self.random(5).uniform(2 * rows.min(0), 2 * rows.max(0), rows[::20].shape)
        return rows

    @cached_property
    def labels(self) -> np.ndarray:
        """Every tenth row's class is known."""
        return np.where(np.arange(self.n) % 10 == 0, self.classes, np.nan)

    @cached_property
    def intervals(self) -> gm.Intervals:
        return gm.Intervals(self.rows[:, 0] - 0.2, self.rows[:, 0] + 0.2)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.random(6).random(self.n)

    @cached_property
    def columns(self) -> np.ndarray:
        """Unrelated columns, each with two groups of its own sizes and distance."""
        random = self.random(7)
        second = random.random((self.n, self.d)) < random.uniform(0.2, 0.8, self.d)
        return random.standard_normal(second.shape) + second * random.uniform(1, 6, self.d)

    @cached_property
    def tied_columns(self) -> np.ndarray:
        return np.round(2 * self.columns)

    @cached_property
    def frame(self) -> Any:
        return pl.DataFrame(self.rows).to_pandas()

    @cached_property
    def fit(self) -> gm.Fit:
        return gm.fit(self.rows, start=self.truth, covariance=self.covariance)

    @cached_property
    def selection(self) -> gm.Selection:
        return gm.select(self.rows)

    def model(self, estimator: type = GaussianMixture) -> Any:
        """An estimator that holds the true mixture."""
        if estimator not in self.models:
            model = self.models[estimator] = estimator(self.k, covariance_type=self.covariance)
            truth, diagonal = self.truth, self.covariance == "diag"
            model.weights_, model.means_, model.n_features_in_ = truth.weights, truth.means, self.d
            model.covariances_ = truth.sds**2 if diagonal else truth.covariances
            model.precisions_cholesky_ = (
                1 / truth.sds if diagonal else np.linalg.inv(np.linalg.cholesky(truth.covariances)).mT.copy()
            )
        return self.models[estimator]

    def settings(self, start: gm.Mixture) -> dict[str, Any]:
        """A start, in scikit-learn's terms."""
        precisions = start.sds**-2 if self.covariance == "diag" else np.linalg.inv(start.covariances)
        return {
            "n_components": self.k,
            "covariance_type": self.covariance,
            "weights_init": start.weights,
            "means_init": start.means,
            "precisions_init": precisions[0] if self.covariance == "tied" else precisions,
        }

    @cached_property
    def _folder(self) -> TemporaryDirectory:
        return TemporaryDirectory()

    def path(self, name: str) -> Path:
        return Path(self._folder.name, name)

    def file(self, suffix: str) -> Path:
        """The rows as csv, parquet or xlsx, or the true mixture as json."""
        if not (path := self.path(f"input.{suffix}")).exists():
            frame = pl.DataFrame(self.rows)
            writers = {"csv": frame.write_csv, "parquet": frame.write_parquet, "xlsx": frame.write_excel}
            (writers | {"json": self.truth.save})[suffix](path)
        return path


class Overlapping(Problem):
    """Centres from N(0, 9/d) and sds from 0.5 to 1.2, started at random rows."""

    @cached_property
    def truth(self) -> gm.Mixture:
        random, size = self.random(1), (self.k, self.d)
        return gm.Mixture(means=random.normal(0, 3 / self.d**0.5, size), sds=random.uniform(0.5, 1.2, size))

    @cached_property
    def start(self) -> gm.Mixture:
        means = self.random(2).choice(self.rows, self.k, replace=False)
        return gm.Mixture(means=means, sds=np.ones_like(means))
