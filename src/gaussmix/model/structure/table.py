"""The covariance families, by mclust's codes: volume, shape and orientation are Equal, Variable or Identity."""

from typing import Any, NamedTuple

from ...compiled.routines import Routine
from ...errors import GaussmixError
from ...kernels.records import Form
from . import spectra, updates


class Family(NamedTuple):
    code: str
    form: Form
    update: Routine[..., Any]
    rule: Routine[..., Any] = spectra.free
    curved: bool = False

    @property
    def letters(self) -> str:
        return self.code.ljust(3, "I")

    def parameter_count(self, k: int, d: int) -> int:
        copies = {"I": 0, "E": 1, "V": k}
        letters = self.letters
        return copies[letters[0]] + copies[letters[1]] * (d - 1) + copies[letters[2]] * d * (d - 1) // 2

    def rows_needed(self, k: int, d: int) -> int:
        """With fewer rows than this, some covariance is singular however they are divided."""
        volume, shape, orientation = list(self.letters)
        if orientation == "I":
            return 2 * k if "V" in (volume, shape) else k + 1
        return k + d if self.code == "EEE" else max(2 * k, k + d) if shape == orientation == "E" else k * (d + 1)

    def contains(self, other: "Family") -> bool:
        return all("IEV".index(a) >= "IEV".index(b) for a, b in zip(self.letters, other.letters, strict=True))


MULTIVARIATE = (
    Family("EII", Form.DIAGONAL, updates.along_columns, spectra.equal_spheres),
    Family("VII", Form.DIAGONAL, updates.along_columns, spectra.spheres),
    Family("EEI", Form.DIAGONAL, updates.along_columns, spectra.equal),
    Family("VEI", Form.DIAGONAL, updates.along_columns, spectra.equal_shape, curved=True),
    Family("EVI", Form.DIAGONAL, updates.along_columns, spectra.equal_volume, curved=True),
    Family("VVI", Form.DIAGONAL, updates.unconstrained),
    Family("EEE", Form.TIED, updates.pooled),
    Family("VEE", Form.ALIGNED, updates.proportional, curved=True),
    Family("EVE", Form.ALIGNED, updates.along_common_axes, spectra.equal_volume, curved=True),
    Family("VVE", Form.ALIGNED, updates.along_common_axes, spectra.free, curved=True),
    Family("EEV", Form.FULL, updates.along_own_axes, spectra.equal, curved=True),
    Family("VEV", Form.FULL, updates.along_own_axes, spectra.equal_shape, curved=True),
    Family("EVV", Form.FULL, updates.equal_determinants, curved=True),
    Family("VVV", Form.FULL, updates.unconstrained),
)
UNIVARIATE = (
    Family("E", Form.DIAGONAL, updates.along_columns, spectra.equal),
    Family("V", Form.DIAGONAL, updates.unconstrained),
)
BY_CODE = {family.code: family for family in MULTIVARIATE + UNIVARIATE}
ALIASES = {"FULL": "VVV", "TIED": "EEE", "DIAG": "VVI", "DIAGONAL": "VVI", "SPHERICAL": "VII"}


def find_family(name: object, d: int) -> Family:
    """The family that a user's name means for d columns."""
    code = name.strip().upper() if isinstance(name, str) else ""
    family = BY_CODE.get(ALIASES.get(code, code))
    if family is None:
        codes = ", ".join(family.code for family in MULTIVARIATE)
        raise GaussmixError(
            f"Unknown covariance {name!r}. Use full, tied, diag or spherical, or one of {codes} "
            "(E or V for one column). To compare them all, use gm.select."
        )
    if d > 1 and family in UNIVARIATE:
        raise GaussmixError(
            f"Covariance {family.code} is for one column, and the data have {d}. Use {family.code * 3} instead."
        )
    return BY_CODE[family.code[0]] if d == 1 else family
