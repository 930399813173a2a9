"""Running the command in a folder that holds a copy of the examples."""

import csv
import io
import json
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gaussmix.cli.app import app


class Command:
    def run(self, line, stdin=None):
        return CliRunner().invoke(app, shlex.split(line), stdin, catch_exceptions=False)

    def __call__(self, line, stdin=None):
        result = self.run(line, stdin)
        assert result.exit_code == 0, result.stderr
        return result

    def json(self, line, stdin=None):
        return json.loads(self(f"{line} --json", stdin).stdout, parse_constant=pytest.fail)

    def rows(self, line, stdin=None):
        return list(csv.DictReader(io.StringIO(self(line, stdin).stdout)))

    def refusal(self, line):
        result = self.run(line)
        assert (result.exit_code, result.stdout) == (1, "")
        (message,) = [line for line in result.stderr.splitlines() if "compiling" not in line]
        return message

    @staticmethod
    def written(path):
        return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


@pytest.fixture
def command(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def without_plots(monkeypatch):
    """For tests of the other files, which would spend most of their time drawing."""
    monkeypatch.setattr("gaussmix.plot.overview", lambda *args, **options: {})


@pytest.fixture
def streamed(monkeypatch):
    """Every file counts as large, and may not be loaded."""
    monkeypatch.setattr("gaussmix.cli.inputs.is_large", lambda path: True)
    monkeypatch.setattr("gaussmix.tables.files.Scan.gather", lambda scan: pytest.fail("The file was loaded."))
    monkeypatch.setattr("gaussmix.tables.binary.BATCH_CELLS", 500)
