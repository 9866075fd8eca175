import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from epicast import EpicastError, epitome, ocelot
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


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda: None.values, AttributeError),
        (lambda: {}["key"], KeyError),
        (lambda: len(3), TypeError),
        (lambda: np.ones(2) + np.ones(3), ValueError),
        (lambda: Path("/no/such/file").read_text(), FileNotFoundError),
    ],
)
def test_our_own_faults_are_not_blamed_on_the_file(path, fault, error):
    with pytest.raises(error) as raised, containers.reading(path):
        fault()
    assert not isinstance(raised.value, EpicastError)


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("damage", ["truncated", "no arrays", "no description", "wrong types"])
@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("epitome-panel", lambda path: epitome.open_panel(path).read("chr1")),
        ("epitome-default", epitome.load_model),
        ("ocelot-panel", ocelot.open_panel),
        ("ocelot-default", ocelot.load_model),
    ],
)
def test_damaged_panels_and_models_are_named_as_such(tmp_path, name, load, damage, sealed):
    path = Path(shutil.copyfile(Path(__file__).parents[1] / "released" / "format-1" / f"{name}.h5", tmp_path / "a"))
    with h5py.File(path, "a") as file:
        if sealed:
            containers.damage.seal(file)
        description = json.loads(file.attrs["epicast"])
        envelope = {key: description[key] for key in ("kind", "format_version")}
        if damage == "no arrays":
            file.clear()
        elif damage == "no description":
            file.attrs["epicast"] = json.dumps(envelope)
        elif damage == "wrong types":
            file.attrs["epicast"] = json.dumps(dict.fromkeys(description, 7) | envelope)
    if damage == "truncated":
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(EpicastError, match="truncated or damaged"):
        load(path)


MODEL_UNDER_A_LIMIT = """
import resource, sys
from epicast import epitome
model = epitome.load_model()
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
model.save(sys.argv[1])
"""


def test_a_model_that_does_not_fit_leaves_nothing(tmp_path):
    done = subprocess.run([sys.executable, "-c", MODEL_UNDER_A_LIMIT, tmp_path / "a"], capture_output=True, text=True)
    assert done.returncode == 1 and "limit on file size" in done.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())
