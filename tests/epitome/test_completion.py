import os
import signal
import threading
import time

import numpy as np
import pytest

from epicast import EpicastError, epitome
from epicast.execution import running


@pytest.fixture(scope="module")
def job(simulated, peak_panel):
    samples = {f"{cell} / day 1": simulated / f"{cell}.DNase.narrowPeak.gz" for cell in ("query", *peak_panel.cells)}
    return {"samples": samples, "panel": peak_panel, "targets": ["CTCF", "MAX"], "regions": simulated / "regions.bed"}


@pytest.fixture(scope="module")
def local_scores(job):
    return epitome.predict_samples(**job).scores


def test_each_sample_gets_what_predict_gives(job, local_scores, query_file):
    alone = epitome.predict(query_file, job["panel"], None, job["targets"], regions=job["regions"]).scores
    assert local_scores.shape == (6, 100, 2)
    np.testing.assert_array_equal(local_scores[0], alone[job["targets"]])


def test_resuming_redoes_only_unfinished_samples_and_never_mixes_settings(job, local_scores, tmp_path):
    with running(threads=1):
        epitome.predict_samples(**job, output=tmp_path)
        lost, *kept = sorted(tmp_path.glob("*/MAX.bigWig"))
        written = [file.stat().st_mtime_ns for file in kept]
        lost.unlink()
        np.testing.assert_array_equal(epitome.predict_samples(**job, output=tmp_path).scores, local_scores)
    assert lost.exists() and [file.stat().st_mtime_ns for file in kept] == written
    with pytest.raises(EpicastError, match=r"other settings \(precision\)"):
        epitome.predict_samples(**job, output=tmp_path, precision=0.5)


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_the_local_result_though_a_worker_is_killed(job, local_scores, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 120
            while not killed and time.monotonic() < deadline:
                for address, tasks in client.processing().items():
                    if tasks and not killed:
                        os.kill(workers[address], signal.SIGKILL)
                        killed.append(address)
                time.sleep(0.02)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        with running(scheduler=cluster.scheduler_address):
            scores = epitome.predict_samples(**job, output=tmp_path).scores
        killer.join()
    assert killed
    np.testing.assert_array_equal(scores, local_scores)
