from . import plot as plot
from ._version import __version__ as __version__
from .data.sample import Sample as Sample
from .errors import HepfitError as HepfitError
from .errors import HepfitWarning as HepfitWarning
from .pipeline.runner import run as run
from .pipeline.store import load as load
