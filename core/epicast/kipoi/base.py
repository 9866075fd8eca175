"""What both methods' dataloaders and models share, and the places where Kipoi 0.8.6 needs help."""

import hashlib
import json
import logging
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from kipoi import writers
from kipoi.data import BatchIterator
from kipoi.metadata import GenomicRanges
from kipoi.model import BaseModel
from kipoi.specs import example_kwargs
from kipoi_utils.data_utils import numpy_collate_concat
from kipoi_utils.utils import classproperty

from epicast.errors import EpicastError
from epicast.execution import running
from epicast.io.pipes import is_pipe, rereadable
from epicast.kipoi.ragged import Block, ragged_batches

FURTHER_EXAMPLE_ARGUMENTS = "example/arguments.json"


def _joined_batches(batches: list[dict[str, np.ndarray]]) -> dict[str, Any]:
    """h5py cannot write an array of arrays that happen to be equally long, but it can write a list of them."""
    joined = numpy_collate_concat(batches)
    return joined | {name: list(values) for name, values in joined.items() if values.dtype == object}


def _repair_kipoi() -> None:
    """Kipoi imports a model before it opens any output, which is the moment for these."""
    # Its HDF5 writer uses two names that NumPy 2 dropped.
    writers.np = SimpleNamespace(**vars(np) | {"string_": np.bytes_, "unicode_": np.str_})
    writers.numpy_collate_concat = _joined_batches
    # Its command line silences every logger but its own.
    for handler in logging.getLogger("kipoi").handlers:
        if not isinstance(handler, logging.NullHandler):
            logging.getLogger("epicast").addHandler(handler)


_repair_kipoi()


def path_argument(name: str, value: object) -> str:
    """A dataloader's argument as a path or name. Kipoi passes on whatever the JSON held."""
    if not isinstance(value, str | os.PathLike) or not value:
        raise EpicastError(f"The dataloader's argument '{name}' must be a file's name in quotes, not {value!r}.")
    return str(rereadable(value) if is_pipe(value) else os.fspath(value))


def tracks_argument(value: object) -> dict[str, Path]:
    if not isinstance(value, Mapping | None):
        raise EpicastError(
            f"""The dataloader's argument 'tracks' must give a file for each assay, as in {{"H3K4me3": "my_file"}}, """
            f"not {value!r}."
        )
    return {str(assay): Path(path_argument("tracks", file)).absolute() for assay, file in (value or {}).items()}


def cells_argument(value: object) -> list[str]:
    return [] if value is None else [str(cell) for cell in (value if isinstance(value, list | tuple) else [value])]


def signature(weights: Path, targets: Sequence[str]) -> int:
    """A number that ties a dataloader's features to the one model and targets that they are for."""
    digest = hashlib.sha256(weights.read_bytes() + json.dumps(list(targets)).encode()).digest()
    return int.from_bytes(digest[:7])


def _range_ids(intervals: pd.DataFrame) -> np.ndarray:
    """Each interval's name, or else its row's number."""
    numbers = intervals.index.to_series().astype(str)
    return np.asarray(intervals.get("name", numbers).fillna(numbers), str)


class IntervalLoader(BatchIterator):
    """Batches of features for a user's intervals. They are sized by memory, whatever Kipoi's `batch_size`."""

    _in_threads = True

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for rows, inputs in ragged_batches(self._spans, self._blocks, self._columns, self._features, self._in_threads):
            intervals = self._intervals.iloc[rows]
            ranges = GenomicRanges(
                chr=intervals["chrom"].to_numpy(str),
                start=intervals["start"].to_numpy(),
                end=intervals["end"].to_numpy(),
                id=_range_ids(intervals),
                strand=np.full(len(intervals), "*"),
            )
            inputs |= self._further_inputs(intervals) | {"signature": np.full(len(intervals), self._signature)}
            yield {"inputs": inputs, "metadata": {"ranges": ranges}}

    def __next__(self) -> dict[str, Any]:
        return next(self._running)

    @classproperty
    def example_kwargs(cls) -> dict[str, Any]:
        """An exported model may need more than every entry's example has, such as DNA."""
        further = Path(cls.source_dir or ".", FURTHER_EXAMPLE_ARGUMENTS)
        return example_kwargs(cls.args) | (json.loads(further.read_text()) if further.exists() else {})

    def _weights(self, model_file: str) -> Path:
        return Path(self.source_dir or ".", path_argument("model_file", model_file))

    def _start(self, intervals: pd.DataFrame, bin_size: int, columns: int, features: int, made_for: int) -> None:
        """`intervals` are from `read_regions`."""
        self._intervals = intervals
        first, stop = intervals["start"] // bin_size, -(-intervals["end"] // bin_size)
        self._spans = pd.DataFrame({"chrom": intervals["placed"], "first": first, "stop": stop})
        self._columns, self._features, self._signature = columns, features, made_for
        self._running = iter(self)

    @abstractmethod
    def _blocks(self, chrom: str, first: np.ndarray, stop: np.ndarray) -> Iterator[Block]:
        """The features that cover these spans of bins."""

    @abstractmethod
    def _further_inputs(self, intervals: pd.DataFrame) -> dict[str, np.ndarray]: ...


class IntervalModel(BaseModel):
    """Kipoi makes a model while it is in the entry's folder."""

    def __init__(self, weights: Path, targets: Sequence[str]) -> None:
        self._folder, self._signature = Path.cwd(), signature(weights, targets)

    @property
    def test(self) -> Any:
        return self._test

    @test.setter
    def test(self, test: Any) -> None:
        """`kipoi test` looks for the expected predictions from the user's folder, and not from the entry's."""
        if isinstance(test.expect, str):
            test.expect = str(self._folder / test.expect)
        self._test = test

    def predict_on_batch(self, x: Mapping[str, np.ndarray]) -> np.ndarray:
        """(intervals, targets) float32, with NaN for no value."""
        if (x["signature"] != self._signature).any():
            raise EpicastError(
                "These features were made for other weights or targets. Use this entry's own dataloader, and leave "
                "the arguments that the entry sets as they are."
            )
        # The networks' products are too small for threads to repay their waiting.
        with running(threads=1):
            return self._scores(x)

    @abstractmethod
    def _scores(self, x: Mapping[str, np.ndarray]) -> np.ndarray: ...
