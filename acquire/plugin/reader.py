"""Lets napari open a session's folder or its log, and a campaign's folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..campaign import folder_to_show, is_campaign

Paths = str | Path | Sequence[str | Path]


def get_reader(path: Paths) -> Callable[[Paths], list[tuple[Any, ...]]] | None:
    """napari's entry point: a function that reads `path`, if it is a session or a campaign."""
    paths = [path] if isinstance(path, str | Path) else path
    folder = folder_to_show(Path(paths[0])) if len(paths) == 1 else None
    return None if folder is None else lambda _: _read(folder)


def _read(folder: Path) -> list[tuple[Any, ...]]:
    import napari

    if (viewer := napari.current_viewer()) is None:
        return [(None,)] if is_campaign(folder) else _stacks(folder)
    from .launch import dock_of

    dock_of(viewer).open(folder)
    return [(None,)]  # napari's sign for success without layers: the dock adds its own


def _stacks(folder: Path) -> list[tuple[Any, ...]]:
    """For a script without a window: each channel's images in order, read when looked at."""
    import dask.array
    from dask.delayed import delayed

    from ..results import SessionView
    from .fields import layer_settings

    session = SessionView.open(folder)
    layers = []
    optics, channels = session.state.started.optics, session.plan.channels
    wanted = layer_settings(channels, optics.pixel_size_um, assumed=optics.pixel_size_assumed)
    for name, settings in wanted.items():
        taken = [i for i in session.state.progress.images.values() if i.path and i.channel == name]
        if taken:
            first = session.image(taken[0])
            planes = [
                dask.array.from_delayed(
                    delayed(session.image)(delayed(image, traverse=False)), first.shape, first.dtype
                )
                for image in taken
            ]
            if first.ndim == 3 and (stack := session.state.progress.channels[name].z):
                settings = settings | {"scale": (stack.step_um, *settings["scale"])}
            layers.append((dask.array.stack(planes), settings, "image"))
    return layers or [(None,)]
