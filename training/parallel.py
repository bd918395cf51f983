"""Runs work on this computer's cores or on a Dask cluster, with a progress bar on stderr."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

from edge_agent.errors import InputError, missing_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_LOG_INTERVAL_SECONDS = 10


@contextmanager
def workers(jobs: int, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, `run_all` uses so many processes, or the cluster at `scheduler`."""
    if scheduler is None:
        # Arrays go through pipes: joblib would otherwise leave copies in a temporary folder.
        with joblib.parallel_config("loky", n_jobs=jobs, max_nbytes=None, inner_max_num_threads=1):
            yield
        return
    with _connect(scheduler), joblib.parallel_config("dask", n_jobs=-1):
        yield


def run_all(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
    """The results in order, as they come."""
    if not items:
        return
    seconds = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    backend, _ = joblib.parallel.get_active_backend()
    with tqdm(total=len(items), desc=title, unit="", mininterval=seconds) as bar:
        for result in joblib.Parallel(
            return_as="generator" if backend.supports_return_generator else "list"
        )(joblib.delayed(work)(item) for item in items):
            bar.update()
            yield result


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
