"""What a survey hands on to the close run."""

from pydantic import BaseModel, ConfigDict, Field


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Target(_Value):
    """A cell of the survey, or a place that a person marked, and the close field that holds it.

    Its position is where the stage must be for the close objective to show it in the centre.
    """

    well: str
    field: int
    survey_field: int
    survey_cell: int | None
    x_um: float
    y_um: float
    call: str | None = None
    confidence: float | None = None


class WellCount(_Value):
    """All that the survey saw of a well, whether it was chosen or not.

    Attributes
    ----------
    cells
        The cells in each of its fields in which they could be counted.
    shares
        Each class's share of the cells that have a call.
    intervals
        The 95% interval of each class's true share, which allows for wrong calls.
    within_gate
        The cells that lay within `cells_where`, if the plan has that.
    """

    cells: tuple[int, ...]
    with_signal: int
    shares: dict[str, float]
    light_ms: float
    intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    within_gate: int | None = None


class WellShare(_Value):
    """The wanted class's share of a well's cells that have a call, without the bias of stopping.

    `least` leaves out the cells that may be of an unnamed pattern, and `most` counts them.
    """

    cells: int
    share: float
    least: float
    most: float


class ClassShares(_Value):
    """What the conditions' shares of the wanted class rest on.

    Attributes
    ----------
    sensitivity, false_rate
        How often its own cells, and the others, are called as it, each with the number of cells
        on which that rests.
    """

    wells: dict[str, WellShare]
    sensitivity: tuple[float, float]
    false_rate: tuple[float, float]


class Surveyed(_Value):
    """The survey on which a close run rests.

    Attributes
    ----------
    offset_um
        What was added to the survey's positions, for the close objective.
    takes_all
        Whether every target is to be imaged, and not only as many as the goal needs.
    before_s
        The time that had passed when the close run's clock showed 0. Only a time course starts
        that clock anew, and any other run goes on with the survey's.
    unfilmed
        For each well, the targets that a time course had no room for.
    bystanders_um
        Where only the targets count: for each well, the places of the survey's other cells in and
        about the close fields.
    shares
        After a survey for a class whose targets are checked.
    examples
        The cells of controls, or with labels, that teach the close run its classes. Only
        labelled ones can be targets too.
    least_cells
        The targets that each well is owed, whatever the goal needs.
    """

    objective: str | None
    seconds: float
    images: int
    field_mm2: float
    field_light_ms: float
    offset_um: tuple[float, float]
    takes_all: bool
    targets: tuple[Target, ...]
    counts: dict[str, WellCount]
    notes: tuple[str, ...]
    before_s: float = 0.0
    unfilmed: dict[str, int] = Field(default_factory=dict)
    bystanders_um: dict[str, tuple[tuple[float, float], ...]] | None = None
    shares: ClassShares | None = None
    examples: tuple[Target, ...] = ()
    least_cells: int = 0

    def owed_fields(self) -> dict[str, int]:
        """For each well, how many of its first fields hold `least_cells` targets."""
        fields: dict[str, list[int]] = {}
        for target in self.targets:
            fields.setdefault(target.well, []).append(target.field)
        return {well: len({*its[: self.least_cells]}) for well, its in fields.items()}
