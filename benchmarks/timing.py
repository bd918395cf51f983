"""Timing and tables for the benchmarks."""

import gc
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from threadpoolctl import threadpool_limits


def best_cpu_seconds(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 15, repeats: int = 3
) -> dict[str, float]:
    """Each contender's least CPU time for one call, on one thread.

    They take turns, so that a busy spell slows all of them, and each runs a few times in a turn,
    so that none is timed only with its rival's data in the cache.
    """
    best = dict.fromkeys(contenders, float("inf"))
    gc.collect()
    with threadpool_limits(1):
        for _ in range(rounds):
            for name, run in contenders.items():
                for _ in range(repeats):
                    start = time.process_time()
                    run()
                    best[name] = min(best[name], time.process_time() - start)
    return best


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is ready."""
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
