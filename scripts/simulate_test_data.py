"""Write the simulated peaks, DNA, signal and single cells of test-data/. simulate_chain_data.py writes the rest."""

from pathlib import Path

from epicast.simulation.dna import write_dna_files
from epicast.simulation.peaks import write_peak_files, write_treated_samples
from epicast.simulation.reads import write_read_files
from epicast.simulation.signal import simulate_signal
from epicast.simulation.single_cell import write_single_cell_files

TEST_DATA = Path(__file__).resolve().parent.parent / "test-data"

if __name__ == "__main__":
    write_peak_files(TEST_DATA / "peaks")
    write_treated_samples(TEST_DATA / "peaks")
    write_dna_files(TEST_DATA / "peaks", TEST_DATA / "dna")
    simulate_signal(TEST_DATA / "signal")
    write_single_cell_files(TEST_DATA / "peaks", TEST_DATA / "single-cell")
    write_read_files(TEST_DATA / "peaks", TEST_DATA / "reads")
