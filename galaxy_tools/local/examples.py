"""The part of test-data/ that only the Galaxy tools need: simulated panels, a model and some small tables."""

from pathlib import Path

from epicast import epitome, ocelot
from epicast.genome.chromosomes import read_genome

ROOT = Path(__file__).parent.parent.parent
TEST_DATA = ROOT / "test-data"
TOOLS = ROOT / "galaxy_tools" / "tools"
WORKFLOWS = ROOT / "galaxy_tools" / "workflows"
BUILD = "simulated"
_PANELS = (
    ("simulated-peaks", BUILD, "Simulated peaks: 4 targets in 5 cell types", "Epitome", "simulated-peaks.h5"),
    ("simulated-signal", BUILD, "Simulated signal: 4 marks in 4 cell types", "Ocelot", "simulated-signal.h5"),
)
_TEXTS = {
    "sheet.csv": 'Cell,Assay,File\n"Hép, 2",DNase,raw/a.narrowPeak.gz\n"Hép, 2",Pol II,b.narrowPeak\n',
    "ours.tsv": "track\tmse\tpearson\nt1\t1.2\t0.61\nt2\t0.8\t0.43\nt3\t3.1\t0.55\n",
    "theirs.tsv": "track\tmse\tpearson\nt1\t1.5\t0.52\nt2\t0.9\t0.41\nt3\t3.6\t0.45\n",
    "backwards.bed": "chr1\t100\t300\nchr1\t900\t700\n",
    "all_fasta.loc": f"{BUILD}\t{BUILD}\tSimulated genome\t${{__HERE__}}/../dna/genome.fa.gz\n",
    "epicast_panels.loc": "".join("\t".join([*row, f"${{__HERE__}}/{file}"]) + "\n" for *row, file in _PANELS),
}


def write_examples() -> None:
    folder, peaks = TEST_DATA / "galaxy", TEST_DATA / "peaks"
    folder.mkdir(exist_ok=True)
    for name, text in _TEXTS.items():
        (folder / name).write_text(text, encoding="utf-8")
    sizes = read_genome(peaks / "genome.sizes").sizes
    same = ((f"{chrom} {size} + 0 {size}", size) for chrom, size in sizes.items() if chrom != "chr22")
    chains = (f"chain 1 {span} {span} {number}\n{size}\n\n" for number, (span, size) in enumerate(same, 1))
    (folder / "without_chr22.chain").write_text("".join(chains))
    panel = epitome.build_panel(peaks / "sheet.tsv", peaks / "genome.sizes", folder / "simulated-peaks.h5")
    epitome.train(panel, targets=["CTCF"], output=folder / "model.h5")
    ocelot.build_panel(TEST_DATA / "signal" / "sheet.tsv", folder / "simulated-signal.h5")
