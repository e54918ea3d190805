"""The limit of one thread for linear algebra, which holds for the whole process."""

import sys
import threading
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from nextfield.models import threads
from nextfield.models.threads import one_thread, quick_turns


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    if not blas_threads():
        pytest.skip("this BLAS has no threads that can be set")
    with threadpool_limits(3, user_api="blas"):
        yield


def test_the_callers_threads_come_back_after_nested_blocks_and_an_error():
    with pytest.raises(ZeroDivisionError), one_thread:
        with one_thread:
            assert blas_threads() == {1}
        assert blas_threads() == {1}
        raise ZeroDivisionError

    assert blas_threads() == {3}


def test_the_limit_holds_until_the_last_thread_has_left():
    has_entered = threading.Event()
    may_leave = threading.Event()

    @one_thread
    def enter_first_and_leave_first():
        has_entered.set()
        may_leave.wait()

    other = threading.Thread(target=enter_first_and_leave_first)
    other.start()
    has_entered.wait()
    with one_thread:
        may_leave.set()
        other.join()
        assert blas_threads() == {1}

    assert blas_threads() == {3}


def test_the_libraries_are_not_searched_for_at_every_entry(monkeypatch):
    with one_thread:
        pass
    monkeypatch.setattr(threads, "ThreadpoolController", lambda: pytest.fail("searched again"))

    with one_thread:
        assert blas_threads() == {1}


def test_turns_stay_quick_until_the_last_user_has_left_whoever_came_first():
    usual_s = sys.getswitchinterval()
    window, run = ExitStack(), ExitStack()
    window.enter_context(quick_turns)
    run.enter_context(quick_turns)
    window.close()
    assert sys.getswitchinterval() < usual_s
    run.close()
    assert sys.getswitchinterval() == usual_s
