"""What a killed run had written is gone after the next one."""

import subprocess
import sys
from pathlib import Path

import pytest

DIE_BEFORE_ANY_FILE_LANDS = (
    "import os, runpy; os.fsync = lambda _: os._exit(9); runpy.run_module('gaussmix', run_name='__main__')"
)


def copies():
    return {path for path in Path().rglob("*") if path.is_file() and b"12.345" in path.read_bytes()}


@pytest.mark.parametrize(
    ("line", "result"),
    [("fit x.csv -k 1 --by site --out out", "out/labels.csv"), ("predict m/model.json x.csv --out y.csv", "y.csv")],
)
def test_no_copy_of_the_rows_is_left(command, line, result):
    Path("x.csv").write_text("x,site\n12.345,a\n2.5,a\n4.5,a\n7.25,a\n")
    command("fit x.csv -k 1 --out m")
    Path("m/labels.csv").unlink()
    assert subprocess.run([sys.executable, "-c", DIE_BEFORE_ANY_FILE_LANDS, *line.split()], check=False).returncode == 9
    assert len(copies()) == 2
    command(line)
    assert copies() == {Path("x.csv"), Path(result)}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the copy needs a name")
def test_no_copy_of_a_pipe_is_left(command, monkeypatch):
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("tmp").absolute()))
    line = [sys.executable, "-c", DIE_BEFORE_ANY_FILE_LANDS, "fit", "-", "-k", "1", "--out", "out"]
    assert subprocess.run(line, input=b"x\n12.345\n2.5\n4.5\n", check=False).returncode == 9
    assert not list(Path("tmp").iterdir())
