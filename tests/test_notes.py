"""Notes and errors are sentences that each interface words in its own terms."""

import copy
import pickle

import pytest

from gaussmix.cli.terminal import in_flags
from gaussmix.errors import GaussmixError
from gaussmix.notes import LeftOut, Note, Option


@pytest.mark.parametrize(
    ("option", "python", "command"),
    [
        (Option("max_iter"), "max_iter", "--max-iter"),
        (Option("k", 3), "k=3", "-k 3"),
        (Option("noise", True), "noise=True", "--noise"),
        (Option("header", False, "gm.read"), "gm.read(header=False)", "--no-header"),
        (Option("columns", of="gm.read"), "gm.read(columns=...)", "--columns"),
        (Option("na", [-99, -88]), "na=[-99, -88]", "--na=-99,-88"),
        (Option("na", ["not done"]), "na=['not done']", "--na 'not done'"),
        (Option("na", []), "na=[]", "--na ''"),
    ],
)
def test_an_option_in_each_interface(option, python, command):
    note = Note("'a': ", Note("Pass ", option, "."))
    assert note == f"'a': Pass {python}."
    assert in_flags(note) == f"'a': Pass {command}."


def test_the_words_of_a_user_are_not_rewritten():
    note = Note("Column 'noise=True --na' is text. Use ", Option("columns"), ".")
    assert in_flags(note) == "Column 'noise=True --na' is text. Use --columns."


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_keep_their_kind_and_their_options(copied):
    note = LeftOut("Use ", Option("max_iter"), ".")
    assert type(copied(note)) is LeftOut
    assert {copied(note)} == {"Use max_iter."}
    error = copied(GaussmixError("No. ", note))
    assert (str(error), in_flags(error.note)) == ("No. Use max_iter.", "No. Use --max-iter.")
