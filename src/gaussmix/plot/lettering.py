"""Users' text on a figure: never markup, and in an installed font that has its characters."""

from collections.abc import Sequence
from functools import cache
from unicodedata import east_asian_width

from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

from ..display import printable

_LONGEST = 60


def write(text: Text, content: object, longest: int = _LONGEST) -> None:
    """Set a text as it is. A character that no installed font has is spelled out, as in \\u5bc6."""
    string = printable(content)
    if any(east_asian_width(letter) in "WF" for letter in string):
        longest //= 2
    if len(string) > longest:
        string = f"{string[: longest // 2]}…{string[1 - longest // 2 :]}"
    families, letters = list(text.get_fontfamily()), []
    for letter in string:
        if letter.isascii() or any(_has(family, letter) for family in families):
            letters.append(letter)
        elif fallback := _family_with(letter):
            families.append(fallback)
            letters.append(letter)
        else:
            letters.append(letter.encode("unicode_escape").decode())
    text.set(text="".join(letters), fontfamily=families, parse_math=False, usetex=False)


def write_ticks(axis: Axis, places: Sequence[int], names: Sequence[object]) -> None:
    axis.set_ticks(places)
    labels = axis.get_ticklabels()
    for label, name in zip(labels, names, strict=True):
        write(label, name, _LONGEST // 2)
    axis.set_ticklabels([label.get_text() for label in labels])


def _has(family: str, letter: str) -> bool:
    return get_font(findfont(FontProperties(family=[family]))).get_char_index(ord(letter)) != 0


@cache
def _family_with(letter: str) -> str | None:
    # Last Resort has a placeholder for every character.
    regular = {font.name for font in fontManager.ttflist if font.weight == 400 and "Last Resort" not in font.name}
    preferred = sorted(regular, key=lambda name: ("Sans CJK SC" not in name, "Sans" not in name, name))
    return next((family for family in preferred if _has(family, letter)), None)
