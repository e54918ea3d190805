"""Work that is timed to end with a move."""

from types import SimpleNamespace

from nextfield.acquire.microscope import errands as module
from nextfield.acquire.microscope.errands import Errand, Errands


def test_errands_are_timed_by_the_quickest_move_of_that_length(monkeypatch):
    clock = SimpleNamespace(ticks=0, perf_counter=lambda: clock.ticks / 8)
    monkeypatch.setattr(module, "time", clock)
    errands = Errands()

    def move(length_um, ticks):
        done = {}
        clock.ticks = 0
        due = [
            Errand(0.25, lambda: done.update(needed=clock.ticks)),
            Errand(0.5, lambda: done.update(optional=clock.ticks), is_optional=True),
        ]
        with errands.on_a_move(length_um, due) as on_the_way:
            while clock.ticks < ticks:
                on_the_way()
                clock.ticks += 1
        return done

    assert move(9000, 8) == {"needed": 0}
    assert move(9100, 16) == move(9000, 8) == {"optional": 4, "needed": 6}
    assert move(800, 1) == move(800, 1) == {"needed": 0}
