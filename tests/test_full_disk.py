"""Commands under a limit on file size, which makes writes fail as a full disk does."""

import subprocess
import sys

import pytest

# The first run has no limit: it fills Numba's cache, and gives the size of the largest output.
UNDER_LIMITS = """
import resource, sys
from pathlib import Path
from click.testing import CliRunner
from epicast.cli.main import epicast

folder, arguments = Path(sys.argv[1]), sys.argv[2:]
assert CliRunner().invoke(epicast, [*arguments, "-o", str(folder / "whole")]).exit_code == 0
size = max(file.stat().st_size for file in folder.rglob("*") if file.is_file() and file.suffix != ".html")
for limit in (0, 1000, size // 4, size // 2, size * 3 // 4, size * 19 // 20):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    result = CliRunner().invoke(epicast, [*arguments, "-o", str(folder / "cut")], catch_exceptions=False)
    print(result.exit_code, result.output.splitlines()[-1])
"""


@pytest.mark.parametrize(
    "command",
    [
        "epitome panel {peaks}/sheet.tsv --genome {peaks}/genome.sizes",
        "ocelot panel {signal}/sheet.tsv",
        "epitome predict {peaks}/query.DNase.narrowPeak.gz --panel {panel} --target CTCF --no-report",
    ],
    ids=["peak panel", "signal panel", "bigWig"],
)
def test_one_message_no_crash_and_nothing_left(command, simulated, signal, peak_panel, tmp_path):
    arguments = [word.format(peaks=simulated, signal=signal, panel=peak_panel.path) for word in command.split()]
    done = subprocess.run([sys.executable, "-c", UNDER_LIMITS, tmp_path, *arguments], capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr
    expected = f"1 Error: Cannot write {tmp_path / 'cut'}: a file would pass the limit on file size."
    assert [line[: len(expected)] for line in done.stdout.splitlines()] == [expected] * 6
    assert [file.name for file in tmp_path.iterdir()] == ["whole"]
