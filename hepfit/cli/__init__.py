"""The command line. Each command imports what it needs, so that ``--help`` is quick."""

import atexit
import gc
import signal
import sys
import warnings
from typing import Any

from hepfit.cli.commands import app
from hepfit.cli.messages import warn


def main() -> None:
    warnings.showwarning = _show_warning
    # A batch system's SIGTERM then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Tables hold ± and χ², which not every terminal's encoding has.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make many objects and little garbage, and at the exit none needs collecting.
    gc.set_threshold(300_000)
    gc.callbacks.append(_spare_the_imports)
    atexit.register(gc.freeze)
    app(prog_name="hepfit")


def _spare_the_imports(*_: object) -> None:
    """Before the first collection, leave all that exists out of this one and the later ones."""
    gc.callbacks.remove(_spare_the_imports)
    gc.freeze()
    gc.set_threshold(10_000)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    warn(str(message))
