"""Sentences for the user, which each interface words in its own terms."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """A setting that a sentence names, with or without a value for it."""

    name: str
    value: Any = None
    of: str = ""
    """The function that takes it, where that may not be the one that the user called."""

    def __str__(self) -> str:
        if self.of:
            return f"{self.of}({self.name}={'...' if self.value is None else repr(self.value)})"
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class Verb(Option):
    """A function of the library that is also a command."""

    def __str__(self) -> str:
        return f"gm.{self.name}"


class Note(str):
    """Text, options and other notes, end to end. As a string it is worded for Python.

        Note("The fit had not converged. Raise ", Option("max_iter"), ".")

    Code that must tell one note from another tests for a subclass, and never reads the words. Formatting a note
    into another string loses its options, so pass it as a part.
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        note = super().__new__(cls, "".join(map(str, parts)))
        note.parts = parts
        return note


class LeftOut(Note):
    """Names rows or columns that are not part of the data."""


class Row(str):
    """A row's place among the data, which the command replaces by its number in the file."""

    place: int

    @classmethod
    def at(cls, place: Any) -> Self:
        row = cls(f"Row {place}")
        row.place = int(place)
        return row


def renumbered(text: Any, number: Callable[[int], int]) -> Any:
    if isinstance(text, Note):
        return Note(*(renumbered(part, number) for part in text.parts))
    return f"Row {number(text.place)}" if isinstance(text, Row) else text


def worded(text: str | Option, word: Callable[[Option], str]) -> str:
    """A note as plain text, with `word` for each of its options."""
    if isinstance(text, Note):
        return "".join(worded(part, word) for part in text.parts)
    return word(text) if isinstance(text, Option) else text
