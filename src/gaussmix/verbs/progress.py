"""Telling the user how long work is going."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_QUIET_SECONDS = 1.0  # quick work gets no bar


class Progress(NamedTuple):
    """What a `progress=` function is called with, possibly from another thread."""

    stage: str
    done: int
    total: int | None = None
    loglik: float | None = None


Report = Callable[[Progress], Any]


@contextmanager
def reporting(progress: Any) -> Iterator[Report]:
    """The user's function, a bar if asked for and on a terminal, or nothing."""
    if callable(progress):
        yield progress
    elif progress and sys.stderr and sys.stderr.isatty():
        yield from _bar()
    else:
        yield lambda progress: None


def _bar() -> Iterator[Report]:
    from rich import console, progress

    bar = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    began, tasks = time.monotonic(), dict[str, progress.TaskID]()

    def show(update: Progress) -> None:
        if update.stage not in tasks:
            for task in list(tasks.values()):
                bar.update(task, visible=False)
            tasks[update.stage] = bar.add_task(update.stage, total=update.total)
        bar.update(tasks[update.stage], completed=update.done)
        if time.monotonic() - began > _QUIET_SECONDS:
            bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
