"""The lints, and the tests that need a running server."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import click

from galaxy_tools.local.examples import ROOT, TEST_DATA, TOOLS, WORKFLOWS
from galaxy_tools.local.server import Server, running

_TOOL_FILES = (*sorted(TOOLS.glob("epicast_*.xml")), *TOOLS.glob("data_manager/*.xml"))
_WORKFLOW_FILES = tuple(sorted(WORKFLOWS.glob("*.gxwf.yml")))
EVERYTHING = _TOOL_FILES + _WORKFLOW_FILES
QUICK = (WORKFLOWS / "predict-peaks.gxwf.yml", WORKFLOWS / "impute-mark.gxwf.yml")


def lint() -> None:
    strict = ("--report_level", "warn", "--fail_level", "warn")
    # --tools adds all of 'planemo lint'. The check that is skipped asks the public Tool Shed.
    _run("planemo", "shed_lint", *strict, "--tools", "--skip", "version_bumped", TOOLS)
    _run("planemo", "workflow_lint", *strict, *_WORKFLOW_FILES)


@contextmanager
def test_server(environment: Path, results: Path) -> Iterator[Server]:
    """A fresh Galaxy whose jobs download nothing: `fetch` meets a stand-in, and public panels come from a mirror."""
    sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "fetch")]
    from loopback import serving
    from test_fetch import Portal

    results.mkdir(parents=True, exist_ok=True)
    with serving() as stand_in, tempfile.TemporaryDirectory(prefix="epicast-galaxy-") as state:
        portal = Portal(stand_in, TEST_DATA / "peaks")
        for assay in ("DNase", "CTCF"):
            portal.add("K562", assay)
        mirror = Path(os.environ.get("EPICAST_DATA", ROOT.parent / "shared" / "data")).resolve()
        variables = {"EPICAST_FETCH_URL": stand_in.url, "EPICAST_MIRROR": str(mirror)}
        with running(environment, Path(state), 0, variables, results / "galaxy.log") as server:
            yield server


def run_planemo(server: Server, files: Sequence[Path], results: Path) -> None:
    """Test in batches side by side, since each mostly waits. planemo crashes on a mix of tools and workflows."""
    tools = [file for file in files if file.suffix == ".xml"]
    batches = {"tools-1": tools[::2], "tools-2": tools[1::2], "workflows": [one for one in files if one not in tools]}

    def test(name: str) -> None:
        _run(
            *("planemo", "test", "--engine", "external_galaxy", "--no_shed_install", "--simultaneous_uploads"),
            *("--galaxy_url", server.url, "--galaxy_admin_key", server.key, "--galaxy_user_key", server.key),
            *("--test_output", results / f"{name}.html", "--test_output_json", results / f"{name}.json"),
            *batches[name],
        )

    with ThreadPoolExecutor(len(batches)) as pool:
        list(pool.map(test, filter(batches.get, batches)))


def run_browser_tests(server: Server) -> None:
    login = {"EPICAST_GALAXY_URL": server.url, "EPICAST_GALAXY_KEY": server.key}
    _run("pytest", ROOT / "tests" / "galaxy" / "on_server", **login, EPICAST_GALAXY_PASSWORD=server.password)


def _run(program: str, *arguments: object, **variables: str) -> None:
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    if subprocess.run(command, env=os.environ | variables, check=False).returncode:
        raise click.ClickException(f"{program} {arguments[0]} failed.")
