"""The covariance families, by mclust's codes: volume, shape and orientation are Equal, Variable or Identity."""

from typing import Any, NamedTuple

from ...checks import Floats
from ...compiled.routines import Routine
from ...errors import GaussmixError
from ...kernels.records import Form
from ...notes import Option
from . import spectra, updates
from .factors import Factors
from .storage import Covariances, Diagonal


class Family(NamedTuple):
    code: str
    form: Form
    update: Routine[..., Any]
    rule: Routine[..., Any] = spectra.free
    has_axes: bool = False  # the update uses `Model.axes` and `Model.rotated`
    seeds_grid: bool = False  # in `select` it gets starts of its own, and goes first
    rank: int = 0  # see `LowRank`

    @property
    def _letters(self) -> str:
        return self.code.ljust(3, "I")

    @property
    def diagonal(self) -> bool:
        return self.form == Form.DIAGONAL

    @property
    def spherical(self) -> bool:
        return self._letters[1] == "I"

    @property
    def separate(self) -> bool:
        """Whether the components share nothing."""
        return "E" not in self.code

    @property
    def linear(self) -> bool:
        """Whether adding the same diagonal to all covariances, or the same sphere to spheres, stays in the family."""
        return len(set(self._letters) - {"I"}) == 1

    @property
    def storage(self) -> type[Covariances]:
        return Diagonal if self.form == Form.DIAGONAL else Covariances

    def covariances(self, values: Floats, loadings: Floats) -> Covariances:
        """From the arrays of `Parameters`."""
        return self.storage(values)

    def holding(self, other: Covariances) -> Covariances:
        return self.storage.of(other)

    @property
    def layout(self) -> str:
        """The most compact of scikit-learn's covariance types that can hold this family."""
        return "spherical" if self.spherical else "tied" if self.form == Form.TIED else self.storage.name

    def pooled_span(self, d: int) -> int:
        """How many columns the rows must span for a covariance to have full rank."""
        return 1 if self.diagonal else d

    def span(self, k: int, d: int) -> int:
        """The same for the part of a covariance that is one component's own."""
        if k == 1 or "V" not in self.code:
            return 0
        # Shared axes can turn to where one small component has no width, if it has a shape of its own.
        return self.pooled_span(d) if "V" in self.code[1:] else 1

    def least_rows(self, span: int) -> float:
        """Below this, a component cannot support what it estimates alone. Even for a mean, one row is no group."""
        return 0.5 + max(span if self.code[1:] == "VV" else 0, 1)

    def prior_weights(self, k: int, d: int, dof: float, shrinks: bool) -> tuple[float, float]:
        """For each component, its share of a prior's scale and its pseudo-rows."""
        rows = dof + 2 if self.diagonal else dof + d + 1
        # One variance for all columns, or one matrix for all components, has a single prior between them.
        share = (1 / d if self.spherical else 1) / (1 if "V" in self.code else k)
        as_in_mclust = {
            "EEI": (1 / k, rows / k),
            "VEI": (1, (rows + 1) / d),
            "EVI": (1, rows / k),
            "EEV": (1, (rows + 1) / k),
            "VEV": (1, 0),
        }
        return as_in_mclust.get(self.code, (share, shrinks + rows * share))

    def parameter_count(self, k: int, d: int) -> int:
        copies = {"I": 0, "E": 1, "V": k}
        letters = self._letters
        return copies[letters[0]] + copies[letters[1]] * (d - 1) + copies[letters[2]] * d * (d - 1) // 2

    def rows_needed(self, k: int, d: int) -> int:
        """With fewer rows than this, some covariance is singular however they are divided."""
        volume, shape, orientation = list(self._letters)
        if orientation == "I":
            return 2 * k if "V" in (volume, shape) else k + 1
        return k + d if self.code == "EEE" else max(2 * k, k + d) if shape == orientation == "E" else k * (d + 1)

    def contains(self, other: Family) -> bool:
        return all("IEV".index(a) >= "IEV".index(b) for a, b in zip(self._letters, other.code, strict=False))


class LowRank(Family):
    """Factors for each component, and one variance for the noise in all of them (Tipping and Bishop, 1999).

    To the regulariser and the M step, that noise is a diagonal family. The rank is 0 until it is chosen.
    """

    __slots__ = ()

    @property
    def _letters(self) -> str:
        return "EII"

    @property
    def separate(self) -> bool:
        return False

    @property
    def layout(self) -> str:
        return "full"

    def covariances(self, values: Floats, loadings: Floats) -> Covariances:
        return Factors(values, loadings)

    def holding(self, other: Covariances) -> Covariances:
        """Loadings come from the rows, so `search.factors` has made them."""
        return other

    def prior_weights(self, k: int, d: int, dof: float, shrinks: bool) -> tuple[float, float]:
        raise GaussmixError("Low-rank covariances have no conjugate prior. Leave out ", Option("prior"), ".")

    def parameter_count(self, k: int, d: int) -> int:
        return k * (self.rank * d - self.rank * (self.rank - 1) // 2) + 1

    def rows_needed(self, k: int, d: int) -> int:
        return k * (max(self.rank, 1) + 1) + 1


MULTIVARIATE = (
    Family("EII", Form.DIAGONAL, updates.along_columns, spectra.equal_spheres, seeds_grid=True),
    Family("VII", Form.DIAGONAL, updates.along_columns, spectra.spheres),
    Family("EEI", Form.DIAGONAL, updates.along_columns, spectra.equal),
    Family("VEI", Form.DIAGONAL, updates.along_columns, spectra.equal_shape),
    Family("EVI", Form.DIAGONAL, updates.along_columns, spectra.equal_volume),
    Family("VVI", Form.DIAGONAL, updates.unconstrained, seeds_grid=True),
    Family("EEE", Form.TIED, updates.pooled, seeds_grid=True),
    Family("VEE", Form.ALIGNED, updates.proportional, has_axes=True),
    Family("EVE", Form.ALIGNED, updates.along_common_axes, spectra.equal_volume, has_axes=True),
    Family("VVE", Form.ALIGNED, updates.along_common_axes, spectra.free, has_axes=True),
    Family("EEV", Form.FULL, updates.along_own_axes, spectra.equal, has_axes=True),
    Family("VEV", Form.FULL, updates.along_own_axes, spectra.equal_shape, has_axes=True),
    Family("EVV", Form.FULL, updates.equal_determinants),
    Family("VVV", Form.FULL, updates.unconstrained, seeds_grid=True),
)
UNIVARIATE = (
    Family("E", Form.DIAGONAL, updates.along_columns, spectra.equal, seeds_grid=True),
    Family("V", Form.DIAGONAL, updates.unconstrained, seeds_grid=True),
)
LOW_RANK = LowRank("lowrank", Form.DIAGONAL, updates.along_columns, spectra.equal_spheres)
BY_CODE = {family.code: family for family in (*MULTIVARIATE, *UNIVARIATE, LOW_RANK)}
ALIASES = {"FULL": "VVV", "TIED": "EEE", "DIAG": "VVI", "DIAGONAL": "VVI", "SPHERICAL": "VII"}


def find_family(name: object, d: int) -> Family:
    """The family that a user's name means for d columns."""
    code = name.strip().upper() if isinstance(name, str) else ""
    family = LOW_RANK if code == "LOWRANK" else BY_CODE.get(ALIASES.get(code, code))
    if family is None:
        codes = ", ".join(family.code for family in MULTIVARIATE)
        raise GaussmixError(
            f"Unknown covariance {name!r}. Use full, tied, diag, spherical or lowrank, or one of {codes} "
            "(E or V for one column). To compare them all, use gm.select."
        )
    if d > 1 and family in UNIVARIATE:
        raise GaussmixError(
            f"Covariance {family.code} is for one column, and the data have {d}. Use {family.code * 3} instead."
        )
    return BY_CODE["V" if family is LOW_RANK else family.code[0]] if d == 1 else family
