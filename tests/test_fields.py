"""A new field of a row needs its declaration and a parameter on the verb, which a copy of the package gets here."""

import shutil
import subprocess
import sys
from pathlib import Path

import gaussmix

DECLARATION = '    twice: Annotated[Matrices | None, Field("doubled", lambda a, *_: a.reshape(-1, 1, 2))] = None\n'
FLAG = '    doubled: Annotated[str | None, option(ROLES, "Twice the values.", "A,B")] = None,\n'
ADDED_LINES = [  # the file, the line, and the start of the line that follows it
    ("fields.py", "from .compiled.views import Matrices\n", "from .errors "),
    ("fields.py", DECLARATION, "    order: "),
    ("verbs/fit.py", "    doubled: Any = None,\n", "    constraints: Constraints | None = None,"),
    ("verbs/many.py", "    doubled: Any = None,\n", "    constraints: Constraints | None = None,"),
    ("cli/app.py", FLAG, "    by: "),
]


def test_a_declared_field_arrives_with_its_rows(tmp_path):
    package = tmp_path / "gaussmix"
    shutil.copytree(Path(gaussmix.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, line, following in ADDED_LINES:
        text = (package / name).read_text(encoding="utf-8")
        assert text.count("\n" + following) == 1
        (package / name).write_text(text.replace("\n" + following, "\n" + line + following), encoding="utf-8")
    script = Path(__file__).parent / "support" / "toy_field.py"
    done = subprocess.run([sys.executable, shutil.copy(script, tmp_path)], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "arrived\n"), done.stderr
