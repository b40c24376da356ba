import gzip
import itertools
import math
import os
from contextlib import closing

import numpy as np
import pytest

import hepfit as hf
from hepfit.data.readers import ReadOptions
from hepfit.data.readers.opening import FileReader
from hepfit.data.readers.text_body import TextBody

X, Y = [1.5, -20.25, 1300.0], [4, 5, 6]
SAVED = {
    "clean": "x,y\n1.5,4\n-20.25,5\n1300,6\n",
    "windows": "\ufeffx,y\r\n1.5,4\r\n-20.25,5\r\n1300,6",
    "old mac": "x,y\r1.5,4\r-20.25,5\r1300,6\r",
    "utf-16": "x\ty\n1.5\t4\n-20.25\t5\n1300\t6\n".encode("utf-16"),
    "latin-1": "Länge in µm\nx;y\n1,5;4\n-20,25;5\n1300;6\n".encode("latin-1"),
    "grouped": "sep=;\nx;y\n1,5;4\n-20,25;5\n1.300,0;6\n",
    "french": "x;y\n1,5;4\n-20,25;5\n1 300,0;6\n",
    "quoted": '"x","y"\n"1.5","4"\n"-20.25","5"\n"1,300.0","6"\n',
    "quoted commas": 'x,y\n"1,5",4\n"-20,25",5\n1300,6\n',
    "empty rows": "\n\nx,y\n,\n1.5,4\n\n-20.25,5\n1300,6\n,\n\n",
    "padded titles": "Results,,\nRun,12,\n,,\nx,y,\n1.5,4,\n-20.25,5,\n1300,6,\n",
    "title as wide": "Measured today\nx y\n1.5 4\n-20.25 5\n1300 6\n",
    "units": "x,y\ncm,s\n1.5,4\n-20.25,5\n1300,6\n",
    "comments": "# it's, a \"note\nx,y\n1.5,4\n#9,9\n-20.25,5\n1300,6\n# end\n",
    "savetxt": "# x y\n1.5e+00 4.0e+00\n-2.025e+01 5.0e+00\n1.3e+03 6.0e+00\n",
    "fortran": "  x        y\n  1.5D0    4\n−2.025D1   5\n  1.3D+3   6\n",
    "categories": "kind,x,y\ntotal,1.5,4\nelastic,-20.25,5\ntotal,1300,6\n",
    "two words": "kind,x,y\nb jet,1.5,4\nc jet,-20.25,5\nrun 3,1300,6\n",
    "bars in words": "kind,x,y\na|b,1.5,4\nc|d,-20.25,5\ne|f,1300,6\n",
    "comma and tab": "x,y\n1.5,\t4\t\n-20.25,\t5\t\n1300,\t6\t\n",
    "aligned commas": "# x y z\n1,5     4  a\n-20,25  5  b\n1300,0  6  c\n",
    "pandas index": ",x,y\n0,1.5,4\n1,-20.25,5\n2,1300,6\n",
    "text column": 'x,note,y\n1.5,"a, b",4\n-20.25,"two\nlines",5\n1300,,6\n',
}


@pytest.fixture
def table(tmp_path):
    def write(content):
        path = tmp_path / "table.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(table, read, way):
    path = table(SAVED[way])
    assert (read(path, "x", 2), read(path, "y")) == (X, Y)


def test_every_delimiter_with_every_decimal_mark(table, read):
    random = np.random.default_rng(1)
    delimiters = [",", ", ", ";", "\t", " ", "    ", "|"]
    ways = itertools.product(delimiters, ".,", [1, 2, 4], [1, 20], ["{:.0f}", "{:.2f}", "{:.4e}"])
    for delimiter, decimal, width, length, style in ways:
        if decimal not in delimiter:
            cells = [list(map(style.format, row)) for row in random.normal(0, 99, (length, width))]
            rows = [delimiter.join(cell.replace(".", decimal) for cell in row) for row in cells]
            text = "\n".join(["Run 12, fill 3", delimiter.join("wxyz"[-width:]), *rows])
            assert read(table(text), "z") == [float(row[-1]) for row in cells], text


def test_a_table_as_a_french_spreadsheet_saves_it(table, read):
    path = table("n;coût – €\r\n1;1\xa0234,5\r\n2;2\xa0000,5\r\n".encode("cp1252"))
    assert read(path, "coût – €") == [1234.5, 2000.5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["µ", "t (µs)", "°C", "±", "é", "m²", "Größe", "€", "±×"])
def test_a_name_is_the_same_in_every_encoding(table, read, name, encoding):
    for text in (f"x,{name}\n1,2\n3,4\n", f"{name},x\n2,1\n4,3\n", f"# x,{name}\n1,2\n3,4\n"):
        assert read(table(text.encode(encoding)), name) == [2, 4]


def test_columns_keep_their_kind(table, read):
    path = table(
        "event,ok,label,gap\n18446744073709551615,True,b,\n9007199254740993,false,c,#N/A\n"
    )
    assert read(path, "event") == [2**64 - 1, 2**53 + 1]
    assert read(path, "ok") == [True, False]
    assert read(path, "label") == ["b", "c"]
    assert all(map(math.isnan, read(path, "gap")))


def test_rows_with_gaps_are_kept(table, read):
    path = table("label,x,y\nb,n/a,n/a\nc,,1\nb,1,2\nc,3,4\nb,5,6\n")
    assert read(path, "label") == list("bcbcb")
    assert read(table("x,y\n#N/A,1\n2,3\n"), "y") == [1, 3]


def test_columns_without_a_header_are_numbered(table, read):
    assert read(table("# a long comment\n1 2\n3 4\n"), "column2") == [2, 4]


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("x\ty\n1,234\t1\n", "1.234 or 1234; set decimal", {"decimal": ","}, [1.234]),
        ("x\ty\n1,234\t1\n", "line 2, column 'x'", {"decimal": "."}, [1234]),
        ("x\ty\n1.200\t1\n475\t2\n", "set decimal", {"decimal": ","}, [1200, 475]),
        ("x;y\n1.234;1\n", "set decimal", {"decimal": "."}, [1.234]),
        ("x;y\n1.234;1,5\n", "set decimal", {"decimal": ","}, [1234]),
        ("x;y\n1,5;1\n2.5;2\n", "line 2.*one mark throughout", None, None),
        ("x,y\n1,2\n3\n5,6\n", "line 3: 1 cells", None, None),
        ("x,y\n1,2\n3,4,5\n5,6\n", "line 3: 3 cells", None, None),
        ("x,y\n1,2\nx,y\n5,6\n", "line 3.*'x' is not a number", None, None),
        ("x,y\n1,2\n1_0,2\n", "'1_0' is not a number", None, None),
        ("x,y\n#DIV/0!,2\n1,2\n", "line 2.*not a number", None, None),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n5,e\n6,f\n', "line 3: a quote is never closed", None, None),
        ("n,x\na,1\nb,2\nTotal,3\n", "line 4: 'Total' looks like a summary", None, None),
        ("k;n;x\n1;a;1\n2;b;2\n;Summe:;3\n\n", "line 4: 'Summe:' looks like", None, None),
        ("x,x\n1,2\n", "several columns", None, None),
        ("x,t\nkg,x\n1,2\n", "several columns", None, None),
        ("t,x\nx,t\n1,2\n", "several columns", {"skip_rows": 1}, [1]),
        ("# only this\n", "holds no table", None, None),
        (bytes(range(256)), "not a ROOT, Parquet, HDF5 or text file", None, None),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(table, read, text, message, options, expected):
    with pytest.raises(hf.HepfitError, match=message):
        read(table(text), "x")
    if options:
        assert read(table(text), "x", **options) == expected


def test_an_unusual_delimiter_can_be_given(table, read):
    assert read(table("x:y\n1:2\n"), "y", delimiter=":") == [2]
    assert read(table("a b\ty\n1 2\t3\n"), "y", delimiter="tab") == [3]


def test_a_huge_file_is_refused_unread(table, read):
    os.truncate(path := table("x\n1\n"), 10**10)
    with pytest.raises(hf.HepfitError, match="a text file may have 200,000,000"):
        read(path, "x")


def test_a_table_may_be_gzipped(tmp_path, read, monkeypatch):
    packed = gzip.compress(SAVED["latin-1"])
    (path := tmp_path / "table.csv.gz").write_bytes(packed)
    assert read(path, "x") == X
    monkeypatch.setattr("hepfit.data.readers.text_lines.MAX_BYTES", 1000)
    for content, message in {
        packed[:-9]: "is damaged",
        gzip.compress(b"1\n" * 501): "too large",
    }.items():
        path.write_bytes(content)
        with pytest.raises(hf.HepfitError, match=message):
            read(path, "x")


def test_an_oscilloscope_has_its_settings_beside_the_samples(written_by_root, read):
    path = written_by_root / "scope.csv"
    time, volts = np.loadtxt(path, delimiter=",", usecols=(3, 4), unpack=True)
    for header in (None, False):
        assert read(path, "column4", header=header) == time.tolist()
        assert read(path, "column5", header=header) == volts.tolist()


def test_an_ortec_spectrum_is_one_block_of_its_file(written_by_root, read):
    path = written_by_root / "peak.Spe"
    spectrum = hf.Sample(path, lines=[7, 70], header=False, weight="column1")
    counts = spectrum.histogram("Entry$", bins=64, range=(0, 64)).values()
    assert counts.tolist() == np.loadtxt(path, skiprows=6, max_rows=64).tolist()
    with pytest.raises(hf.HepfitError, match="'lines'"):
        read(path, "column1", header=False)


def test_hepdata_has_several_tables_and_signed_errors(written_by_root, read):
    path = written_by_root / "hepdata.csv"
    assert read(path, "ratio", lines=(8, 12)) == [1.1, 1.0, 0.9]
    with pytest.raises(hf.HepfitError, match=r"line 9.*choose the table with 'lines'"):
        read(path, "sigma")

    def fitted(*yerr):
        points = {"sample": "s", "x": "x", "y": "sigma", "yerr": list(yerr)}
        samples = {"s": {"files": str(path), "lines": [1, 6]}}
        return hf.run({"samples": samples, "fits": {"f": {"points": points, "model": "a*x"}}})

    expected = hf.fit_points([1, 2, 3, 4], [2.1, 3.9, 6.2, 8], "a*x", yerr=[[0.1], [0.2]])
    assert fitted("stat -", "stat +").fits["f"].parameters == expected.parameters
    with pytest.raises(hf.HepfitError, match=r"a pair is \(down, up\)"):
        fitted("stat +", "stat -")


@pytest.mark.parametrize(
    ("text", "options", "name", "expected"),
    [
        ("1,,3\n4,5,6\n7,8,9\n", {}, "column3", [3, 6, 9]),
        ("1,n/a\n4,5\n7,8\n", {}, "column1", [1, 4, 7]),
        (",0,1\n0,5,6\n1,8,9\n", {}, "1", [6, 9]),
        (",0,1\n0,5,6\n1,8,9\n", {"header": False}, "column3", [1, 6, 9]),
        ("b,up\nc,down\n", {"header": False}, "column1", ["b", "c"]),
        ("kind,2018\nb,1\nc,2\n", {"header": True}, "2018", [1, 2]),
        ("# x y\n1 2\n3 4\n", {"header": True}, "x", [1, 3]),
        ("x,y\r\n1,2\r\n3,4\r\nTotal,6\r\n", {"lines": [1, 3]}, "y", [2, 4]),
        ("a;b;c\n1;2;3\n\nx y\n4 5\n", {"lines": [4, 5]}, "y", [5]),
    ],
)
def test_no_row_is_lost_to_a_header(table, read, text, options, name, expected):
    assert read(table(text), name, **options) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": [1, 3]}, "has only 2 lines"),
        ({"lines": [0, 2]}, "counted from 1"),
        ({"lines": 2}, "counted from 1"),
        ({"lines": [1, 2], "skip_rows": 1}, "either lines or skip_rows"),
        ({"header": 0}, "true or false"),
    ],
)
def test_wrong_options_are_named(table, read, options, message):
    with pytest.raises(hf.HepfitError, match=message):
        read(table("x\n1\n"), "x", **options)


def test_a_column_matches_in_another_letter_case_if_only_one_does(table):
    def mean(value, **options):
        sample = hf.Sample(table("Mass,pt,PT,Pi\n1,2,3,4\n"), **options)
        return sample.histogram(value, bins=100, range=(0, 10)).values().argmax() / 10

    assert [mean(value) for value in ("mass", "2 * MASS", "pt", "PT", "pi")] == [1, 2, 2, 3, 3.1]
    assert mean("mass", friends={"f": {"mass": np.array([7])}}) == 7
    with pytest.raises(hf.HepfitError, match="no branch 'Pt'"):
        mean("Pt")


def test_a_blank_loss_is_not_a_nan(written_by_root, table):
    def curve(text):
        entry = {"sample": "s", "epoch": "epoch", "train": "train_loss", "validation": "valid_loss"}
        config = {"samples": {"s": {"files": str(table(text))}}, "learning_curves": {"c": entry}}
        return hf.run(config).learning_curves["c"]

    log = (written_by_root / "lightning.csv").read_text().rstrip() + "\n"
    for more in ("", ",2011,,,0.1,\n", "31,2011,,0.3,,\n32,2012,,0.3,,n/a\n"):
        assert not curve(log + more).warnings
    with pytest.warns(hf.HepfitWarning, match="validation is NaN or infinite after epoch 29"):
        curve(log + "30,2011,,0.3,,nan\n")


def test_a_null_loss_is_a_blank_too(written_by_root):
    path = written_by_root / "lightning.csv"
    log = pytest.importorskip("polars").read_csv(path, infer_schema_length=None)
    entry = {"sample": "s", "epoch": "epoch", "train": "train_loss", "validation": "valid_loss"}
    expected = hf.learning_curve(log["train_loss"], log["valid_loss"], epoch=log["epoch"])
    for files in (str(path), log):
        run = hf.run({"samples": {"s": {"files": files}}, "learning_curves": {"c": entry}})
        assert run.learning_curves["c"].validation.tolist() == expected.validation.tolist()
    wrong = {"samples": {"s": {"files": log}}, "learning_curves": {"c": entry | {"train": "tr"}}}
    with pytest.raises(
        hf.HepfitError, match=r"^config: learning_curves.c.train: no branch 'tr'.*$"
    ):
        hf.run(wrong)


ODDITIES = [
    *("", "{d}{d}{d}", "# 1{d}2{d}3{d}4", "#a{d}2{d}3{d}4", "  ", "// x", "a{d}1{d}2"),
    *(
        "a{d}1{d}2{d}3{d}4",
        "a{d}1{d}2{d}3{d}",
        "a{d}{d}n/a{d}-",
        "a{d}1_0{d}1{d}1",
        "a{d}1{d}x{d}1",
    ),
    *('"two\nlines"{d}1{d}2{d}3', '"a{d}b"{d}"1"{d}2{d}3', ' "a"{d}1{d}2{d}3', '5" x{d}1{d}2{d}3'),
    *('"open{d}1{d}2{d}3', "a{d}9007199254740993{d}1{d}1", "a{d}1{m}5{d}−1{m}5D2{d}inf"),
    *("a{d}1{d}1.234{d}1", 'a{d}1{d}"2,5"{d}1', "a{d}1{d}2.5{d}1", "µ.,{d}1{d}1\xa0234{d}nan"),
]


@pytest.mark.parametrize("delimiter", ",;\t ")
@pytest.mark.parametrize("mark", ".,")
def test_numpy_reads_a_long_table_as_the_csv_module_does(table, monkeypatch, delimiter, mark):
    random, taken = np.random.default_rng(1), []
    rows = [f"b {n} {x:.4f} {x:.2e}" for n, x in enumerate(random.normal(0, 99, 160))]
    rows = [" ".join(f'"{c}"' if mark == delimiter else c for c in row.split()) for row in rows]
    rows = [row.replace(".", mark).replace(" ", delimiter) for row in ["kind n x y", *rows]]
    by_numpy = TextBody._by_numpy

    def outcome(path, size, parse):
        monkeypatch.setattr("hepfit.data.readers.text_lines.BLOCK_CHARACTERS", size)
        monkeypatch.setattr(TextBody, "_by_numpy", parse)
        try:
            with closing(FileReader(str(path), ReadOptions(delimiter=delimiter))) as reader:
                columns = reader.read(reader.branches(), 0, reader.entries)
        except hf.HepfitError as error:
            return str(error)
        return repr({name: column.values.tolist() for name, column in columns.items()})

    def counted(body, block):
        taken.append(by_numpy(body, block))
        return taken[-1]

    for oddity in ODDITIES:
        place = random.integers(115, 150)
        path = table("\n".join([*rows[:place], oddity.format(d=delimiter, m=mark), *rows[place:]]))
        expected = outcome(path, 10**6, lambda *_: None)
        assert outcome(path, 150, counted) == outcome(path, 1, counted) == expected, oddity
    assert sum(map(bool, taken)) > len(taken) / 2 or mark == delimiter
