"""Running independent jobs in this process or in several, with the same results either way."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_WORKERS = 5.0  # seconds of work ahead; starting workers takes about two
_SAMPLE = 0.3  # seconds of work to judge that by


def run_jobs(work: Callable[[Job], Result], jobs: Iterable[Job], count: int, workers: int | None) -> Iterator[Result]:
    """Results in order. Unless `workers` is given, all cores join in once the work proves long enough."""
    pending = iter(jobs)
    if workers in (None, 1):
        # One thread, as in a worker: sums split over threads round differently.
        with threadpool_limits(1):
            spent = 0.0
            for done, job in enumerate(pending, start=1):
                start = time.perf_counter()
                result = work(job)
                spent += (time.perf_counter() - start) * (done > 1)  # the first pays for imports
                yield result
                if workers is None and spent > _SAMPLE and spent / (done - 1) * (count - done) > _WORTH_WORKERS:
                    break
    for first in itertools.islice(pending, 1):
        with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(n_jobs=workers or -1, return_as="generator", max_nbytes=None)
            yield from parallel(joblib.delayed(work)(job) for job in itertools.chain([first], pending))
