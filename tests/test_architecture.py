import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import epicast

PACKAGE = Path(epicast.__file__).parent
METHODS, ON_METHODS, ADAPTERS = {"epitome", "ocelot"}, {"chain", "demo"}, {"cli", "kipoi"}


def forbidden_imports(part):
    if part == "cli":
        return set()
    if part == "kipoi":
        return {"cli"}
    return ADAPTERS if part in ON_METHODS else (ADAPTERS | ON_METHODS | METHODS) - {part}


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "epicast" and len(name) > 1)


def test_imports_point_one_way():
    wrong = {
        (str(file.relative_to(PACKAGE)), part)
        for file in PACKAGE.rglob("*.py")
        for part in set(imported_parts(file)) & forbidden_imports(file.relative_to(PACKAGE).with_suffix("").parts[0])
    }
    assert not wrong


@pytest.mark.parametrize(
    ("modules", "slow"),
    [
        ("epicast.cli.main", {"numpy", "pandas"}),
        ("epicast.epitome, epicast.ocelot", {"tensorflow", "lightgbm", "sklearn", "matplotlib"}),
    ],
)
def test_slow_libraries_are_imported_only_when_needed(modules, slow):
    code = f"import sys, {modules}; print(*sys.modules)"
    assert not slow & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def module_name(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def test_no_modules_import_each_other_in_a_circle():
    files = {module_name(file): file for file in PACKAGE.rglob("*.py")}
    imports = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                submodule = f"{node.module}.{alias.name}"
                imports[name].add(submodule if submodule in files else node.module)
    graphlib.TopologicalSorter(imports).prepare()


def test_no_folder_has_more_than_14_modules():
    assert not [str(init.parent) for init in PACKAGE.rglob("__init__.py") if len(list(init.parent.glob("*.py"))) > 14]


def test_scripts_and_benchmarks_import_only_what_exists():
    """No test runs most of them, so a renamed function would go unnoticed."""
    root = Path(__file__).parent.parent
    for file in [*root.glob("scripts/*.py"), *root.glob("benchmarks/*.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("epicast"):
                exec(ast.unparse(node), {})
