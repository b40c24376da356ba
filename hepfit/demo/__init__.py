"""Toy ntuples with known truth, and configs that run on them."""

from importlib.resources import files
from pathlib import Path

from hepfit.core.errors import HepfitError

__all__ = ["CONFIGS", "write_demo"]

CONFIGS = ("dimuon.yaml", "btag.yaml")
_MARKER = ".hepfit-demo"


def write_demo(folder: Path) -> list[Path]:
    """Write the demo's toy ntuples and its configs.

    Args:
        folder: A new or empty folder, or that of an earlier demo, whose configs are then kept.

    Returns:
        The paths of the configs.

    Example:
        >>> configs = write_demo(Path("hepfit-demo"))  # doctest: +SKIP
    """
    from hepfit.demo.calibration_ntuples import write_calibration_ntuples
    from hepfit.demo.correction_files import write_correction_files
    from hepfit.demo.decay_ntuples import write_decay_ntuples
    from hepfit.demo.ntuples import write_ntuples

    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise HepfitError(f"{folder} is not empty and holds no earlier demo: name a new folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARKER).touch()
        write_ntuples(folder)
        write_calibration_ntuples(folder)
        write_decay_ntuples(folder)
        write_correction_files(folder)
        for name in CONFIGS:
            if not (folder / name).exists():
                (folder / name).write_bytes(files(__name__).joinpath(name).read_bytes())
    except OSError as error:
        raise HepfitError(f"cannot write the demo to {folder}: {error.strerror}") from error
    return [folder / name for name in CONFIGS]
