"""Where a job's tables, notes and report go, whether or not the user asked for an output folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from epicast.io.outputs import atomic_folder, write_table
from epicast.io.text import StrPath
from epicast.reporting.notes import collect_notes
from epicast.reporting.report import Report


def write_tables(folder: Path | None, **tables: pd.DataFrame | None) -> None:
    for name, table in tables.items():
        if folder and table is not None:
            write_table(table, folder / f"{name}.tsv")


@dataclass(frozen=True)
class Results:
    """Without a `folder`, nothing is written or drawn."""

    folder: Path | None
    notes: list[str]
    wants_report: bool

    def write_tables(self, **tables: pd.DataFrame | None) -> None:
        write_tables(self.folder, **tables)

    def write_report(self, draw: Callable[[], Report]) -> None:
        if self.folder and self.wants_report:
            draw().write(self.folder)


@contextmanager
def job_results(output: StrPath | None, report: bool = False, inputs: Iterable[object] = ()) -> Iterator[Results]:
    """Gather a job's notes, and publish its files in `output` if the block ends without an error."""
    with collect_notes() as notes, atomic_folder(output, inputs) if output else nullcontext() as folder:
        yield Results(folder, notes, report)
