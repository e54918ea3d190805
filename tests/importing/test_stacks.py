"""Files that hold several planes or channels."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from nextfield.acquire.errors import InputError
from nextfield.acquire.importing import import_data
from support.importing import picture, seen

ROLES = {"1": "nuclei", "2": "pattern"}
GREY = {"photometric": "minisblack"}


def stack(*shape):
    """Planes that hold 1, 2, 3 and so on, in the file's order."""
    return np.array([picture(n + 1) for n in range(np.prod(shape))]).reshape(*shape, 16, 24)


@pytest.mark.parametrize("pattern", [None, "*_{well}_s{field}"])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "ZCYX", "unit": "um"}},
        {"imagej": True, "metadata": {"axes": "ZCYX", "unit": "um"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "ZCYX", "PhysicalSizeX": 0.2}},
        {"metadata": {"axes": "ZCYX"}, "resolution": (5e4, 5e4), "resolutionunit": "CENTIMETER"},
    ],
)
def test_a_stack_that_names_its_axes_is_split(source, out, options, pattern):
    tifffile.imwrite(source / "x_B02_s1.tif", stack(3, 2), **{"resolution": (5, 5), **options})
    plan = import_data(source, out, roles=ROLES, pattern=pattern).plan
    assert seen(out) == {("B02", 1, "1"): [1, 3, 5], ("B02", 1, "2"): [2, 4, 6]}
    assert plan.specimen.pixel_size_um == 0.2


def test_imagejs_labels_name_the_channels(source, out):
    metadata = {"axes": "CYX", "Labels": ["GFP", "Hoechst"]}
    tifffile.imwrite(source / "B02.tif", stack(2), imagej=True, metadata=metadata)
    plan = import_data(source, out).plan
    assert [(c.name, c.role) for c in plan.channels] == [("1", "pattern"), ("2", "nuclei")]


def test_each_channel_may_be_a_stack_of_its_own(source, out):
    for start, name in ((0, "DAPI"), (10, "GFP")):
        options = {"imagej": True, "metadata": {"axes": "ZYX"}}
        tifffile.imwrite(source / f"B02_s1_{name}.tif", start + stack(3), **options)
    import_data(source, out)
    assert seen(out) == {("B02", 1, "DAPI"): [1, 2, 3], ("B02", 1, "GFP"): [11, 12, 13]}


def plain(path):
    tifffile.imwrite(path, stack(3), **GREY)


def appended(path):
    for plane in stack(3):
        tifffile.imwrite(path, plane, append=True)


def compressed(path):
    first, *rest = map(Image.fromarray, stack(3))
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


def imagej_slices(path):
    description = "ImageJ=1.54f\nimages=3\nslices=3\nloop=false\n"
    tifffile.imwrite(path, stack(3), description=description, metadata=None, **GREY)


@pytest.mark.parametrize("write", [plain, appended, compressed, imagej_slices])
def test_the_planes_of_a_plain_stack_are_never_guessed(source, tmp_path, write):
    write(source / "B02.tif")
    with pytest.raises(InputError, match=r"holds 3 planes, and does not say .* --planes channel"):
        import_data(source, tmp_path / "none")
    for kind, roles, expected in (
        ("channel", ROLES, {("B02", 0, "1"): 1, ("B02", 0, "2"): 2}),
        ("z", None, {("B02", 0, "image"): [1, 2, 3]}),
        ("time", None, {("B02", 0, "image"): 1}),
        ("field", None, {("B02", n, "image"): n + 1 for n in range(3)}),
    ):
        import_data(source, tmp_path / kind, planes=kind, roles=roles)
        assert seen(tmp_path / kind) == expected


def test_the_colours_of_a_picture_are_channels_only_on_request(source, out):
    tifffile.imwrite(source / "B02.tif", np.moveaxis(stack(3), 0, -1), photometric="rgb")
    with pytest.raises(InputError, match="is a colour picture"):
        import_data(source, out)
    import_data(source, out, planes="channel", roles={"3": "nuclei", "2": "pattern"})
    assert seen(out) == {("B02", 0, "2"): 2, ("B02", 0, "3"): 3}


@pytest.mark.parametrize("pattern", [None, "run_{well}_{field}"])
@pytest.mark.parametrize("title", ["Image0", "Scene 1", "P1", "my experiment"])
def test_the_file_names_place_ome_stacks_that_do_not_place_themselves(source, out, pattern, title):
    metadata = {"axes": "CYX", "Name": title, "Channel": {"Name": ["DAPI", "FITC"]}}
    names = ["A1_0000", "A1_0001", "B1_0000"]
    for number, name in enumerate(names):
        tifffile.imwrite(source / f"run_{name}.ome.tiff", stack(2) + 2 * number, metadata=metadata)
    import_data(source, out, pattern=pattern)
    shown = {key[:2]: value for key, value in seen(out).items() if key[2] == "FITC"}
    assert shown == {("A01", 0): 2, ("A01", 1): 4, ("B01", 0): 6}


@pytest.mark.parametrize(
    ("file", "names", "places"),
    [
        ("x_B02", ["Scene 1", "Scene 2"], [("B02", 0), ("B02", 1)]),
        ("x_B02", ["s1", "s2"], [("B02", 0), ("B02", 1)]),
        ("x_B02", ["C3", "C4"], [("C03", 0), ("C04", 0)]),
        ("run", ["p0", "p1"], [("Pos0", 0), ("Pos1", 0)]),
        ("run", ["ctrl", "drug"], [("ctrl", 0), ("drug", 0)]),
    ],
)
def test_several_images_in_one_ome_tiff(source, out, file, names, places):
    with tifffile.TiffWriter(source / f"{file}.ome.tif") as writer:
        for value, name in enumerate(names):
            writer.write(picture(value), metadata={"Name": name})
    import_data(source, out)
    assert seen(out) == {(*place, "image"): value for value, place in enumerate(places)}


# ndstorage leaves the file that it wrote open for reading.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize(("axes", "prefix"), [({}, ""), ({"channel": "Dual"}, "Dual-")])
def test_two_cameras_are_two_channels(source, out, tmp_path, axes, prefix):
    from ndstorage import NDTiffDataset

    dataset = NDTiffDataset(str(source), summary_metadata={}, writable=True, name="run")
    for value, camera in enumerate(["Left", "Right"], 1):
        dataset.put_image({"position": "B2", "camera": camera, **axes}, picture(value), {})
    dataset.finish()
    dataset.close()
    import_data(source, out, roles={f"{prefix}Left": "pattern", f"{prefix}Right": "nuclei"})
    assert seen(out) == {("B02", 0, f"{prefix}Left"): 1, ("B02", 0, f"{prefix}Right"): 2}
    import_data(source, tmp_path / "one", select={"camera": "Right"})
    assert list(seen(tmp_path / "one").values()) == [2]


def test_z_is_chosen_by_name_among_files_of_several_channels(source, out):
    for z in (1, 2, 3):
        tifffile.imwrite(source / f"B02_z{z}.ome.tif", stack(2) + 10 * z, metadata={"axes": "CYX"})
    import_data(source, out, roles=ROLES, select={"z": "3"})
    assert seen(out) == {("B02", 0, "1"): 31, ("B02", 0, "2"): 32}
