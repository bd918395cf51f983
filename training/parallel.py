"""Runs work on this computer's cores or on a Dask cluster, with a progress bar on stderr."""

import operator
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from edge_agent.errors import InputError, missing_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_LOG_INTERVAL_SECONDS = 10
_WORTH_WORKERS_SECONDS = 8.0
"""Each new process spends about a third of this on its imports."""

_cluster: ContextVar[Any] = ContextVar("cluster", default=None)
_jobs: ContextVar[int] = ContextVar("jobs", default=1)


@contextmanager
def workers(jobs: int, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, `run_all` uses so many processes, or the cluster at `scheduler`.

    With `jobs` of -1 it uses one for each core, but none for work that is over in a moment.
    """
    with ExitStack() as stack:
        if scheduler is None:
            stack.callback(_jobs.reset, _jobs.set(jobs))
        else:
            stack.callback(_cluster.reset, _cluster.set(stack.enter_context(_connect(scheduler))))
        yield


def run_all(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
    """The results in order, as they come."""
    if not items:
        return
    if client := _cluster.get():
        results = _on_cluster(client, work, items)
    else:
        results = _on_cores(work, items)
    seconds = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    with tqdm(total=len(items), desc=title, unit="", mininterval=seconds) as bar:
        for result in results:
            bar.update()
            yield result


def _on_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    waiting, spent = deque(items), 0.0
    # One thread, as in a worker, so that the sums come out the same.
    with threadpool_limits(1):
        while waiting and _jobs.get() == -1:
            start = time.process_time()
            result = work(waiting.popleft())
            spent += time.process_time() - start
            yield result
            left = spent * len(waiting) / (len(items) - len(waiting))
            # The first item also pays for imports, so a short sample would mislead.
            if left > _WORTH_WORKERS_SECONDS and spent >= _WORTH_WORKERS_SECONDS / 8:
                break
    if waiting:
        # For this call alone, or scikit-learn would send its own small jobs to processes too.
        # Arrays go through pipes: joblib would otherwise leave copies in a temporary folder.
        with joblib.parallel_config("loky", max_nbytes=None, inner_max_num_threads=1):
            pool = joblib.Parallel(_jobs.get(), return_as="generator")
        yield from pool(map(joblib.delayed(work), waiting))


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
