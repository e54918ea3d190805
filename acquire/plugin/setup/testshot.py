"""The findings of the latest test shot, as the form shows them."""

from qtpy.QtWidgets import QWidget

from ...session import TestShot
from ..widgets import Notice, Text, column


class ShotFindings(QWidget):
    """Puts what needs mending above what is well. It takes no room until there is a test shot."""

    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.trouble, self.rest = Text(bold=True), Notice(), Text()
        self.setLayout(column(self.verdict, self.trouble, self.rest))
        self.hide()

    def tell(self, shot: TestShot) -> None:
        """Show this test shot's findings in place of the last one's."""
        self.verdict.setText(shot.verdict)
        trouble = [one for one in shot.findings if one.outcome != "ok"]
        self.trouble.say("\n".join(f"{x.subject} ({x.outcome}): {x.message}" for x in trouble))
        well = [f"{one.subject}: {one.message}" for one in shot.findings if one.outcome == "ok"]
        lines = [*well, shot.proposal, shot.heading, f"Saved in {shot.folder}"]
        self.rest.setText("\n".join(filter(None, lines)))
        self.show()
