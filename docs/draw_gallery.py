"""Draw the pictures of gallery.md by running its code:  python docs/draw_gallery.py"""

import contextlib
import io
import re
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from PIL import Image

from hepfit.demo import write_demo

HERE = Path(__file__).resolve().parent
WIDTH, MAX_BYTES = 540, 20_000


def small_png(figure):
    """With as many colours as fit in the size."""
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=WIDTH / figure.get_figwidth())
    picture = Image.open(drawn).convert("RGB")
    for colours in (128, 64, 32, 16):
        packed = io.BytesIO()
        reduced = picture.quantize(colours, Image.Quantize.FASTOCTREE)
        palette, paper = reduced.getpalette(), 3 * reduced.getpixel((0, 0))
        palette[paper : paper + 3] = 255, 255, 255  # quantising leaves the background grey
        reduced.putpalette(palette)
        reduced.save(packed, "png", optimize=True)
        if packed.tell() < MAX_BYTES:
            return packed.getvalue()
    raise SystemExit(f"a picture needs {packed.tell()} bytes, more than {MAX_BYTES}")


def main():
    matplotlib.use("agg")
    page, names = (HERE / "gallery.md").read_text(encoding="utf-8"), {}
    pictures = iter(re.findall(r'<img src="(.*?)"', page))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_demo(Path(folder))
        for code in re.findall(r"(?ms)^```python\n(.*?)^```", page):
            exec(code, names)
            if pyplot.get_fignums():
                (HERE / next(pictures)).write_bytes(small_png(pyplot.gcf()))
                pyplot.close("all")


if __name__ == "__main__":
    main()
