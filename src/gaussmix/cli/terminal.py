"""Results on standard output; notes and errors on standard error."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from ..errors import GaussmixError
from ..notes import Option, Verb, worded


def flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def _typed(option: Option) -> str:
    """An option as it is typed in a shell."""
    name, value, _ = option
    if isinstance(option, Verb):
        return f"gaussmix {name}"
    if value is None or isinstance(value, bool):
        return flag(f"no_{name}" if value is False else name)
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{flag(name)}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def in_flags(note: str) -> str:
    return worded(note, _typed)


def show(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def tell(notes: Iterable[str], kind: str = "Note") -> None:
    from ..display import printable  # brings NumPy, which help does not need

    for note in notes:
        print(f"{kind}: {printable(in_flags(note))}", file=sys.stderr, flush=True)


@contextmanager
def explained() -> Iterator[None]:
    """End with one message if the cause lies outside the program."""
    try:
        yield
    except BrokenPipeError:
        raise  # Typer ends quietly
    except (GaussmixError, OSError, MemoryError) as error:
        cause = "Out of memory. Use fewer rows, columns or components." if isinstance(error, MemoryError) else error
        tell([cause.note if isinstance(cause, GaussmixError) else str(cause)], "Error")
        raise typer.Exit(1) from None
