"""The `gaussmix` command."""

import gc
import os
import signal
import sys
import threading
from typing import Any, NoReturn

_INTERRUPTED = 130
_SECONDS_TO_TIDY_UP = 0.5


def main() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    # The imports make hundreds of thousands of objects and little garbage. Searching them cost a tenth of a small fit.
    gc.set_threshold(100_000)
    try:
        from .app import app

        app(prog_name="gaussmix")
    except KeyboardInterrupt:
        _leave()
    finally:
        gc.freeze()  # spares the exit a search for garbage among Numba's many objects


def _interrupt(*_: Any) -> NoReturn:
    """Unwinding removes unfinished files, but it also waits for other threads' jobs, so it gets a deadline."""
    deadline = threading.Timer(_SECONDS_TO_TIDY_UP, _leave)
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _leave() -> NoReturn:
    if sys.stderr.isatty():
        print("\x1b[?25h", file=sys.stderr, flush=True)  # a progress bar hides the cursor
    os._exit(_INTERRUPTED)
