import csv

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire.errors import InputError
from nextfield.acquire.plan import numbers, read_table, sheets, well_name, write_table


@pytest.fixture
def read(tmp_path):
    def read(text, required=("well",)):
        (tmp_path / "table.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / "table.csv", required)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "well,field,Area\nA01,0,1234.5\nB02,1,-0.25",
        "\ufeffWell, FIELD , Area\r\nA01 , 0, 1234.5\r\n\r\n,,\r\nB02,1,−0.25\r\n",
        "Plate 7, run 2\n\nwell;field;Area;;\nA01;0;1.234,5;;\nB02;1;-0,25;;\nTotal;1;1234,25",
        "sep=\t\nwell\tfield\tArea\rA01\t0\t1 234,5\r# a note\rB02\t1\t-2,5E-1",
        '"",well,field,Area\n1,A01,0,"1,234.5"\n"",well,field,Area\n2,B02,1,-.25',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    table = read(text, ["well", "field"])
    assert list(table.columns) == ["well", "field", "Area"]
    assert list(table["well"]) == ["A01", "B02"]
    assert numbers(table, "Area").tolist() == [1234.5, -0.25]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_signs_and_accents_survive_each_encoding(read, encoding):
    words = ["er", "5 µM", "nucléole", "größe", "37°C", "±2", "–", "“x”", "×", "½", "Müller’s"]
    if encoding != "cp1252":
        words += ["TNF-α", "IFN-γ", "β-actin", "Δ7", "≥5", "核", "ядро"]
    rng = np.random.default_rng(0)
    for _ in range(100):
        texts = rng.choice(words, rng.integers(1, 5)).tolist()
        content = "well,x\r\n" + "".join(f"A1,{text}\r\n" for text in texts)
        assert list(read(content.encode(encoding))["x"]) == texts


def test_a_column_that_is_repeated_exactly_counts_once(read):
    assert read("well,x,Well,x\nA1,1,A1,1").to_dict("list") == {"well": ["A1"], "x": ["1"]}


def test_the_index_is_the_line_in_the_file(read):
    assert list(read('title\nwell,note\n\nA1,"two\nlines"\nA2,x').index) == [4, 6]


def test_missing_values_are_nan(read):
    table = read("well,x\nA1,\nA2,NA\nA3,#N/A\nA4,-\nA5\nA6,#DIV/0!\nA7,-inf\nA8,2")
    np.testing.assert_array_equal(numbers(table, "x"), [np.nan] * 6 + [-np.inf, 2])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("well;x;y\nA1;1,234;0,5", 1.234),
        ("well;x;y\nA1;1.234;0,5", 1234),
        ("well;x;y\nA1;1,234;0.5", 1234),
        ("well;x;y\nA1;1.234;5", 1.234),
    ],
)
def test_the_rest_of_the_table_settles_a_doubtful_mark(read, text, value):
    assert numbers(read(text), "x").tolist() == [value]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well;x\nA1;1,234", "line 2: '1,234' in the column x could have a decimal or a thousands"),
        ("well,x\nA1,1\nA2,12 px", "line 3: '12 px' in the column x is not a number"),
        ("well,x\nA1,1_2", "is not a number"),
        ("well,x\nA1,0,5", "line 2, has 3 cells under a header of 2"),
        ('well,x\nA1,"1\nA2,2', "line 2, .*quotation marks"),
        ("well,x,Well\nA1,1,A2", "well is there twice"),
        ("wel,x\nA1,1", r"no column well \(it has: wel, x\)"),
        ("\n\n", "is empty"),
        (b"well,x\n\x81\x8d,1", "not UTF-8"),
        ("well,x\nA1,1".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        numbers(read(text), "x")


def test_a_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_TABLE_CELLS", 100)
    with pytest.raises(InputError, match="or 100 values"):
        read("well,x\n" + "A1,1\n" * 100)


def test_written_text_stays_text_and_reads_back(tmp_path):
    texts = ["=1+1", "+ctrl", "-/-", "@home", "'=x", "'quoted", 'a,"b"', "-1.5", "Ω"]
    frame = pd.DataFrame({"well": "A01", "=p": texts, "x": -np.arange(9) / 7})
    write_table(tmp_path / "out.csv", frame)
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        shown = [row[1] for row in csv.reader(file)]
    assert shown[:6] == ["'=p", "'=1+1", "'+ctrl", "'-/-", "'@home", "''=x"]
    table = read_table(tmp_path / "out.csv", ["well"])
    assert list(table["=p"]) == texts == list(frame["=p"])
    assert numbers(table, "x").tolist() == list(frame["x"])


def test_a_failed_write_keeps_the_old_table(tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_table(tmp_path / "out.csv", pd.DataFrame({"well": ["A01"]}))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_well_names():
    typed = ["a1", " B003 ", "h-12", "af48", "Pos1", "A0"]
    assert list(map(well_name, typed)) == ["A01", "B03", "H12", "AF48", "Pos1", "A0"]
