"""The ``samples`` block."""

from typing import Any

from hepfit.config.base import Expression, Section


class SampleEntry(Section):
    files: Any
    """A path, a glob or a list of them, relative to the config."""
    tree: str | None = None
    """May be left out where a file has only one."""
    cut: Expression | None = None
    """Applies to everything filled from this sample."""
    weight: Expression | None = None
    """Applies to everything filled from this sample."""
    define: dict[str, Expression] = {}  # noqa: RUF012
    """Names for expressions."""
