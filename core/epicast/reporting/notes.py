"""Notes about the input (rows skipped, regions without a value), which the library logs as warnings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.notes.append(record.getMessage())


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """A list that gathers the notes logged inside the block, for a report."""
    collector, logger = _Collector(), logging.getLogger("epicast")
    logger.addHandler(collector)
    try:
        yield collector.notes
    finally:
        logger.removeHandler(collector)


@contextmanager
def without_notes() -> Iterator[None]:
    logger = logging.getLogger("epicast")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
