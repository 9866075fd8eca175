import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from loopback import serving

from epicast import epitome
from epicast.cli.main import epicast

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("EPICAST_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "peaks.tsv").exists():
        pytest.skip("the real ENCODE and Roadmap data are absent; EPICAST_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def test_data():
    return ROOT / "test-data"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EPICAST_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("EPICAST_MIRROR", raising=False)
        yield


@pytest.fixture(scope="session")
def cli():
    """Run the command line in this process, check its exit status, and return all that it printed."""

    def run(*arguments, fails=False):
        result = CliRunner().invoke(epicast, [str(argument) for argument in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run


@pytest.fixture
def server(monkeypatch):
    """A `loopback.Server`, with no waiting between a download's attempts."""
    monkeypatch.setattr("epicast.catalogue.downloads.FIRST_WAIT_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def simulated(test_data):
    return test_data / "peaks"


@pytest.fixture(scope="session")
def query_file(simulated):
    return simulated / "query.DNase.narrowPeak.gz"


@pytest.fixture(scope="session")
def peak_panel(simulated, tmp_path_factory):
    output = tmp_path_factory.mktemp("panel") / "panel.h5"
    return epitome.build_panel(simulated / "sheet.tsv", simulated / "genome.sizes", output)


@pytest.fixture(scope="session")
def encode_panel(real_data, tmp_path_factory):
    output = tmp_path_factory.mktemp("encode") / "panel.h5"
    return epitome.build_panel(real_data / "peaks.tsv", real_data / "hg19" / "hg19.chrom.sizes", output)


@pytest.fixture(scope="session")
def public_panel(real_data, private_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EPICAST_MIRROR", str(real_data / "peaks"))
        return epitome.open_panel("encode-hg19")


@pytest.fixture(scope="session")
def signal(test_data):
    return test_data / "signal"
