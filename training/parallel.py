"""Runs work on this computer's cores or on a Dask cluster, with a progress bar on stderr."""

import operator
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

from edge_agent.errors import InputError, missing_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_LOG_INTERVAL_SECONDS = 10

_cluster: ContextVar[Any] = ContextVar("cluster", default=None)


@contextmanager
def workers(jobs: int, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, `run_all` uses so many processes, or the cluster at `scheduler`."""
    if scheduler is None:
        # Arrays go through pipes: joblib would otherwise leave copies in a temporary folder.
        with joblib.parallel_config("loky", n_jobs=jobs, max_nbytes=None, inner_max_num_threads=1):
            yield
        return
    with _connect(scheduler) as client:
        token = _cluster.set(client)
        try:
            yield
        finally:
            _cluster.reset(token)


def run_all(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
    """The results in order, as they come."""
    if not items:
        return
    if client := _cluster.get():
        results = _on_cluster(client, work, items)
    else:
        results = joblib.Parallel(return_as="generator")(map(joblib.delayed(work), items))
    seconds = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    with tqdm(total=len(items), desc=title, unit="", mininterval=seconds) as bar:
        for result in results:
            bar.update()
            yield result


def _on_cluster(
    client: Any, work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """joblib's Dask backend holds all results back to the end, and ignores a lone worker."""
    shared, *sent = client.scatter([work, *items], hash=False)
    futures = deque(client.map(operator.call, [shared] * len(sent), sent, pure=False))
    while futures:
        yield futures.popleft().result()


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError(f"--scheduler: {missing_extra('Dask', 'cluster')}") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"the Dask scheduler at {scheduler} has no workers") from error
    return client
