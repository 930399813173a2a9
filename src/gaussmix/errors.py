"""The one exception that bad input raises."""


class GaussmixError(ValueError):
    """Input that cannot be used. The message names the cause and a remedy."""
