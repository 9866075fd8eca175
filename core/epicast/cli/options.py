"""Options that several commands share. Galaxy's forms are generated from these definitions too."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from epicast.io.pipes import is_pipe, rereadable


class _InputFile(click.Path):
    """A command never sees a pipe, only a copy that it and its workers can read again."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        super().convert(value, param, ctx)
        return rereadable(value)


INPUT_FILE = _InputFile(exists=True, dir_okay=False, path_type=Path)


class StrictCommand(click.Command):
    """Refuses a second value of an option that takes one. Click would silently keep the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag) and given.count(option) > 1:
                raise click.UsageError(f"{option.opts[-1]} takes one value, and is given several times.", ctx)
        return super().parse_args(ctx, args)


_HELP_MARGINS = 6
PAPERS_HEADING = "The papers' analyses"
PAPERS_ANALYSES = {"epitome": ("reach", "references", "width", "shapley"), "ocelot": ("explain", "compare", "ablate")}


class StrictGroup(click.Group):
    command_class = StrictCommand

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Few people need the analyses that repeat the papers', so those get a section of their own."""
        analyses = PAPERS_ANALYSES.get(self.name or "", ())
        everyday = [name for name in self.list_commands(ctx) if name not in analyses]
        room = formatter.width - _HELP_MARGINS - max(map(len, self.commands))
        for heading, names in {"Commands": everyday, PAPERS_HEADING: analyses}.items():
            if names:
                with formatter.section(heading):
                    formatter.write_dl([(name, self.commands[name].get_short_help_str(room)) for name in names])


class WordedOption(click.Option):
    """An option with its help for a terminal and, where that names flags or files, for a form."""

    def __init__(self, *arguments: Any, help: str = "", form: str = "", **details: Any) -> None:
        self.form_help = form or help
        details["help"] = f"{help} May be repeated." if details.get("multiple") else help
        super().__init__(*arguments, **details)


option = functools.partial(click.option, cls=WordedOption)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def show(table: Any) -> None:
    click.echo(table.to_string(index=False, na_rep="NA", float_format="{:.3f}".format))


class AssayFile(click.ParamType):
    """`ASSAY=FILE`, given back as a pair."""

    name = "ASSAY=FILE"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, Path]:
        assay, separator, file = value.partition("=")
        if not (assay and separator):
            self.fail(f"expected {self.name}, such as H3K4me3=my_file, not '{value}'", param, ctx)
        return assay, INPUT_FILE.convert(file, param, ctx)  # type: ignore[return-value]


def one_file_per_assay(ctx: click.Context, param: click.Parameter, pairs: Any) -> dict[str, Path]:
    if len(dict(pairs)) < len(pairs):
        raise click.BadParameter("an assay is given twice")
    return dict(pairs)


panel_option = option(
    "--panel",
    required=True,
    metavar="PANEL",
    callback=lambda ctx, param, panel: str(rereadable(panel)) if is_pipe(panel) else panel,
    help="Reference cells: a panel file, or a public panel's name.",
)
model_option = option("--model", type=INPUT_FILE, help="A model from 'train'. Default: the pretrained one.")
method_option = option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    show_default=True,
    help="Ours, or the method as published.",
    form="The published method is there for comparison.",
)
seed_option = option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    default=0,
    show_default=True,
    help="Seed of all random choices.",
)
chrom_option = option(
    "--chrom",
    "chroms",
    multiple=True,
    metavar="CHROM",
    help="Only this chromosome.",
    form="Only these, such as chr1, chr2. Default: all.",
)
exclude_option = option(
    "--exclude-cell",
    "exclude_cells",
    multiple=True,
    metavar="CELL",
    help="Hide this panel cell.",
    form="Panel cells not to use as references.",
)
report_option = option(
    "--report/--no-report", default=True, show_default=True, help="Write report.html and its figures."
)
output_file_option = option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="File to write."
)
output_folder_option = option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the results.",
)
scheduler_option = option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on this Dask scheduler, whose workers must see the same files.",
)


def threads_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--threads`, and run the command with it, with progress bars, and on `--scheduler` if it has one."""

    @option("--threads", type=click.IntRange(1), help="Cores to use. Default: all.")
    @functools.wraps(command)
    def run(threads: int | None, scheduler: str | None = None, **arguments: Any) -> None:
        from epicast.execution import running

        with running(threads, scheduler, progress=True):
            command(**arguments)

    return run


result_options = together(report_option, output_folder_option, threads_option)
batch_options = together(scheduler_option, output_folder_option, threads_option)
