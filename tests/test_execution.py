import os
import subprocess
import sys
import time

import psutil
import pytest

from epicast import EpicastError
from epicast.execution import map_tasks, running


def test_a_thread_limit_reaches_blas_in_a_fresh_process():
    code = """
from epicast.execution import running
with running(threads=1):
    import numpy, threadpoolctl
    print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "{1}"


BUSY_JOB = """
import os, time
from epicast.execution import map_tasks, running
def work(_):
    os.write(1, b"working\\n")
    time.sleep(60)
with running(threads=2):
    list(map_tasks(work, [1, 2], "", processes=True))
"""


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_end_when_their_job_is_killed():
    with subprocess.Popen([sys.executable, "-c", BUSY_JOB], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        assert job.stdout.readline() == b"working\n"
        children = psutil.Process(job.pid).children(recursive=True)
        job.kill()
    deadline = time.monotonic() + 20
    while (alive := list(filter(is_running, children))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in alive:
        process.kill()
    assert len(children) >= 2 and not alive


def test_a_killed_worker_gives_one_message():
    with running(threads=2), pytest.raises(EpicastError, match="lack of memory"):
        list(map_tasks(os._exit, [1, 1], "", processes=True))
