"""What hepfit raises and warns when the cause lies in the user's input."""

import difflib
import importlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

KeyPath = tuple[str | int, ...]


class HepfitError(ValueError):
    """Raised for bad input. The message names the cause.

    Args:
        message: What is wrong.
        key: Where in a config's entry the cause lies, such as ``("parameters", "mean")``.
        subject: The user's text at fault, such as an expression. With this or ``key``, a run can
            give the line of the config.
    """

    def __init__(self, message: str, *, key: KeyPath = (), subject: str | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.subject = subject


class HepfitWarning(UserWarning):
    """A result was computed, but should be checked. The result keeps the text in ``warnings``."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or a short list."""
    names = list(known)
    by_lower_case = {known_name.lower(): known_name for known_name in names}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"; did you mean '{by_lower_case[close[0]]}'?"
    if not names:
        return ""
    return f"; known: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"


def known_name(name: str, known: Collection[str], kind: str, key: KeyPath = ()) -> str:
    """The name, if it is among the known ones."""
    if name not in known:
        raise HepfitError(f"there is no {kind} '{name}'{suggest(name, known)}", key=key)
    return name


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Errors raised inside are about what lies below this key of the config."""
    try:
        yield
    except HepfitError as error:
        error.key = key + error.key
        raise


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HepfitError(
            f"{purpose} needs {module}: install hepfit with its '{extra}' extra "
            f"(in a clone: pip install '.[{extra}]')"
        ) from error
