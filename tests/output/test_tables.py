import csv
import io
import math
import shutil
import subprocess
from xml.etree import ElementTree

import markdown_it
import numpy as np
import pytest

import hepfit as hf
from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Exact, Limit, Measurement, Table, format_cell

TEXTS = [
    "<script>alert(1)</script> &amp;",
    r"\input{x} $a_b^2$ 100% #1 ~ {",
    "a | b *c* _d_ `e` [f](g) --",
    "[first]",
    '=1+2, "x"',
    "χ²/ndof ≥ 1 σ, Σw, Δη, µ, é",
]
TABLE = Table(TEXTS[1], ["name", TEXTS[0]], [[t, Measurement(1, 0.1)] for t in TEXTS], TEXTS[2])


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Measurement(91.1876, 0.0021), "91.1876 ± 0.0021"),
        (Measurement(1.23456, 0.0996), "1.23 ± 0.10"),
        (Measurement(123456.7, 2345), "123500 ± 2300"),
        (Measurement(-0.0001, 0.5), "0.00 ± 0.50"),
        (Measurement(1.2341e-9, 2e-11), "(1.234 ± 0.020)e-9"),
        (Measurement(6.02e23, 1.5e22), "(6.02 ± 0.15)e23"),
        (Measurement(250, interval=(241.5, 283)), "250.0 +33.0 −8.5"),
        (Measurement(1, interval=(0.95, 1)), "1.000 +0.000 −0.050"),
        (Measurement(30, interval=(12, math.inf)), "30 +∞ −18"),
        (Measurement(1.1, interval=(0.9, 1)), "1.10 [0.90, 1.00]"),
        (Measurement(2.4952, 0), "2.4952"),
        (Measurement(2.5, math.nan), "2.5"),
        (Measurement(math.nan, 1), "undefined"),
        (Measurement(5e-324, 5e-324), "(4.9 ± 4.9)e-324"),
        (Limit(12345.6), "> 12300"),
        (20_000_000.0, "20000000"),
        (np.int64(2**60), str(2**60)),
        (np.True_, "yes"),
        ("a\nb\x1b[2J", r"a b\x1b[2J"),
    ],
)
def test_a_cell_is_rounded_to_its_error(cell, text):
    assert format_cell(cell) == text


def cells_of(html):
    root = ElementTree.fromstring(f"<div>{html}</div>")
    return ["".join(cell.itertext()) for cell in root.iter("td")][::2]


def test_text_stays_text_in_html_and_markdown():
    assert cells_of(TABLE.to_html()) == TEXTS
    assert cells_of(markdown_it.MarkdownIt().enable("table").render(TABLE.to_markdown())) == TEXTS


def test_an_exact_number_is_shown_in_full_and_stays_a_number():
    table = Table("", ["class", "threshold"], [["-11", Exact(-0.123456789012)]])
    assert "-0.123456789012" in table.to_text()
    assert table.to_csv() == "class,threshold\n-11,-0.123456789012\n"
    assert table.to_dataframe()["threshold"].dtype == float


def test_csv_has_unrounded_numbers_and_no_formulas():
    rows = [["=1+2", Measurement(1 / 3, interval=(0.25, 0.5))], ["a,\nb", Limit(7.5)], ["c", -1]]
    assert list(csv.reader(io.StringIO(Table("", ["@x", "r"], rows).to_csv()))) == [
        ["'@x", "r", "r low", "r high"],
        ["'=1+2", repr(1 / 3), "0.25", "0.5"],
        ["a,\nb", "", "7.5", ""],
        ["c", "-1", "", ""],
    ]


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no LaTeX")
def test_latex_compiles_and_prints_text_as_text(output, tmp_path):
    every_sign = "".join(map(chr, [*range(0x400), *range(0x2000, 0x2300), 0x4E2D, 0x1F600]))
    signs = Table("", ["x"], [[every_sign[i : i + 200]] for i in range(0, len(every_sign), 200)])
    tables = [TABLE.to_latex(), signs.to_latex()]
    tables += [path.read_text(encoding="utf-8") for path in output.glob("tables/*.tex")]
    document = [r"\documentclass{article}\begin{document}", *tables, r"\end{document}"]
    (tmp_path / "a.tex").write_text("\n".join(document), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "a"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    printed = subprocess.check_output(["pdftotext", "a.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for text in [r"\input{x}", "100% #1", "<script>", "[first]", "1.00 ± 0.10"]:
        assert text in printed


def test_a_result_converts_to_a_dataframe_and_shows_itself(output):
    fit = hf.load(output).fits["z"]
    title = next(table.title for table in fit.tables() if table.rows[0][0] in fit.parameters)
    frame = fit.to_dataframe(title)
    mean = frame.set_index(frame.columns[0]).loc["mean"]
    expected = fit.parameters["mean"]
    assert mean.iloc[:2].tolist() == [expected.value, expected.error]
    rounded = format_cell(Measurement(expected.value, expected.error))
    assert rounded in repr(fit)
    assert rounded in fit._repr_html_()
    with pytest.raises(hf.HepfitError, match="did you mean"):
        fit.table(title + "x")


def test_the_rounding_of_a_sum_is_not_shown_as_a_systematic_shift():
    (table,) = shifts_table({"sum": (0.3, {"rounded": 0.1 + 0.2, "tiny": 0.3 + 3e-11})})
    shifts = {row[1]: row[3:] for row in table.rows}
    assert list(shifts["rounded"]) == [0, 0]
    assert list(shifts["tiny"]) == pytest.approx([-3e-11, 3e-11], rel=1e-4, abs=0)
