"""Completing a matrix: locally, after a kill, and on Dask."""

import os
import signal as signals
import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from signal_files import read_bins

from epicast import EpicastError, ocelot
from epicast.execution import running

MISSING = {("kidney", "H3K4me1"), ("lung", "H3K4me3"), ("liver", "H3K27me3"), ("heart", "H3K36me3")}


@pytest.fixture(scope="module")
def sparse(signal_panel):
    return replace(signal_panel, tracks={key: info for key, info in signal_panel.tracks.items() if key not in MISSING})


@pytest.fixture(scope="module")
def local(sparse, tmp_path_factory):
    folder = tmp_path_factory.mktemp("complete")
    with running(threads=1):
        ocelot.complete(sparse, folder)
    return folder


def test_every_missing_track_is_imputed(sparse, local):
    matrix = pd.read_csv(local / "matrix.tsv", sep="\t").query("status == 'imputed'")
    assert set(zip(matrix["cell"], matrix["mark"], strict=True)) == MISSING
    assert (local / "matrix.png").exists()
    for row in matrix.itertuples():
        expected = ocelot.Imputer(sparse, row.mark, row.cell).values("chr2", 0, 80_010)
        # BLAS rounds the last bit differently on one thread and on several.
        np.testing.assert_allclose(read_bins(local / row.file, "chr2"), expected, rtol=1e-5)


def test_a_second_run_keeps_finished_work_and_refuses_other_settings(sparse, tmp_path):
    with running(threads=1):
        ocelot.complete(sparse, tmp_path, report=False)
        lost, *kept = sorted(tmp_path.glob("*.bigWig"))
        before, times = lost.read_bytes(), [path.stat().st_mtime_ns for path in kept]
        lost.unlink()
        ocelot.complete(sparse, tmp_path, report=False)
    assert lost.read_bytes() == before and [path.stat().st_mtime_ns for path in kept] == times
    with pytest.raises(EpicastError, match=r"other settings \(regions\)"):
        ocelot.complete(sparse, tmp_path, chroms=["chr1"])
    with pytest.raises(EpicastError, match=r"other settings \(panel"):
        ocelot.complete(replace(sparse, tracks=dict(list(sparse.tracks.items())[1:])), tmp_path)


def test_chromhmm_files_hold_the_measured_and_the_called_peaks(cli, signal_panel, tmp_path):
    options = ["--cell", "kidney", "--chrom", "chr2", "--chromhmm", "--threads", 1, "--no-report"]
    cli("ocelot", "complete", "--panel", signal_panel.path, *options, "-o", tmp_path / "all")
    (path,) = (tmp_path / "all" / "chromhmm").iterdir()
    assert path.name == "kidney_chr2_binary.txt" and path.read_text().startswith("kidney\tchr2\n")
    table = pd.read_csv(path, sep="\t", skiprows=1)
    assert list(table.columns) == signal_panel.marks and len(table) == 80_010 // 200
    peaks = ocelot.impute(signal_panel, "H3K4me1", tmp_path, "kidney", chroms=["chr2"], report=False).peaks
    called = [block for row in peaks.itertuples() for block in range(row.start // 200, row.end // 200)]
    assert list(np.flatnonzero(table["H3K4me1"] == 1)) == called
    measured = signal_panel.track("kidney", "H3K4me3")[6400:9600].reshape(400, 8).mean(axis=1)
    assert measured[table["H3K4me3"] == 1].min() > np.quantile(measured[table["H3K4me3"] == 0], 0.99)


def test_a_model_that_impute_would_train_is_trained_once(signal_panel, tmp_path, monkeypatch):
    wanted = {(cell, mark) for cell in signal_panel.cells for mark in ("H3K4me3", "H3K4me1")} - {("lung", "H3K4me1")}
    tracks = {
        (c, m.replace("H3K4me1", "H3K27ac")): info for (c, m), info in signal_panel.tracks.items() if (c, m) in wanted
    }
    trained = []

    def fit(references, bins, mark, feature_marks, seed):
        trained.append(mark)
        return replace(ocelot.load_model(ocelot.pretrained_path("H3K4me1")), mark=mark)

    monkeypatch.setattr("epicast.ocelot.predictor._TOO_SHARP_FOR_ANY_MARK", 0)
    monkeypatch.setattr("epicast.ocelot.training.fit_default", fit)
    with running(threads=1):
        matrix = ocelot.complete(replace(signal_panel, tracks=tracks), tmp_path, chromhmm=True, report=False)
    assert (matrix["status"] == "imputed").sum() == 2 and trained == ["H3K27ac"]


def test_chromhmm_gets_2_where_nothing_is_known(signal_panel, tmp_path):
    with running(threads=1):
        ocelot.complete(signal_panel, tmp_path, ["lung"], regions=pd.DataFrame([("chr1", 400, 1000)]), chromhmm=True)
    table = pd.read_csv(tmp_path / "chromhmm" / "lung_chr1_binary.txt", sep="\t", skiprows=1)
    assert list(np.flatnonzero((table != 2).any(axis=1))) == [2, 3, 4] and len(table) == 800


def test_the_papers_method_trains_for_each_cells_marks(cli, signal_panel, tmp_path):
    options = ["--method", "paper", "--weights", "1:0:1", "--training-bins", 200, "--threads", 1, "--no-report"]
    assert "15 measured, 1 imputed" in cli("ocelot", "complete", "--panel", signal_panel.path, *options, "-o", tmp_path)
    (model,) = (tmp_path / "models").iterdir()
    assert ocelot.load_model(model).feature_marks == ("H3K27me3", "H3K36me3", "H3K4me3")


def test_dask_gives_the_local_results_when_a_worker_is_killed(sparse, local, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        pids, killed = {nanny.worker_address: nanny.pid for nanny in cluster.workers.values()}, []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                killed.extend([address for address in pids if cluster.scheduler.workers[address].processing][:1])
                time.sleep(0.005)
            os.kill(pids[killed[0]], signals.SIGKILL)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        with running(scheduler=cluster.scheduler_address):
            ocelot.complete(sparse, tmp_path, report=False)
        killer.join()
        assert killed[0] not in cluster.scheduler.workers
    for path in local.glob("*.bigWig"):
        np.testing.assert_allclose(read_bins(tmp_path / path.name, "chr1"), read_bins(path, "chr1"), rtol=1e-5)
