"""The committed tools against the command line. These need no server."""

import pytest

pytest.importorskip("galaxyxml", reason="needs the 'galaxy' extra")

from click.testing import CliRunner
from galaxy_tools.generator.fields import Option
from galaxy_tools.generator.files import FOLDER, TOOLS, generated_files
from galaxy_tools.generator.other import WITHOUT_A_TOOL
from galaxy_tools.generator.sections import SECTIONS
from galaxy_tools.generator.tool import NOT_IN_FORMS, commands
from lxml import etree

from epicast.cli.main import epicast


def test_committed_files_are_what_the_generator_writes():
    files = generated_files()
    stale = [path.name for path, text in files.items() if not path.exists() or path.read_text() != text]
    assert not stale, "Run 'python -m galaxy_tools generate'."
    assert set((FOLDER / "tools").glob("epicast_*.xml")) <= set(files)


def test_every_command_has_a_tool_or_a_reason():
    assert sorted(commands()) == sorted([*(tool.command for tool in TOOLS), *WITHOUT_A_TOOL])


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.id)
def test_a_tool_passes_every_option_and_has_a_test(tool):
    root = etree.parse(FOLDER / "tools" / f"{tool.id}.xml")
    words = root.findtext("command").split() + root.xpath("//param/@truevalue")
    options = [Option(parameter) for parameter in commands()[tool.command].params]
    assert {option.flag for option in options if option.flag and option.name not in NOT_IN_FORMS} <= set(words)
    # In the command's template, an output would hide a field of its name.
    fields = {node.get("name") or node.get("argument").lstrip("-").replace("-", "_") for node in root.find("inputs")}
    assert not fields & {output.name for output in tool.outputs}
    tests = etree.parse(FOLDER / "tools" / root.xpath("//import")[-1].text)
    assert tests.xpath(f"//xml[@name='{tool.id}_tests']//*[self::assert_contents or self::assert_stderr]/*")


def test_the_tool_list_holds_every_tool_once():
    assert sorted(command for section in SECTIONS.values() for command in section) == sorted(t.command for t in TOOLS)


@pytest.mark.parametrize(
    ("method", "everyday", "analysis"), [("epitome", "predict", "shapley"), ("ocelot", "impute", "ablate")]
)
def test_help_has_a_section_for_the_papers_analyses(method, everyday, analysis):
    commands, analyses = CliRunner().invoke(epicast, [method, "--help"]).output.split("The papers' analyses:")
    assert f"  {everyday} " in commands and f"  {analysis} " not in commands and f"  {analysis} " in analyses


def test_every_file_that_a_tool_test_names_is_in_the_repository():
    for tests in (*(FOLDER / "tools").glob("*_tests.xml"), *(FOLDER / "tools" / "data_manager").glob("*.xml")):
        for name in etree.parse(tests).xpath("//*[@ftype]/@value"):
            assert (FOLDER / "tools" / "test-data" / name).is_file()
