import zipfile

import openpyxl
import pytest

from nextfield.acquire.errors import InputError
from nextfield.acquire.plan import read_plate_map

LABELS = {"A01": "er", "B03": "golgi"}
GRID = [[None, 1, 2, 3], ["A", "er"], ["B", None, None, "golgi"]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "map.csv").write_text(text, encoding="utf-8")
        return read_plate_map(tmp_path / "map.csv", **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    def save(merged=(), **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for cells in merged:
                sheet.merge_cells(cells)
        book.save(tmp_path / "map.xlsx")
        return tmp_path / "map.xlsx"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "well,class\nA01,er\nB03,golgi\nC01,\nC02,n/a\nC03,Unknown\nC04,-",
        "Wells;96\n\nProtein;Well ID\ner;a1\n;;\n golgi ;b3\ner;A01",
        "Row\tCol\tLabel\tdose\nA\t1\ter\t1\nb\t03\tgolgi\t2",
        "row,column,class\n1,1,er\n2.0,3.0,golgi",
        "well,row,column,protein,notes\nA1,A,1,er,\nB3,B,3,golgi,",
        ",1,2,3\nA,er,,\nB,,,golgi",
        "Well,1,2,3\nA,er\nB,,,golgi",
        "My plate\n\n,,01,02,03\n,a,er\n,b,,,golgi\nseeded on Monday",
        ",3,1\nB,golgi,\nA,,er",
        ",1,2,3,,Key\nA,er,,,,er = calnexin\nB,,,golgi",
        ",1,2,3\n1,er,,\n2,,,golgi",
        ",1,2,3\nA,er\n\nB,,,golgi\n\ner,calnexin\ngolgi,giantin",
        "well,class\nA1,er\nB3,golgi\n\nLegend\ner,calnexin\ngolgi,giantin\nx,none",
        "well,well,class\nA1,A1,er\nB3,B3,golgi",
    ],
)
def test_long_tables_and_grids_agree(read, text):
    assert read(text).labels == LABELS


def test_a_1536_well_grid_of_numbers(read):
    letters = [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "AA", "AB", "AC", "AD", "AE", "AF"]
    across = ",".join(map(str, range(1, 49)))
    labels = read("\n".join(f"{row},{across}" for row in ["", *letters])).labels
    assert (len(labels), labels["AF48"], labels["B01"]) == (1536, "48", "1")


@pytest.mark.parametrize(
    ("written", "wells"),
    [
        ("A01 Z48 a01 f02", "A01 Z48 AA01 AF02"),
        ("Aa01 Ab01 Ad48", "A01 B01 D48"),
        ("AA01 BA01 HD48", "A01 E01 AF48"),
        ("A01.a1 B02.a1 H12.d4", "A01 E05 AF48"),
        ("AA01 ad48", "AA01 AD48"),
        ("Z01 Aa01", "Z01 AA01"),
        ("a01 B02 P24", "A01 B02 P24"),
        ("a01 k30 Z48", "A01 K30 Z48"),
    ],
)
def test_each_way_to_name_the_rows_of_1536_wells(read, written, wells):
    text = "well,class\n" + "".join(f"{well},c{i}\n" for i, well in enumerate(written.split()))
    assert list(read(text).labels) == wells.split()


@pytest.mark.parametrize(
    "rows",
    [
        [*"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdef"],
        [block + within for block in "ABCDEFGH" for within in "abcd"],
        [str(number) for number in range(1, 33)],
    ],
    ids=lambda rows: rows[-1],
)
def test_grids_of_1536_wells_with_other_row_names(read, rows):
    lines = [f"{row}{f',{number}' * 48}" for number, row in enumerate(rows, 1)]
    labels = read("\n".join(["," + ",".join(map(str, range(1, 49))), *lines])).labels
    assert (len(labels), labels["E01"], labels["AA02"], labels["AF48"]) == (1536, "5", "27", "32")


@pytest.mark.parametrize(
    "text",
    [
        'well,class\nA1,golgi\nB1,""""\nA2,er\nB2,Ditto',
        ',1,2\nA,golgi,er\nB,"""",〃',
        "row,column,class\nA,1,golgi\nB,〃,〃\nA,2,er\nB,〃,〃",
    ],
)
def test_a_ditto_mark_repeats_the_text_above(read, text):
    assert read(text).labels == {"A01": "golgi", "B01": "golgi", "A02": "er", "B02": "er"}


@pytest.mark.parametrize(
    "legend",
    [
        "\nLegend\nN,negative\nP,positive",
        "\nN,negative\nP,positive",
        "Key:\nC,control",
        "\nN,negative,DMSO",
    ],
)
def test_a_legend_is_not_more_rows(read, legend):
    assert read(f",1,2,3\nA,N,,\nB,P,,\n{legend}").labels == {"A01": "N", "B01": "P"}


def test_a_liquid_handlers_transfers(read):
    header = "Source Well,Destination Plate Name,Destination Well,Transfer Volume,Sample Name\n"
    made = header + "A1,Assay,B2,25,drug\nA3,Assay,B2,5,\nA2,Assay,C2,25,DMSO\n"
    failed = header + "A1,Assay,B3,0,drug\n"
    report = f"Run ID,1\n\n[EXCEPTIONS]\n{failed}\n[DETAILS]\n{made}\nInstrument Model,Echo 525"
    for text in (made, report):
        plate_map = read(text, column="Sample Name")
        assert plate_map.labels == {"B02": "drug", "C02": "DMSO"}
        assert plate_map.columns["Transfer Volume"] == {"B02": "25; 5", "C02": "25"}
    with pytest.raises(InputError, match=r"B02 twice, .*'drug' and 'DMSO'"):
        read(made + "A2,Assay,B2,5,DMSO", column="Sample Name")


def test_other_columns_and_grids_are_carried_along(read):
    assert read("well,class,dose\nA1,er,\nA2,,5").columns == {"dose": {"A02": "5"}}
    stacked = read("Dose\n,1,2\nA,5,\n\nProtein,1,2\nA,,er", column="protein")
    assert (stacked.labels, stacked.columns) == ({"A02": "er"}, {"Dose": {"A01": "5"}})


def test_spellings_of_one_class_are_one_class(read):
    names = ["Nucléole x", "nucléole x", "nucléole  x", "nucle\u0301ole\xa0x", "nucléolex.", "Na"]
    text = "well,class\n" + "".join(f"A{i},{name}\n" for i, name in enumerate(names, 1))
    assert read(text).classes == ("nucléole x", "Na")
    assert read("well,class\nA1,GOLGI\nA2,golgi.\nA3,ｇｏｌｇｉ\nA4,golgi").classes == ("golgi",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("A1,er\nA2,golgi", "no well names"),
        ("well,gene,dose\nA1,x,1", "several columns .*: gene, dose"),
        ("Gene,1,2\nA,x,y\nDose,1,2\nA,1,2", "several grids .*: Gene, Dose"),
        ("well,class\nA1,er\na01,golgi", "A01 twice, on lines 2 and 3"),
        ("well,class\nA1,er\nA2,er\nAl,er", "line 4: 'Al' is not a well"),
        ("well,class\nA1,er\n,golgi", "line 3, names no well"),
        ("well,class\nA1,#REF!", "A01 holds the spreadsheet error"),
        ("row,column\nA,1", "no classes"),
        (",A,B,C\n1,er,,\n2,,,golgi", "letters across the top, so it is ambiguous"),
        ("1,2,3\nA,er,,\nB,,golgi,", "column number stands above the row letters"),
        (",1,2\nA,er,\n,golgi,er", "line 3, .* no row letter"),
        (",1,2\nA,er,\nA,,er", "row A twice"),
        (",1,2\nA,er,\na,,er", "row A twice"),
        (",1,2\n1,er,\n2,,er\n3,er,", "3 rows of 2 are not a whole plate"),
        (",1,2\nA,C,\nB,N,N\n\nC,control", "line 5, .* row C of the plate, or a legend"),
        (",1,2\nA,x,\n\nWhat I used\nN,negative", "row N of the plate, or a legend"),
        ("well,class\nA1,ditto", "line 2: the ditto mark ditto has nothing above"),
        ('well,class\nA1,er\nA2,"\nA3,golgi\nA4,"\n', "line 3: a quotation mark joins"),
        (",1,2\nA,er,er\nB,golgi,〃", "could repeat 'er' above it or 'golgi' to its left"),
        ("plate,well,class\np1,A1,er\np2,A2,er", r"several plates \(plate: p1, p2\)"),
        ("well,class\nZ48,er\nb01,golgi", "b01 is ambiguous. It could be B01, or AB01"),
        (",1,2\nA,er, rough,golgi", "'golgi' is under no column number"),
        ("well,class\n" + "".join(f"Pos{i},c{i}\n" for i in range(401)), "limit is 400"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_map_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_empty_rows_do_not_count_towards_the_limit(read):
    assert read("well,class\nA1,er\n" + ",\n" * 110_000).labels == {"A01": "er"}
    with pytest.raises(InputError, match="limit of 100,000 rows"):
        read("well,class\n" + "A1,er\n" * 110_000)


def test_a_mistyped_column_is_suggested(read):
    with pytest.raises(InputError, match="Did you mean 'gene'"):
        read("well,gene,dose\nA1,x,1", column="genes")


def test_the_only_sheet_with_a_map_is_found(workbook):
    assert read_plate_map(workbook(notes=[["seeded on Monday"]], plate=GRID)).labels == LABELS


def test_several_sheets_need_a_choice(workbook):
    path = workbook(one=GRID, two=[["well", "class"], ["C1", 7.0]])
    assert read_plate_map(path, sheet="Two").labels == {"C01": "7"}
    with pytest.raises(InputError, match=r"several sheets .*: one, two"):
        read_plate_map(path)
    with pytest.raises(InputError, match=r"no sheet 'twoo'\. Did you mean 'two'"):
        read_plate_map(path, sheet="twoo")


def test_a_merged_cell_labels_every_well_under_it(workbook):
    path = workbook(merged=["A1:D1", "B3:C4"], plate=[["Plate 1"], *GRID])
    assert read_plate_map(path).labels == LABELS | dict.fromkeys(["A02", "B01", "B02"], "er")


def test_a_formula_without_a_value_is_not_a_blank(workbook):
    with pytest.raises(InputError, match="plate!B2 has no stored value"):
        read_plate_map(workbook(plate=[["well", "class"], ["A1", '="e"&"r"']]))


def test_huge_or_broken_workbooks_are_refused(workbook, tmp_path):
    path = workbook(plate=GRID)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(51_000_000))
    with pytest.raises(InputError, match="limit of 50 MB unpacked"):
        read_plate_map(path)
    book = openpyxl.Workbook()
    for row in range(1, 200):
        book.active.cell(row, 16_000, "x")
    book.save(path)
    with pytest.raises(InputError, match="past the limit"):
        read_plate_map(path)
    path.write_text("well,class")
    with pytest.raises(InputError, match="cannot be opened as a workbook"):
        read_plate_map(path)


@pytest.mark.parametrize(
    ("name", "column", "count", "well", "label"),
    [
        ("shrimpy_grid96_proteins.csv", None, 48, "H05", "TOMM70A"),
        ("plater_stacked_grids96.csv", "Drug", 88, "E11", "B"),
        ("plater_stacked_grids96.csv", "Bacteria", 96, "B12", "S. enterocolitis"),
        ("lincs_long384_tabs.txt", "broad_sample", 360, "A19", "BRD-K25361343-001-01-6"),
    ],
)
def test_real_maps_are_read(data_dir, name, column, count, well, label):
    labels = read_plate_map(data_dir / "files" / "platemaps" / name, column).labels
    assert (len(labels), labels[well]) == (count, label)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("plater_stacked_grids96.csv", "Drug, Concentration, Bacteria, Killing"),
        ("lincs_long384_tabs.txt", "several columns .*broad_sample"),
        ("leadbot_transposed_bom.csv", "ambiguous"),
        ("machineflow_layout.csv", "no well names"),
    ],
)
def test_real_maps_that_are_ambiguous_say_why(data_dir, name, message):
    with pytest.raises(InputError, match=message):
        read_plate_map(data_dir / "files" / "platemaps" / name)
