"""Shapes by name: hepfit's own, and those of the ``hepfit.shapes`` entry point."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from hepfit.core.errors import HepfitError, suggest
from hepfit.fitting.shapes.base import Shape

GROUP = "hepfit.shapes"

# Loaded on first use: some need parts of SciPy that take a second to import.
BUILT_IN = {
    "gauss": "gaussians:Gauss",
    "double_gauss": "gaussians:DoubleGauss",
    "bifurcated_gauss": "gaussians:BifurcatedGauss",
    "crystal_ball": "gaussians:CrystalBall",
    "double_crystal_ball": "gaussians:DoubleCrystalBall",
    "breit_wigner": "resonances:BreitWigner",
    "relativistic_breit_wigner": "resonances:RelativisticBreitWigner",
    "voigt": "resonances:Voigt",
    "johnson_su": "resonances:JohnsonSU",
    "hypatia": "hypatia:Hypatia",
    "landau": "landau:Landau",
    "landau_gauss": "landau:LandauGauss",
    "uniform": "polynomials:Uniform",
    "polynomial": "polynomials:Polynomial",
    "chebyshev": "polynomials:Chebyshev",
    "bernstein": "polynomials:Bernstein",
    "exponential": "backgrounds:Exponential",
    "decay": "backgrounds:Decay",
    "power_law": "backgrounds:PowerLaw",
    "argus": "backgrounds:Argus",
    "dstar_threshold": "backgrounds:DstarThreshold",
    "dijet": "backgrounds:Dijet",
    "erfc_exponential": "edges:ErfcExponential",
    "exponential_gauss": "edges:ExponentialGauss",
    "erf": "edges:Erf",
    "logistic": "edges:Logistic",
    "template": "template:Template",
    "kernel": "kernel:Kernel",
    "poisson": "whole_numbers:Poisson",
    "binomial": "whole_numbers:Binomial",
    "negative_binomial": "whole_numbers:NegativeBinomial",
}


@cache
def _plugins() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)}


def shape_names() -> list[str]:
    """The names of all shapes, hepfit's own first."""
    return list(dict.fromkeys([*BUILT_IN, *_plugins()]))


def is_shape(name: str) -> bool:
    """Looking through the installed packages takes longer than a small fit."""
    return name in BUILT_IN or name in _plugins()


def shape_class(name: str) -> type[Shape]:
    """The shape of that name. Another package cannot replace one of hepfit's own."""
    if name in BUILT_IN:
        point = EntryPoint(name, f"{__package__}.{BUILT_IN[name]}", GROUP)
    elif name in _plugins():
        point = _plugins()[name]
    else:
        raise HepfitError(f"unknown shape '{name}'{suggest(name, shape_names())}", subject=name)
    try:
        loaded = point.load()
    except Exception as error:
        raise HepfitError(f"the shape '{name}' ({point.value}) does not load: {error!r}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, Shape)):
        raise HepfitError(f"the shape '{name}' ({point.value}) is not a subclass of hepfit.Shape")
    return loaded
