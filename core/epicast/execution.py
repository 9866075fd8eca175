"""Where independent tasks run (threads, processes or a Dask cluster), and their progress bars."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy  # noqa: F401  (threadpoolctl limits only the libraries that are loaded already)
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from epicast.errors import EpicastError
from epicast.reporting.notes import collect_notes

Task = TypeVar("Task")
Result = TypeVar("Result")
log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.5
_FOR_WORKERS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Otherwise glibc hands each block's arrays back to the system, and a tenth of the time goes to getting them again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


@dataclass(frozen=True)
class _Settings:
    threads: int | None = None
    scheduler: str | None = None
    progress: bool = False


_settings: ContextVar[_Settings] = ContextVar("settings")


@contextmanager
def running(threads: int | None = None, scheduler: str | None = None, progress: bool = False) -> Iterator[None]:
    """Set how the epicast calls inside the block run.

    Parameters
    ----------
    threads
        Cores to use. The default is all that this process may use.
    scheduler
        Address of a Dask scheduler whose workers see the same files. It runs the tasks of batch jobs.
    progress
        Show progress bars, where standard error is a terminal.
    """
    token = _settings.set(_Settings(threads, scheduler, progress))
    try:
        with threadpool_limits(threads):
            yield
    finally:
        _settings.reset(token)


def thread_count() -> int:
    """Cores that the current task may use."""
    import loky

    return _settings.get(_Settings()).threads or int(loky.cpu_count())


def progress_bar(label: str, total: int | None, **options: Any) -> tqdm:
    shown = _settings.get(_Settings()).progress and sys.stderr.isatty()
    return tqdm(desc=label, total=total, disable=not shown, leave=False, **options)


def map_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], label: str, processes: bool = False
) -> Iterator[Result]:
    """`function` of each task, in order, with few results held at a time.

    Tasks run in threads. With `processes`, for work that holds the interpreter lock or is worth sending to
    a cluster, they run in other processes or on the Dask scheduler, and must be picklable.
    """
    scheduler = _settings.get(_Settings()).scheduler if processes else None
    workers = min(thread_count(), len(tasks))
    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar(label, len(tasks)))
        if workers <= 1 and not scheduler:
            results: Iterator[Result] = map(function, tasks)
        else:
            executor = stack.enter_context(_executor(workers, processes, scheduler))
            ahead = len(tasks) if scheduler else 2 * workers
            results = _in_order(executor, function, tasks, ahead, processes)
        for result in results:
            bar.update()
            yield result


@contextmanager
def _executor(workers: int, processes: bool, scheduler: str | None) -> Iterator[Executor]:
    if scheduler:
        try:
            from distributed import Client
        except ImportError:
            raise EpicastError("A scheduler needs Dask: pip install distributed") from None
        try:
            client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise EpicastError(f"Cannot reach the Dask scheduler at {scheduler}: {error}") from None
        with client:
            yield client.get_executor(pure=False)
    elif processes:
        import loky
        from loky.process_executor import TerminatedWorkerError

        pool = loky.ProcessPoolExecutor(
            workers, initializer=_end_with_parent, initargs=(os.getpid(),), env=_FOR_WORKERS
        )
        try:
            with pool:
                yield pool
        except TerminatedWorkerError:
            raise EpicastError(
                "A worker process was killed, most likely for lack of memory. Use fewer threads, or more memory."
            ) from None
    else:
        with threadpool_limits(1), ThreadPoolExecutor(workers) as threads:
            yield threads


def _end_with_parent(parent: int) -> None:
    """A job that is killed outright cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_order(
    executor: Executor, function: Callable[[Task], Result], tasks: Sequence[Task], ahead: int, remote: bool
) -> Iterator[Result]:
    pending: deque[Future[tuple[Result, list[str]]]] = deque()
    waiting = deque(tasks)
    try:
        while waiting or pending:
            while waiting and len(pending) < ahead:
                pending.append(executor.submit(_run_on_one_core, function, waiting.popleft(), remote))
            result, notes = pending.popleft().result()
            for note in notes:
                log.warning("%s", note)
            yield result
    finally:
        for future in pending:
            future.cancel()


def _run_on_one_core(function: Callable[[Task], Result], task: Task, remote: bool) -> tuple[Result, list[str]]:
    """Run a task, and bring back the notes that would otherwise stay in another process."""
    _settings.set(_Settings(threads=1))
    if not remote:
        return function(task), []
    with collect_notes() as notes:
        return function(task), notes
