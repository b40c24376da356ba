"""The list of a run's figures."""

from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.run_result import Run
from hepfit.core.unique_names import UniqueNames
from hepfit.plot.canvas.drawing import Drawing


def figures_of(run: Run) -> list[tuple[str, str, Drawing]]:
    """Each figure, after its result's title and the name of its files."""
    names = UniqueNames()
    return [
        (f"{block}.{name}", names.new(block, name, drawing.name), drawing)
        for block, name, result in run.entries()
        for drawing in BLOCKS[block].drawings(result)
    ]
