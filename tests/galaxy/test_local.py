"""The local server's configuration."""

import subprocess

import pytest

pytest.importorskip("galaxyxml", reason="needs the 'galaxy' extra")

from galaxy_tools.local import server


def test_jobs_get_the_mirror_wherever_they_run(tmp_path, monkeypatch):
    upload = tmp_path / "lib/python3.11/site-packages/galaxy/tools/bundled/data_source/upload.xml"
    upload.parent.mkdir(parents=True)
    upload.touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPICAST_MIRROR", "my files")
    server._configure(tmp_path, tmp_path / "state", "http://127.0.0.1:1", "key", {})
    (script,) = tmp_path.rglob("env.sh")
    shown = subprocess.run(
        ["sh", "-c", f'. "{script}"; echo "$EPICAST_MIRROR"'], env={}, capture_output=True, text=True
    )
    assert shown.stdout == f"{tmp_path / 'my files'}\n"
