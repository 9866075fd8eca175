import pandas as pd
import pytest

from epicast import epitome
from epicast.genome.chromosomes import Genome
from epicast.io.sheets import Experiment


@pytest.fixture(scope="session")
def peaks_of(test_data):
    """The rows of a simulated cell's narrowPeak file."""
    return lambda cell, assay="DNase": pd.read_csv(
        test_data / "peaks" / f"{cell}.{assay}.narrowPeak.gz", sep="\t", header=None
    )


@pytest.fixture(scope="session")
def panel_of(tmp_path_factory, test_data):
    """Build a panel from peak tables by (cell, assay), with the `missing` chromosomes of some."""

    def build(tables, sizes=None, missing=None):
        folder, sheet = tmp_path_factory.mktemp("panel"), []
        for number, (key, table) in enumerate(tables.items()):
            pd.DataFrame(table).to_csv(folder / f"{number}.bed", sep="\t", header=False, index=False)
            sheet.append(Experiment(*key, folder / f"{number}.bed", (missing or {}).get(key, ())))
        genome = Genome(sizes) if sizes else test_data / "peaks" / "genome.sizes"
        return epitome.build_panel(sheet, genome, folder / "panel.h5")

    return build


@pytest.fixture(scope="session")
def bins_of():
    """The set of (chromosome, bin) that rows in BED order overlap."""
    return lambda rows: {
        (chrom, index)
        for chrom, start, end in pd.DataFrame(rows).to_numpy()[:, :3]
        for index in range(start // 200, (end - 1) // 200 + 1)
    }
