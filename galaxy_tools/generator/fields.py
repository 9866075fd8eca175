"""One command line option as a field of a form, and as the template that puts its value back on the command line.

The template functions `quoted`, `lines`, `words`, `link` and `linked` are defined in macros.xml.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import click
import galaxyxml.tool.parameters as xml
from lxml import etree

from epicast.cli.options import AssayFile
from galaxy_tools.generator import vocabulary


@dataclass
class Field:
    """`before` readies the inputs in the job's folder, and `arguments` go after the command."""

    inputs: list[xml.XMLParam]
    arguments: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    configfiles: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Option:
    """A click parameter, with the wording and datatypes that one tool gives it. `section` ends in a dot."""

    parameter: click.Parameter
    section: str = ""
    overrides: dict[str, str] = field(default_factory=dict)

    @property
    def flag(self) -> str:
        return max(self.parameter.opts, key=len) if isinstance(self.parameter, click.Option) else ""

    @property
    def name(self) -> str:
        return self.flag.lstrip("-").replace("-", "_") or str(self.parameter.name)

    @property
    def variable(self) -> str:
        return f"${self.section}{self.name}"

    @property
    def label(self) -> str:
        return self.overrides.get("label", vocabulary.label(self.name))

    @property
    def help(self) -> str:
        return self.overrides.get("help", getattr(self.parameter, "form_help", ""))

    @property
    def formats(self) -> str:
        return self.overrides.get("formats", vocabulary.FORMATS.get(self.name, "data"))

    @property
    def default(self) -> Any:
        return self.parameter.to_info_dict()["default"]

    def attributes(self, more_help: str = "") -> dict[str, Any]:
        identity = {"argument": self.flag} if self.flag else {"name": self.name}
        return {**identity, "label": self.label, "help": f"{self.help} {more_help}".strip() or None}


Builder = Callable[[Option], Field]
# By value, a choice's text and inputs.
Cases = dict[str, tuple[str, list[xml.XMLParam]]]


def holding(parent: xml.XMLParam, *children: xml.XMLParam) -> xml.XMLParam:
    parent.node.extend(child.node for child in children)
    return parent


def block(opening: str, *lines: str) -> list[str]:
    """A Cheetah `#if` or `#for` around some lines."""
    return [opening, *(f"    {line}" for line in lines), f"#end {opening.split()[0].lstrip('#')}"]


def conditional(name: str, label: str, cases: Cases) -> xml.XMLParam:
    """A list called `source`, and the inputs of each of its choices. The first is the default."""
    choices = {value: text for value, (text, _) in cases.items()}
    source = xml.SelectParam("source", label=label, options=choices, default=next(iter(cases)))
    whens = (holding(xml.When(value), *inputs) for value, (_, inputs) in cases.items())
    return holding(xml.Conditional(name), source, *whens)


def text_input(required: bool = False, **attributes: Any) -> xml.XMLParam:
    """Any text, unchanged: templates must pass it through `quoted`."""
    param = xml.TextParam(optional=not required, require_non_empty=required, **attributes)
    etree.SubElement(param.node, "sanitizer", sanitize="false")
    return param


def automatic(option: Option) -> Field:
    """The field that suits an option's type."""
    kind = option.parameter.type
    if isinstance(kind, AssayFile):
        return named_datasets(option)
    if isinstance(kind, click.Path):
        return _dataset(option)
    if option.parameter.multiple:
        return _several_texts(option)
    if isinstance(kind, click.Choice):
        return _choice(option, [str(choice) for choice in kind.choices])
    if getattr(option.parameter, "is_flag", False):
        return _switch(option)
    if isinstance(kind, click.types.IntParamType | click.types.FloatParamType):
        return _number(option)
    param = text_input(option.parameter.required, value=option.default, **option.attributes())
    return Field([param], block(f"#if str({option.variable})", f"{option.flag} $quoted({option.variable})"))


def named_datasets(option: Option, name_input: xml.XMLParam | None = None) -> Field:
    """`--flag ASSAY=FILE`, any number of times."""
    name_input = name_input or text_input(True, name="assay", label="Factor or mark", help="Such as H3K27ac.")
    dataset = xml.DataParam("dataset", format=option.formats, label="Dataset")
    repeat = holding(xml.Repeat(option.name, option.label, help=option.help), name_input, dataset)
    loop, place = f"#for $number, $row in enumerate({option.variable}, 1)", f"'{option.name}%d' % $number, $row.dataset"
    return Field(
        [repeat], block(loop, f"{option.flag} $quoted($row.assay)=$linked({place})"), block(loop, f"$link({place})")
    )


def _dataset(option: Option) -> Field:
    optional = not option.parameter.required
    param = xml.DataParam(format=option.formats, optional=optional or None, **option.attributes())
    place = f"'{option.name}', {option.variable}"
    argument = f"{option.flag} $linked({place})".strip()
    return Field([param], block(f"#if {option.variable}", argument) if optional else [argument], [f"$link({place})"])


def _several_texts(option: Option) -> Field:
    # Cells' names hold commas and spaces. Those of assays and chromosomes do not.
    by_line = option.parameter.metavar == "CELL"
    attributes = option.attributes("One per line." if by_line else "Separate several with commas.")
    param = text_input(option.parameter.required, area=by_line or None, **attributes)
    loop = f"#for $value in ${'lines' if by_line else 'words'}({option.variable})"
    return Field([param], block(loop, f"{option.flag} $quoted($value)"))


def _choice(option: Option, values: list[str]) -> Field:
    choices = {value: vocabulary.CHOICES.get(value, value) for value in values}
    param = xml.SelectParam(options=choices, default=option.default, **option.attributes())
    return Field([param], [f"{option.flag} '{option.variable}'"])


def _switch(option: Option) -> Field:
    off = "".join(option.parameter.secondary_opts)
    param = xml.BooleanParam(checked=bool(option.default), truevalue=option.flag, falsevalue=off, **option.attributes())
    return Field([param], [option.variable])


def _number(option: Option) -> Field:
    kind, optional = option.parameter.type, option.default is None
    param = (xml.IntegerParam if isinstance(kind, click.types.IntParamType) else xml.FloatParam)(
        value="" if optional else option.default,
        optional=optional or None,
        min=getattr(kind, "min", None),
        max=getattr(kind, "max", None),
        **option.attributes(),
    )
    argument = f"{option.flag} {option.variable}"
    return Field([param], block(f"#if str({option.variable})", argument) if optional else [argument])
