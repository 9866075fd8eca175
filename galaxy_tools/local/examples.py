"""The tools' test data and the server's example history, made from the simulated files in test-data/."""

import gzip
import shutil
from pathlib import Path

from epicast import epitome, ocelot
from epicast.genome.chromosomes import read_genome
from epicast.reporting.info import pretrained_models

ROOT = Path(__file__).parent.parent.parent
SIMULATED = ROOT / "test-data"
TOOLS = ROOT / "galaxy_tools" / "tools"
WORKFLOWS = ROOT / "galaxy_tools" / "workflows"
EXAMPLES = TOOLS / "test-data"
BUILD = "simulated"
PANELS = (
    ("simulated-peaks", BUILD, "Simulated peaks: 4 targets in 5 cell types", "Epitome", "peak_panel.h5"),
    ("simulated-signal", BUILD, "Simulated signal: 4 marks in 4 cell types", "Ocelot", "signal_panel.h5"),
)
_TEXTS = {
    "sheet.csv": 'Cell,Assay,File\n"Hép, 2",DNase,raw/a.narrowPeak.gz\n"Hép, 2",CTCF,b.narrowPeak\n',
    "ours.tsv": "track\tmse\tpearson\nt1\t1.2\t0.61\nt2\t0.8\t0.43\nt3\t3.1\t0.55\n",
    "theirs.tsv": "track\tmse\tpearson\nt1\t1.5\t0.52\nt2\t0.9\t0.41\nt3\t3.6\t0.45\n",
    "backwards.bed": "chr1\t100\t300\nchr1\t900\t700\n",
}


def write_examples() -> None:
    """Fill the folder in which Galaxy and the Tool Shed look for test data."""
    shutil.rmtree(EXAMPLES, ignore_errors=True)
    for name in ("peaks", "signal", "chain", "single-cell"):
        shutil.copytree(SIMULATED / name, EXAMPLES / name, ignore=shutil.ignore_patterns("Motifs"))
    for packed in list(EXAMPLES.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    for name, text in _TEXTS.items():
        (EXAMPLES / name).write_text(text, encoding="utf-8")
    shutil.copy(pretrained_models()["epitome"], EXAMPLES / "model.h5")
    peaks = SIMULATED / "peaks"
    sizes = read_genome(peaks / "genome.sizes").sizes
    same = ((f"{chrom} {size} + 0 {size}", size) for chrom, size in sizes.items() if chrom != "chr22")
    chains = (f"chain 1 {span} {span} {number}\n{size}\n\n" for number, (span, size) in enumerate(same, 1))
    (EXAMPLES / "without_chr22.chain").write_text("".join(chains))
    epitome.build_panel(peaks / "sheet.tsv", peaks / "genome.sizes", EXAMPLES / "peak_panel.h5")
    ocelot.build_panel(SIMULATED / "signal" / "sheet.tsv", EXAMPLES / "signal_panel.h5")
    rows = ("\t".join([*row, f"${{__HERE__}}/{file}"]) + "\n" for *row, file in PANELS)
    (EXAMPLES / "epicast_panels.loc").write_text("".join(rows))
