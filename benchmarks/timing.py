"""Timing a job through each interface, and gathering the rows of the table."""

import json
import logging
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
rows: list[dict[str, object]] = []


def record(job: str, seconds: float, memory: float | None, original: float | None, floor: float | None) -> float:
    ratios = {"speed-up": original and original / seconds, "times the floor": floor and seconds / floor}
    rows.append({"job": job, "seconds": seconds, "GB": memory and memory / 1e9} | ratios)
    print(f"{job}: {seconds:.2f} s", file=sys.stderr, flush=True)
    return seconds


def measure(job: str, command: str, original: float | None = None, floor: float | None = None) -> float:
    """Time a command, and sample the memory of all its processes. `original` and `floor` are in seconds."""
    finished, samples = threading.Event(), [0]

    def sample() -> None:
        while not finished.wait(0.2):
            with suppress(psutil.Error):
                samples.append(sum(each.memory_info().rss for each in [process, *process.children(True)]))

    with tempfile.TemporaryFile("w+") as printed:
        started = time.perf_counter()
        child = subprocess.Popen(shlex.split(command), stdout=printed, stderr=printed)
        process = psutil.Process(child.pid)
        threading.Thread(target=sample, daemon=True).start()
        failed, seconds = child.wait(), time.perf_counter() - started
        finished.set()
        if failed:
            printed.seek(0)
            sys.exit(f"{command} failed:\n{printed.read()}")
    return record(job, seconds, max(samples) or None, original, floor)


def best_of_three(job: str, command: str, original: float | None = None, floor: float | None = None) -> float:
    """For short jobs, whose single times vary too much for a ratio."""
    for _ in range(3):
        measure(job, command, original, floor)
    rows[-3:] = [min(rows[-3:], key=lambda row: row["seconds"])]
    return rows[-1]["seconds"]


def warm_up(command: str) -> None:
    """Run untimed what compiles kernels or calibrates a model, which happens once."""
    subprocess.run(shlex.split(command), check=True, capture_output=True)


def python(code: str) -> str:
    return shlex.join([sys.executable, "-c", f"import sys; sys.path.append({str(HERE)!r}); {code}"])


def kipoi(model: str, **arguments: object) -> str:
    entry, loader = HERE.parent / "kipoi_models" / model, shlex.quote(json.dumps(arguments, default=str))
    return f"kipoi predict {entry} --source dir -m -o kipoi.tsv --dataloader_args {loader}"


class Galaxy:
    """A history on a local server, whose jobs are timed from submission to green."""

    def __init__(self, url: str, key: str) -> None:
        from bioblend.galaxy import GalaxyInstance

        logging.getLogger("bioblend").setLevel(logging.WARNING)
        self._api = GalaxyInstance(url, key)
        self._history = self._api.histories.create_history("Benchmark")["id"]

    def upload(self, file: Path, datatype: str) -> dict[str, str]:
        submitted = self._api.tools.upload_file(str(file), self._history, file_type=datatype, auto_decompress=True)
        self._wait(submitted)
        return {"src": "hda", "id": submitted["outputs"][0]["id"]}

    def collect(self, datasets: dict[str, dict[str, str]]) -> dict[str, str]:
        members = [{"name": name, **dataset} for name, dataset in datasets.items()]
        description = {"name": "Samples", "collection_type": "list", "element_identifiers": members}
        return {"src": "hdca", "id": self._api.histories.create_dataset_collection(self._history, description)["id"]}

    def measure(self, job: str, tool: str, inputs: dict[str, object], original: float | None = None) -> None:
        started = time.perf_counter()
        self._wait(self._api.tools.run_tool(self._history, tool, inputs | {"panel|source": "history"}))
        record(job, time.perf_counter() - started, None, original, None)

    def _wait(self, submitted: dict) -> None:
        self._api.jobs.wait_for_job(submitted["jobs"][0]["id"], interval=0.25)


@contextmanager
def galaxy(environment: Path) -> Iterator[Galaxy]:
    sys.path.append(str(HERE.parent))
    from galaxy_tools.local import server

    server.install(environment)
    with tempfile.TemporaryDirectory() as state:
        # Jobs share the kernels and calibrations that the command line has made already.
        variables = {name: os.environ[name] for name in ("EPICAST_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
        with server.running(
            environment, Path(state), 0, variables | {"GALAXY_SLOTS": str(psutil.cpu_count())}
        ) as running:
            yield Galaxy(running.url, running.key)
