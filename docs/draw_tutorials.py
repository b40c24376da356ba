"""Redraw the tutorials' pictures from their own configs:  python docs/draw_tutorials.py"""

import re
import tempfile
from pathlib import Path

from PIL import Image

import hepfit as hf
from hepfit.demo import write_demo

TUTORIALS = Path(__file__).parent / "tutorials"


def configs(page):
    """A page's blocks of YAML add up to one config, until another begins with its ``style``."""
    blocks = re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text(encoding="utf-8"))
    return re.split(r"(?m)^(?=style:)", "".join(blocks))[1:]


def draw(page, folder):
    (folder / "tutorial.yaml").write_text(configs(page)[0], encoding="utf-8")
    hf.run(folder / "tutorial.yaml", folder / page.stem)
    for path in re.findall(r'<img src="(.*?)"', page.read_text(encoding="utf-8")):
        picture = Image.open(folder / page.stem / "plots" / Path(path).name).convert("RGB")
        picture.thumbnail((1200, 900), Image.Resampling.LANCZOS)
        (page.parent / path).parent.mkdir(exist_ok=True)
        picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(page.parent / path, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_demo(Path(scratch))
        for page in sorted(TUTORIALS.glob("*.md")):
            draw(page, Path(scratch))
