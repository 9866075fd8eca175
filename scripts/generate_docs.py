"""Write the pages that repeat what the package says of itself: docs/commands.md, api.md and models.md."""

import inspect
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from textwrap import indent

import click

from epicast.cli.main import epicast
from epicast.reporting.info import describe, pretrained_models

DOCS = Path(__file__).resolve().parent.parent / "docs"
PUBLIC_MODULES = ("epicast.epitome", "epicast.ocelot", "epicast.chain")
BUILT_BY_USERS = ("Annotations", "Imputer", "PaperSettings")
METHODS = {
    "Imputer": ("values", "track", "chunks", "score_regions"),
    "Panel": ("without", "only"),
    "SamplePredictions": ("table",),
}
_NOTICE = "<!-- Written by scripts/generate_docs.py. -->"


def commands(command: click.Command = epicast, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, command.name, terminal_width=110, **command.context_settings)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.commands[name], context)
    else:
        yield f"## {context.command_path}\n\n```console\n{command.get_help(context)}\n```"


def call(name: str, item: Callable[..., object]) -> str:
    parameters = [each for each in inspect.signature(item).parameters.values() if each.name != "self"]
    return f"{name}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"


def api() -> Iterator[str]:
    yield "Bad input raises `epicast.EpicastError`. Notes on the input go to the logger `epicast`."
    public = {name: import_module(name).__all__ for name in PUBLIC_MODULES} | {"epicast.execution": ["running"]}
    for module, names in public.items():
        yield f"## {module}"
        for name in names:
            item = getattr(import_module(module), name)
            if inspect.isfunction(item):
                yield f"### {name}\n\n```text\n{call(name, item)}\n\n{inspect.getdoc(item)}\n```"
            elif inspect.isclass(item):
                parts = [call(name, item)] if name in BUILT_BY_USERS else []
                parts.append(inspect.getdoc(item))
                for method in (getattr(item, method) for method in METHODS.get(name, ())):
                    parts.append(f".{call(method.__name__, method)}\n{indent(inspect.getdoc(method), '    ')}")
                yield f"### {name}\n\n```text\n" + "\n\n".join(parts) + "\n```"


def models() -> Iterator[str]:
    yield "The cards that `epicast info NAME` shows. [CONTRIBUTING.md](../CONTRIBUTING.md) says how to retrain them."
    for name in pretrained_models():
        yield f"## {name}\n\n```text\n{describe(name)}\n```"


def pages() -> dict[Path, str]:
    parts = {
        "commands": ("Commands", commands()),
        "api": ("Python API", api()),
        "models": ("Pretrained models", models()),
    }
    return {
        DOCS / f"{name}.md": "\n\n".join([f"# {title}", _NOTICE, *text]) + "\n" for name, (title, text) in parts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
