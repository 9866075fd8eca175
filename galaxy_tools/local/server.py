"""Installing, configuring and running Galaxy: SQLite, local jobs, loopback only, and nothing fetched at run time."""

import json
import os
import secrets
import shlex
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click
import requests
from bioblend.galaxy import GalaxyInstance

from epicast import __version__
from epicast.catalogue.sources import ASSEMBLIES
from galaxy_tools.generator.files import TOOL_LIST
from galaxy_tools.generator.files import TOOLS as DESCRIPTIONS
from galaxy_tools.local.examples import BUILD, TOOLS

GALAXY = "galaxy==26.1.1"
USER = "user@example.org"
_MOST_SECONDS_TO_START = 600
# Without a worker, each upload and each job's metadata would import all of Galaxy anew, which takes seconds.
_WORKER = (
    "celery --app galaxy.celery worker --pool threads --concurrency 2 --queues celery,galaxy.internal,galaxy.external"
)
_MOST_SECONDS_FOR_A_LOCK = 300
# Galaxy gives jobs an environment of their own.
_PASSED_TO_JOBS = ("EPICAST_MIRROR", "EPICAST_FETCH_URL", "PYTHONPATH")
Process = subprocess.Popen[bytes]
_OFF = (
    *("conda_auto_init", "conda_auto_install", "enable_mulled_containers", "involucro_auto_init"),
    *("enable_tool_shed_check", "biotools_use_api", "tool_training_recommendations", "enable_tool_recommendations"),
    *("enable_help_forum_tool_panel_integration", "enable_old_display_applications", "toolbox_auto_sort"),
)


@dataclass(frozen=True)
class Server:
    """The password and API key are those of its one `USER`, who is an administrator."""

    url: str
    password: str
    key: str


def install(environment: Path) -> None:
    """Galaxy gets an environment of its own, because it pins every library that it uses."""
    if not (environment / "bin" / "galaxy-web").exists():
        click.echo(f"Installing {GALAXY} (1.3 GB) in {environment}.", err=True)
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "--quiet", "--allow-existing", "-p", sys.executable, environment], check=True)
        subprocess.run([*uv, "pip", "install", "--quiet", "--compile-bytecode", "-p", environment, GALAXY], check=True)


@contextmanager
def running(
    environment: Path, state: Path, port: int, variables: Mapping[str, str] | None = None, log: Path | None = None
) -> Iterator[Server]:
    """Galaxy, with its histories kept in `state`. Jobs get `variables`. Port 0 is any free one."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", port))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    url, admin_key = f"http://{address}", secrets.token_hex(16)
    _configure(environment, state, url, admin_key, variables or {})
    # Galaxy runs in its own Python. The tools get ours from env.sh.
    settings = {
        "VIRTUAL_ENV": str(environment),
        "PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "GALAXY_CONFIG_FILE": str(state / "galaxy.yml"),
    }
    log = log or state / "galaxy.log"
    log.write_text("")
    with ExitStack() as stack:
        web = stack.enter_context(_process(["galaxy-web", "-c", "galaxy.yml", "-b", address], settings, state, log))
        _wait_for(web, url, log)
        stack.enter_context(_process(_WORKER.split(), settings, state, log))
        password = _kept_secret(state / "password")
        yield Server(url, password, _user_key(url, admin_key, password))


@contextmanager
def _process(command: list[str], variables: dict[str, str], folder: Path, log: Path) -> Iterator[Process]:
    """A program that ends with the block, together with its children."""
    with log.open("a") as messages:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=messages, stderr=messages, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _configure(environment: Path, state: Path, url: str, admin_key: str, variables: Mapping[str, str]) -> None:
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    upload = next(environment.glob("lib/python3*/site-packages/galaxy/tools/bundled/data_source/upload.xml"))
    # One cache for all jobs spares each the compiling of kernels and the calibrating of panels.
    caches = {
        name: str(state / "cache" / name.lower()) for name in ("EPICAST_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")
    }
    inherited = {name: os.environ[name] for name in _PASSED_TO_JOBS if name in os.environ}
    for_jobs = {**caches, **inherited, **variables}
    if mirror := for_jobs.get("EPICAST_MIRROR"):
        for_jobs["EPICAST_MIRROR"] = str(Path(mirror).resolve())
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in for_jobs.items())
    builds = {"?": "unspecified", BUILD: "Simulated genome", **{name: name for name in ASSEMBLIES}}
    (state / "data" / "tool-data").mkdir(parents=True, exist_ok=True)
    for table in ("epicast_panels", "all_fasta"):
        (state / "data" / "tool-data" / f"{table}.loc").touch()

    settings = {
        **dict.fromkeys(_OFF, False),
        **dict.fromkeys(("job_handler_monitor_sleep", "job_runner_monitor_sleep", "workflow_monitor_sleep"), 0.5),
        "enable_celery_tasks": True,
        "metadata_strategy": "directory_celery",
        "database_connection": _database(state / "data" / "universe.sqlite"),
        "amqp_internal_connection": f"sqlalchemy+{_database(state / 'data' / 'control.sqlite')}",
        "celery_conf": {"result_backend": f"db+{_database(state / 'data' / 'results.sqlite')}"},
        "data_dir": state / "data",
        "managed_config_dir": state / "data" / "config",
        "tool_data_path": state / "data" / "tool-data",
        "tool_config_file": [state / "tools.yml", TOOL_LIST],
        "tool_data_table_config_path": [state / "tables.xml", TOOLS / "tool_data_table_conf.xml.test"],
        "data_manager_config_file": state / "data_managers.xml",
        "tool_sheds_config_file": state / "sheds.xml",
        "sanitize_allowlist_file": state / "trusted_html.txt",
        "builds_file_path": state / "builds.txt",
        "galaxy_infrastructure_url": url,
        "bootstrap_admin_api_key": admin_key,
        "id_secret": _kept_secret(state / "id_secret"),
        # Other people on this machine can reach the port too.
        "require_login": True,
        "allow_local_account_creation": False,
        "admin_users": USER,
        "dependency_resolvers": [{"type": "galaxy_packages"}],
        "container_resolvers": [{"type": "explicit"}],
        "log_level": "INFO",
        "job_config": {
            "runners": {"local": {"load": "galaxy.jobs.runners.local:LocalJobRunner", "workers": 2}},
            "execution": {"default": "local", "environments": {"local": {"runner": "local"}}},
        },
    }
    our_programs = shlex.quote(str(Path(sys.executable).parent))
    table = (TOOLS / "tool_data_table_conf.xml.sample").read_text()
    managers = (TOOLS / "data_manager_conf.xml").read_text()
    files = {
        "galaxy.yml": json.dumps({"galaxy": settings}, indent=2, default=str),
        "tools.yml": json.dumps({"items": [{"type": "tool", "file": str(upload)}]}, indent=2),
        "tables.xml": table.replace("tool-data/", f"{state}/data/tool-data/"),
        "data_managers.xml": managers.replace("data_manager/", f"{TOOLS}/data_manager/"),
        "sheds.xml": "<tool_sheds/>",
        "trusted_html.txt": "".join(f"{tool.id}\n" for tool in DESCRIPTIONS),
        "builds.txt": "".join(f"{key}\t{name} ({key})\n" for key, name in builds.items()),
        f"data/dependencies/epicast/{__version__}/env.sh": f"export PATH={our_programs}:$PATH\n{exports}",
    }
    for name, text in files.items():
        (state / name).parent.mkdir(parents=True, exist_ok=True)
        (state / name).write_text(text)


def _database(file: Path) -> str:
    """By default SQLite's readers block its writer, which gives up after 5 s and leaves a dataset running for ever."""
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode=WAL")
    return f"sqlite:///{file}?isolation_level=IMMEDIATE&timeout={_MOST_SECONDS_FOR_A_LOCK}"


def _wait_for(process: Process, url: str, log: Path) -> None:
    deadline = time.monotonic() + _MOST_SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if requests.get(f"{url}/api/version", timeout=30).ok:
                return
        except requests.RequestException:
            pass
        time.sleep(1)
    raise click.ClickException(f"Galaxy did not start. Its log is {log}.")


def _kept_secret(file: Path) -> str:
    if not file.exists():
        file.write_text(secrets.token_hex(8))
    return file.read_text()


def _user_key(url: str, admin_key: str, password: str) -> str:
    users = GalaxyInstance(url, admin_key).users
    user = next(iter(users.get_users(f_email=USER)), None) or users.create_local_user("user", USER, password)
    return str(users.get_or_create_user_apikey(user["id"]))
