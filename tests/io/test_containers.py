import h5py
import pytest

from epicast import EpicastError
from epicast.io import containers


@pytest.fixture
def path(tmp_path):
    with containers.create(tmp_path / "a.h5", "Epitome panel", {"cells": ["A"]}) as file:
        file["values"] = range(1000)
    assert containers.describe(tmp_path / "a.h5")["cells"] == ["A"]
    return tmp_path / "a.h5"


def test_newer_format(path, monkeypatch):
    monkeypatch.setitem(containers.FORMAT_VERSIONS, "Epitome panel", 0)
    with pytest.raises(EpicastError, match="format version 1.*Upgrade epicast"):
        containers.describe(path)


def test_wrong_kind(path):
    with pytest.raises(EpicastError, match="is an Epitome panel, but an Ocelot panel is needed"):
        containers.describe(path, "Ocelot panel")


def test_truncated(path):
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(EpicastError, match="truncated or damaged"):
        containers.describe(path)


@pytest.mark.parametrize(
    "add",
    [
        lambda file: file.__setitem__("x", h5py.ExternalLink("other.h5", "/")),
        lambda file: file.create_dataset("x", (4,), "u1", external=[("other.bin", 0, 4)]),
        lambda file: file.create_dataset("x", (10**12,), "u1", chunks=(1000,)),
        lambda file: file.create_dataset("x", (4,), "u1", compression=32123, allow_unknown_filter=True),
    ],
    ids=["link", "external data", "huge claim", "plugin"],
)
def test_a_file_that_reaches_outside_itself_is_refused(path, add):
    with h5py.File(path, "a") as file:
        add(file)
    with pytest.raises(EpicastError, match="not safe to open"):
        containers.describe(path)


def test_only_a_file_of_the_same_kind_is_replaced(path):
    with (
        pytest.raises(EpicastError, match="exists and is not an Epitome model"),
        containers.create(path, "Epitome model", {}),
    ):
        pass
    with containers.create(path, "Epitome panel", {"cells": ["B"]}):
        pass
    assert containers.describe(path)["cells"] == ["B"]
