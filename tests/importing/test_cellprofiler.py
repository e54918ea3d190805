import pytest

from nextfield.acquire import Plan, Session
from nextfield.acquire.errors import InputError
from nextfield.acquire.importing import import_data
from nextfield.acquire.specimens import read_cell_table

NOT_FEATURES = [
    "Number_Object_Number",
    "Location_Center_X",
    "Location_MaxIntensity_Y_GFP",
    "Location_CenterMassIntensity_X_GFP",
    "AreaShape_Center_Y",
    "AreaShape_BoundingBoxMinimum_X",
    "AreaShape_Orientation",
    "Mean_Spots_Location_Center_X",
    "Mean_Spots_AreaShape_Center_X",
    "Neighbors_FirstClosestObjectNumber_5",
    "Parent_Nuclei",
    "Metadata_Intensity_Setting",
    "Image_Intensity_MeanIntensity_GFP",
    "Dose",
]


@pytest.fixture
def cells(tmp_path):
    def cells(text, images=None, **options):
        (tmp_path / "Expt_Cells.csv").write_text(text)
        if images:
            (tmp_path / "Expt_Image.csv").write_text(images)
        plan = import_data(tmp_path / "Expt_Cells.csv", tmp_path / "out", **options).plan
        table = read_cell_table(plan.specimen.cells).drop(columns=["x_um", "y_um"])
        return [list(table.columns), *table.to_numpy().tolist()]

    return cells


def test_only_appearance_becomes_a_feature(cells):
    header = "ImageNumber,ObjectNumber,Metadata_Well,Metadata_Site,AreaShape_Area,Texture_Entropy_3"
    rest = ",1" * len(NOT_FEATURES)
    text = f"{header},{','.join(NOT_FEATURES)}\n1,1,b2,1,40,0.5{rest}\n2,1,b2,3,50,-2{rest}"
    assert cells(text) == [
        ["well", "field", "cell", "AreaShape_Area", "Texture_Entropy_3"],
        ["B02", 1, 1, 40, 0.5],
        ["B02", 3, 1, 50, -2],
    ]


@pytest.mark.parametrize(
    "images",
    [
        "Metadata_Well,ImageNumber\nA01,1\nA01,2\nC04,3",
        "ImageNumber,Metadata_Row,Metadata_Column\n1,1,1\n2,1,1\n3,3,4",
        "ImageNumber,FileName_GFP\n1,x_A01_s0_w1.tif\n2,x_A01_s1_w1.tif\n3,x_C04_s0_w1.tif",
    ],
)
def test_wells_can_come_from_the_table_of_images(cells, images):
    text = "ImageNumber,ObjectNumber,AreaShape_Area\n1,1,5\n2,1,6\n3,7,8"
    assert cells(text, images)[1:] == [["A01", 0, 1, 5], ["A01", 1, 1, 6], ["C04", 0, 7, 8]]


def test_several_kinds_of_object_under_two_header_rows(cells):
    assert cells(
        "Image,Image,Cells,Cells,Nuclei,Nuclei\n"
        "ImageNumber,Metadata_Well,ObjectNumber,AreaShape_Area,ObjectNumber,AreaShape_Area\n"
        "1,A01,2,90,2,30"
    ) == [
        ["well", "field", "cell", "Cells_AreaShape_Area", "Nuclei_AreaShape_Area"],
        ["A01", 0, 2, 90, 30],
    ]


def test_plates_are_never_pooled(cells):
    text = "ImageNumber,ObjectNumber,Metadata_Plate,Metadata_Well,AreaShape_Area\n"
    text += "1,1,one,A01,5\n2,1,two,A01,6"
    with pytest.raises(InputError, match=r"differ in plate \(one, two\)"):
        cells(text)
    assert cells(text, select={"plate": "two"})[1:] == [["A01", 0, 1, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well,field,area\nA1,0,1", "needs no import"),
        ("ImageNumber,Count_Cells\n1,5", "no column ObjectNumber"),
        ("ImageNumber,ObjectNumber,Location_Center_X\n1,1,5", "no measurements"),
        ("ImageNumber,ObjectNumber,AreaShape_Area\n1,1,5", "which well"),
        ("ImageNumber,ObjectNumber,Metadata_Well,Math_X\n1,1,nan,5", "which well"),
        ("ImageNumber,ObjectNumber,FileName_GFP,Math_X\n1,1,x_s1_GFP.tif,5", "s1 could be a well"),
        ("ImageNumber,ObjectNumber,Math_X\n", "lists no objects"),
        ("ImageNumber,ObjectNumber,Metadata_Well,Math_X\n1,1,A1,5\n2,1,,5", "line 3, has no well"),
        ("ImageNumber,ObjectNumber,Metadata_Well,Math_X\n1,1,A1,5\n1,1,A1,5", "line 3, .*repeats"),
    ],
)
def test_a_doubtful_table_is_refused(cells, text, message):
    with pytest.raises(InputError, match=message):
        cells(text)


def test_an_imported_plan_runs_on_the_demo_rig(cells, tmp_path):
    rows = [
        f"{image},{cell},{well},{area + cell}"
        for image, (well, area) in enumerate([("left", 10), ("left", 12), ("right", 90)], 1)
        for cell in range(1, 4)
    ]
    cells("\n".join(["ImageNumber,ObjectNumber,Metadata_Well,AreaShape_Area", *rows]))
    plan = Plan.load(tmp_path / "out" / "plan.yaml")
    session = Session(plan, out=tmp_path / "run", strategy="scan")
    session.run()
    assert session.calls[["well", "cells"]].to_numpy().tolist() == [["left", 6], ["right", 3]]


@pytest.mark.parametrize(
    ("text", "images"),
    [
        (
            "ImageNumber,ObjectNumber,Metadata_Site,Metadata_Well,FileName_GFP,Math_X\n"
            "1,1,nan,nan,x_B02_s1_w1.tif,5\n2,1,nan,nan,x_B03_s2_w1.tif,6",
            None,
        ),
        (
            "ImageNumber,ObjectNumber,Metadata_Site,Metadata_Well,FileName_GFP,Math_X\n"
            "1,1,1.0,B02,x_B02_s1_w1.tif,5\n2,1,None,None,x_B03_s2_w1.tif,6",
            None,
        ),
        (
            "ImageNumber,ObjectNumber,Metadata_Well,Math_X\n1,1,nan,5\n2,1,nan,6",
            "ImageNumber,Metadata_Well,Metadata_Row,Metadata_Column,Metadata_Site\n"
            "1,nan,B,2,1\n2,nan,B,3,2",
        ),
        (
            "ImageNumber,ObjectNumber,Metadata_Site,Metadata_Site,Metadata_Well,Metadata_Well,"
            "Math_X\n1,1,1,1,B02,B02,5\n2,1,2,2,B03,B03,6",
            None,
        ),
    ],
)
def test_metadata_that_is_missing_or_repeated(cells, text, images):
    assert cells(text, images)[1:] == [["B02", 1, 1, 5], ["B03", 2, 1, 6]]


def test_small_letters_are_the_last_rows_of_1536_wells(cells):
    rows = [f"{i},1,{well},5" for i, well in enumerate(["A01", "Z48", "a01", "b01"], 1)]
    table = cells("\n".join(["ImageNumber,ObjectNumber,Metadata_Well,Math_X", *rows]))
    assert [row[0] for row in table[1:]] == ["A01", "Z48", "AA01", "AB01"]


def test_a_folder_for_each_site(tmp_path):
    for area, (well, site) in enumerate([("B02", 1), ("B02", 2), ("B02", 3), ("B03", 1)]):
        folder = tmp_path / "analysis" / f"{well}-{site}"
        folder.mkdir(parents=True)
        (folder / f"{well}_s{site}--outlines.png").touch()
        (folder / "Image.csv").write_text(
            f"ImageNumber,Metadata_Well,Metadata_Site\n1,{well},{site}"
        )
        for name in ("Cells.csv", "Nuclei.csv"):
            rows = "" if site == 2 else f"1,1,{area}"
            (folder / name).write_text(f"ImageNumber,ObjectNumber,AreaShape_Area\n{rows}")
    with pytest.raises(InputError, match=r"\(Cells, Nuclei\).* --select object=Cells"):
        import_data(tmp_path / "analysis", tmp_path / "out")

    plan = import_data(tmp_path / "analysis", tmp_path / "out", select={"object": "cells"}).plan
    table = read_cell_table(plan.specimen.cells)[["well", "field", "AreaShape_Area"]]
    assert table.to_numpy().tolist() == [["B02", 1, 0], ["B02", 3, 2], ["B03", 1, 3]]
