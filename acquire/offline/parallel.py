"""Runs independent jobs on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from joblib import Parallel, delayed

from ...models.threads import one_thread
from ..errors import InputError

T = TypeVar("T")


class Workers(Protocol):
    """Gives the jobs' results, in the jobs' order."""

    def __call__(self, jobs: Sequence[Callable[[], T]]) -> list[T]: ...


def _alone(job: Callable[[], T]) -> T:
    # With one thread, the last digits are the same on every worker.
    with one_thread:
        return job()


def _locally(count: int, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    return list(Parallel(count if len(jobs) > 1 else 1)(delayed(_alone)(job) for job in jobs))


@contextmanager
def workers(scheduler: str | None = None, jobs: int | None = None) -> Iterator[Workers]:
    """`jobs` local processes, one a core by default, or the cluster of a `scheduler`."""
    if scheduler is None:
        yield partial(_locally, jobs or -1)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A scheduler needs Dask. In nextfield's folder, run: pip install '.[cluster]'"
        ) from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Give an address such as tcp://host:8786."
        ) from error
    with client:

        def on_cluster(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
            return [future.result() for future in client.map(_alone, list(jobs), pure=False)]

        yield on_cluster
