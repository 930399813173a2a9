"""The one exception that bad input raises."""

from .notes import Note, Option


class GaussmixError(ValueError):
    """Input that cannot be used. The message names the cause and a remedy, in the parts of a `Note`."""

    def __init__(self, *parts: str | Option) -> None:
        super().__init__(Note(*parts))

    @property
    def note(self) -> Note:
        return self.args[0]
