import hashlib

import numpy as np
import pytest

from epicast import EpicastError
from epicast.catalogue.downloads import ATTEMPTS, Client, RemoteFile

DATA = np.random.default_rng(0).bytes(300_000)


@pytest.fixture
def remote(server):
    server.files["/a"] = DATA
    return RemoteFile(f"{server.url}/a", "a", len(DATA), f"md5:{hashlib.md5(DATA).hexdigest()}")


@pytest.fixture
def client():
    with Client() as client:
        yield client


@pytest.mark.parametrize(
    "faults", [[], [503, 429], ["short", "short"], ["short", "no ranges"], ["short", 416], ["corrupt"], ["/a"]]
)
def test_passing_faults_are_overcome(server, remote, client, tmp_path, faults):
    server.faults["/a"] = list(faults)
    assert client.download(remote, tmp_path).read_bytes() == DATA
    assert [file.name for file in tmp_path.iterdir()] == ["a"]
    assert server.faults["/a"] == []


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [(404, "404", 1), (403, "403", 1), (500, "500", ATTEMPTS), ("short", "cut short", ATTEMPTS), ("corrupt", "md5", 4)],
)
def test_lasting_faults_leave_no_file(server, remote, client, tmp_path, fault, message, requests):
    server.faults["/a"] = [fault] * 9
    with pytest.raises(EpicastError, match=message):
        client.download(remote, tmp_path)
    assert not (tmp_path / "a").exists()
    assert len(server.requests) == requests


@pytest.mark.parametrize("served", [DATA[:1000], DATA * 3], ids=["shorter", "longer"])
def test_a_file_of_another_size_is_refused(server, remote, client, tmp_path, served):
    server.files["/a"] = served
    with pytest.raises(EpicastError, match="bytes, not 300,000"):
        client.download(remote, tmp_path)


def test_a_later_call_resumes_and_then_skips(server, remote, client, tmp_path):
    server.faults["/a"] = ["short", 403]
    with pytest.raises(EpicastError):
        client.download(remote, tmp_path)
    for _ in range(2):
        assert client.download(remote, tmp_path).read_bytes() == DATA
    assert len(server.requests) == 3
    assert server.bytes_sent < 1.2 * len(DATA)


def test_a_partial_file_without_a_checksum_is_not_trusted(server, remote, client, tmp_path):
    (tmp_path / ".a.partial").write_bytes(b"of an older version")
    assert client.download(RemoteFile(remote.url, "a"), tmp_path).read_bytes() == DATA


def test_ranges(server, remote, client):
    assert client.read_range(remote.url, 10, 20) == (DATA[10:20], len(DATA))
    server.faults["/a"] = ["no ranges"]
    with pytest.raises(EpicastError, match="only sends whole files"):
        client.read_range(remote.url, 10, 20)
