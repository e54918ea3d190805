"""The settings of the synthetic plate: a plan's ``specimen: {synthetic: ...}``."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

Pattern = Literal[
    "nucleus",
    "nucleoli",
    "cytoplasm",
    "membrane",
    "er",
    "golgi",
    "mitochondria",
    "vesicles",
    "microtubules",
    "lysosomes",
]
PATTERNS: tuple[Pattern, ...] = get_args(Pattern)

CurveShape = Literal["full", "shallow", "partial", "flat", "bell", "toxic"]
Share = Annotated[float, Field(ge=0, le=1)]
# A number of wells or, below 1, a share of the wells that are not controls.
Wells = Annotated[float, Field(ge=0)]
Span = tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]]
Side = Annotated[int, Field(ge=64, le=4096)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ScreenSpec(_Settings):
    """A screen. Its wells are `negative`, `strong`, `weak` or `toxic`; controls are `negative`."""

    resting: Pattern = "cytoplasm"
    responding: Pattern = "nucleus"
    controls: int = Field(default=8, ge=0)
    strong: Wells = 3
    weak: Wells = 2
    toxic: Wells = 0
    # The share of the cells that respond in each kind of well.
    negative_share: Share = 0.02
    weak_share: Share = 0.35
    strong_share: Share = 0.9
    # How far the resting cells have moved towards responding at the plate's far side in x.
    drift: Share = 0


class SwitchSpec(_Settings):
    """The change of class along each of the plan's `series`, of wells or on a line."""

    before: Pattern = "cytoplasm"
    after: Pattern = "nucleus"
    # Both are shares of the way. Without `at`, the seed places each series' switch.
    at: Share | None = None
    width: Share = 0


class DoseSpec(_Settings):
    """Dose series, along which the protein moves. The series get the `curves` in turn."""

    resting: Pattern = "cytoplasm"
    responding: Pattern = "nucleus"
    curves: tuple[CurveShape, ...] = Field(
        default=("full", "shallow", "partial", "flat"), min_length=1
    )


class ResponseSpec(_Settings):
    """How the protein moves in a time course. Times count from the stimulus, or from the start.

    Each is a range, from which each condition, or else each well, draws its own. One that is not
    given suits the course's duration.
    """

    resting: Pattern = "cytoplasm"
    responding: Pattern = "nucleus"
    # When the response is half risen, how long it takes from a tenth to nine tenths, and the time
    # in which it then falls back by a factor of e.
    delay_s: Span | None = None
    rise_s: Span | None = None
    decay_s: Span | None = None
    # The shares of the wells that do not respond, and of the others whose response lasts.
    flat: Share = 0.2
    lasting: Share = 0.4


class SingleCellsSpec(_Settings):
    """What each cell does in a time course. A plan that follows single cells has these defaults."""

    # How far a cell wanders between two even visits, on average, and how far the whole field
    # drifts. Both are in widths of a nucleus.
    step: float = Field(default=0.1, ge=0, le=5)
    drift: float = Field(default=0, ge=0, le=5)
    # The shares of the cells that divide during the course, and that let go and are lost.
    dividing: Share = 0.1
    lost: Share = 0
    # The share of the cells that respond, in a well that does. A lower dose reaches fewer.
    responding: Share = 0.7
    # The brief events in each field, on average. A cell shows the responding pattern for
    # `warning_s`, and then the pattern `event` for `event_s`.
    events: float = Field(default=0, ge=0, le=1000)
    event: Pattern = "vesicles"
    warning_s: float = Field(default=10, gt=0)
    event_s: float = Field(default=1, gt=0)


class SyntheticSpec(_Settings):
    """What the synthetic plate holds. `docs/specimens.md` describes each setting."""

    seed: int = Field(default=0, ge=0)
    # By default every pattern, but `lysosomes` only if the plan has a reference channel:
    # nothing else tells them from `vesicles`.
    classes: tuple[Pattern, ...] | None = Field(default=None, min_length=1)
    weights: dict[Pattern, Annotated[float, Field(gt=0)]] = {}
    controls_per_class: int = Field(default=2, ge=0)
    shape: tuple[Side, Side] = (256, 256)
    cells_per_field: float = Field(default=4, gt=0, le=2000)
    empty_fields: Share = 0.08
    # Scales how much cells and wells of one class differ; 0 gives textbook cells.
    variation: float = Field(default=1, ge=0, le=2)
    mixed: Wells = 0
    dual: Wells = 0
    blank: Wells = 0
    empty: Wells = 0
    per_cell: bool = False
    # The share of the cells that make the protein. The others glow faintly, and never respond.
    transfected: Share = 1
    screen: ScreenSpec | None = None
    switch: SwitchSpec | None = None
    dose: DoseSpec | None = None
    # The wells of each condition, where the plan has `conditions` without a file.
    replicates: int = Field(default=4, ge=1, le=100)
    # The factor between the brightest well and the dimmest.
    brightness_range: float | None = Field(default=None, ge=1, le=10_000)
    # How far the cells lie above or below the focus, at most, and how tall they are.
    height_um: float = Field(default=0, ge=0, le=50)
    depth_um: float = Field(default=0, ge=0, le=20)
    response: ResponseSpec | None = None
    single_cells: SingleCellsSpec | None = None
    # The share of its brightness that the pattern loses at each visit of a time course.
    bleaching: float = Field(default=0, ge=0, lt=1)
    # What a channel with `role: cells` shows.
    cell_stain: Literal["whole", "membrane"] = "whole"

    @model_validator(mode="after")
    def _is_one_experiment(self) -> Self:
        if (
            sum(
                [
                    self.per_cell,
                    self.screen is not None,
                    self.switch is not None,
                    self.dose is not None,
                ]
            )
            > 1
        ):
            raise ValueError("choose one of `per_cell`, `screen`, `switch` and `dose`")
        if self.classes and len(set(self.classes)) < len(self.classes):
            raise ValueError("`classes` names a pattern twice")
        if (self.mixed or self.dual) and self.classes and len(self.classes) < 2:
            raise ValueError("`mixed` and `dual` wells need at least two `classes`")
        return self
