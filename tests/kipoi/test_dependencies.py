import subprocess
import sys

import jinja2
import pytest
import yaml

from epicast.kipoi.descriptions import module_text, template


@pytest.mark.parametrize("method", ["Epitome", "Ocelot"])
def test_an_entry_takes_nothing_from_pypi_and_says_how_to_get_epicast(method):
    fields = dict.fromkeys(("targets", "doc", "trained_on", "training_procedure", "tags", "model"), "x")
    description = yaml.safe_load(jinja2.Template(template(method)).render(fields))
    assert description["dependencies"] == {"conda": ["python=3.12", "pip"], "pip": []}
    without_packages = subprocess.run([sys.executable, "-IS", "-c", module_text(method)], capture_output=True)
    assert b"In epicast's folder, run pip install '.[kipoi]'" in without_packages.stderr
