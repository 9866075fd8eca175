import pytest

from epicast import ocelot


@pytest.fixture(scope="session")
def signal_panel(signal, tmp_path_factory):
    return ocelot.build_panel(signal / "sheet.tsv", tmp_path_factory.mktemp("ocelot") / "panel.h5", keep_bases=True)


@pytest.fixture(scope="session")
def query_tracks(signal):
    """The simulated new cell's marks, but for H3K4me1."""
    return {mark: signal / f"query.{mark}.bigWig" for mark in ("H3K4me3", "H3K36me3", "H3K27me3")}


@pytest.fixture(scope="session")
def roadmap(real_data, tmp_path_factory):
    output = tmp_path_factory.mktemp("roadmap") / "panel.h5"
    return ocelot.build_panel(real_data / "signal.tsv", output, real_data / "signal-regions.bed")
