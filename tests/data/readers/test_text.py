import gzip
import itertools
import math
import os

import numpy as np
import pytest

import hepfit as hf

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
@pytest.mark.parametrize("name", ["µ", "t (µs)", "°C", "±", "é", "m²", "Größe", "€"])
def test_a_name_is_the_same_in_every_encoding(table, read, name, encoding):
    assert read(table(f"x,{name}\n1,2\n3,4\n".encode(encoding)), name) == [2, 4]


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
