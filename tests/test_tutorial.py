"""The tutorial's commands on copies of the files that it downloads, and what it says of their results."""

import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial.md"
DOWNLOADS = {
    "b_cells.narrowPeak.gz": "atac/GM11906.scATAC-pooled.narrowPeak.gz",
    "k562.narrowPeak.gz": "peaks/wgEncodeAwgDnaseUwdukeK562UniPk.narrowPeak.gz",
    "hg19.2bit": "hg19/chr20-chr22.2bit",
    "H3K4me3.bigWig": "signal/E116.H3K4me3.bigWig",
    "H3K36me3.bigWig": "signal/E116.H3K36me3.bigWig",
}


@pytest.fixture(scope="module")
def table(cli, real_data, public_panel, tmp_path_factory):
    """Reads a table of the finished tutorial."""
    folder, mirror = tmp_path_factory.mktemp("tutorial"), tmp_path_factory.mktemp("roadmap")
    for row in pd.read_csv(real_data / "signal.tsv", sep="\t").itertuples():
        (mirror / f"{row.cell}-{row.assay}.pval.signal.bigwig").symlink_to(real_data / row.file)
    blocks = re.findall(r"^```console\n(.*?)^```", TUTORIAL.read_text(), re.MULTILINE | re.DOTALL)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("EPICAST_MIRROR", str(mirror))
        for line in "".join(blocks).replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line)
            if program == "curl":
                name = arguments[arguments.index("-o") + 1]
                Path(name).symlink_to(real_data / DOWNLOADS[name])
            elif program == "epicast":
                cli(*arguments)
            else:
                subprocess.run(["bash", "-ec", line], check=True)
    return lambda name: pd.read_csv(folder / name, sep="\t")


def test_which_factors_bind(table):
    summary = table("binding/summary.tsv").set_index("target")
    assert list(summary["grade"][["CTCF", "PAX5", "SPI1", "EP300"]]) == ["good", "fair", "fair", "poor"]
    assert list(summary.loc["GATA1", ["active", "peaks"]]) == ["no", 0]


def test_which_factors_differ(table):
    leading = table("differences/targets.tsv").groupby("higher_in")["target"].agg(list)
    assert leading["K562"][:2] == ["GATA1", "TAL1"] and set(leading["B cells"][:3]) == {"BCL11A", "IKZF1", "BATF"}


def test_which_variants_matter(table):
    variants = table("variants/variants.tsv")
    assert variants.query("id == 'rs4810485' and target == 'IKZF1'")["effect"].item() < 0
    assert variants["id"].unique()[-1] == "rs1569723"


def test_what_a_mark_would_look_like(table):
    accuracy = table("imputed/accuracy.tsv")
    assert (round(accuracy["pearson"].iloc[-1], 1), round(accuracy["average_pearson"].mean(), 1)) == (0.4, 0.3)
