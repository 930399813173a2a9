"""The folder of results, and the care that no input or other file of the user's is lost."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from ..atomic import discard_unfinished, replacing
from ..errors import GaussmixError
from .inputs import STDIN

MODEL, LABELS, FITS, REPORT = "model.json", "labels.csv", "fits.csv", "report.html"
_MANIFEST = ".gaussmix"  # the digest and name of each file written, which tells them from the user's


def refuse_to_overwrite(target: Path, inputs: Sequence[Path]) -> None:
    if _is_among(target, inputs):
        raise GaussmixError(f"{target} is an input, and would be overwritten. Write somewhere else.")


def _is_among(target: Path, inputs: Sequence[Path]) -> bool:
    """By any name or link, or as the file behind standard input."""
    if not target.exists():
        return any(target.resolve() == path.resolve() for path in inputs)
    known = (
        os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat()
        for path in inputs
        if path == STDIN or path.exists()
    )
    return any(os.path.samestat(target.stat(), status) for status in known)


class Folder:
    """Made before the fit, so that a folder that cannot take the files named is refused at once."""

    def __init__(self, path: Path, names: Sequence[str], inputs: Sequence[Path]) -> None:
        self.path, self._names, self._inputs = path, [*names, _MANIFEST], inputs
        nearest = next(folder for folder in (path, *path.absolute().parents) if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise GaussmixError(f"{nearest} is not a folder that can be written to. Choose another --out.")
        discard_unfinished(path)
        self._earlier_results()

    @contextmanager
    def writing(self) -> Iterator[Callable[[str], Path]]:
        """Gives a function from a name to a scratch path. No file appears until all are complete."""
        earlier, scratches = self._earlier_results(), dict[str, Path]()
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:

            def create(name: str) -> Path:
                stem, suffix = Path(name).stem, Path(name).suffix
                choices = (f"{stem}-{i}{suffix}" if i > 1 else name for i in count(1))
                free = next(n for n in choices if n in earlier or not os.path.lexists(self.path / n))
                scratches[free] = stack.enter_context(replacing(self.path / free))
                return scratches[free]

            yield create
            # The manifest lands first and lists both runs, so that it is right wherever a crash comes.
            entries = [*earlier.values(), *(_entry(scratch, name) for name, scratch in scratches.items())]
            stack.enter_context(replacing(self.path / _MANIFEST)).write_bytes(b"\n".join([*entries, b""]))
        for name in earlier.keys() - scratches.keys():
            (self.path / name).unlink()

    def _earlier_results(self) -> dict[str, bytes]:
        """The files that are still just as an earlier run wrote them. Only these may be replaced or removed."""
        manifest = self.path / _MANIFEST
        entries = set(manifest.read_bytes().splitlines()) if manifest.is_file() else set()
        listed = {entry.partition(b"  ")[2] for entry in entries}
        found = {
            file.name: _entry(file, file.name)
            for file in self.path.glob("*")
            if os.fsencode(file.name) in listed and file.is_file() and not file.is_symlink()
        }
        ours = {
            n: entry for n, entry in found.items() if entry in entries and not _is_among(self.path / n, self._inputs)
        }
        for name in self._names:
            target = self.path / name
            refuse_to_overwrite(target, self._inputs)
            if target.is_symlink() or (target.exists() and name not in (*ours, _MANIFEST)):
                raise GaussmixError(
                    f"{target} would be overwritten, and it is not as an earlier run left it. "
                    "Move it, or choose another --out."
                )
        return ours


def _entry(file: Path, name: str) -> bytes:
    with file.open("rb") as stream:
        return os.fsencode(f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {name}")
