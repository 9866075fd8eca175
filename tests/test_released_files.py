"""Panels and models that a release saved, from simulated data, must open and predict the same for ever.

Never rewrite a folder of tests/released. A new format version adds one.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from epicast import epitome, ocelot
from epicast.io import containers

FOLDERS = sorted((Path(__file__).parent / "released").iterdir())


def predictions(folder, tool, method):
    panel, model = folder / f"{tool}-panel.h5", folder / f"{tool}-{method}.h5"
    if tool == "epitome":
        return epitome.predict(folder / "query.bed.gz", panel, model, regions=folder / "regions.bed").scores["CTCF"]
    return ocelot.Imputer(panel, "H3K4me1", cell="kidney", model=model).values("chr1", 10_000, 12_500)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("tool", ["epitome", "ocelot"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_they_open_and_give_the_same_predictions(cli, folder, tool, method):
    expected = json.loads((folder / "expected.json").read_text())[f"{tool}-{method}"]
    np.testing.assert_allclose(predictions(folder, tool, method), expected, rtol=1e-3, atol=2e-4)
    assert f"method: {method}" in cli("info", folder / f"{tool}-{method}.h5")
    assert "format version: " in cli("info", folder / f"{tool}-panel.h5")


def test_the_newest_folder_holds_every_format_that_this_release_writes():
    cards = [containers.describe(file) for file in FOLDERS[-1].glob("*.h5")]
    frozen = {card["kind"]: card["format_version"] for card in cards}
    # Users cannot save a DNA model: it only comes with the package.
    assert frozen | {"Epitome DNA model": 1} == containers.FORMAT_VERSIONS
