"""A public panel from the data manager, and real peaks."""

import numpy as np
import pyBigWig
import pytest
from bioblend import ConnectionError as Refusal


def test_an_installed_public_panel_gives_the_command_lines_numbers(history, galaxy, real_data, cli, tmp_path):
    install = {"panel|source": "public", "panel|public": "encode-hg19"}
    history.run("install_panel", install)
    with pytest.raises(Refusal, match="installed already"):
        history.run("install_panel", install)
    file = real_data / "other-queries" / "wgEncodeOpenChromFaireGm12878Pk.narrowPeak.gz"
    peaks = history.upload("my peaks", file, "hg19")

    # The panel of the peaks' build is preselected.
    job = history.run("epitome_predict", {"peaks": peaks, "target": "CTCF", "advanced|chrom": "chr9"})
    panel = next(row[-1] for row in galaxy.tool_data.show_data_table("epicast_panels")["fields"] if row[1] == "hg19")
    cli("epitome", "predict", file, "--panel", panel, "--target", "CTCF", "--chrom", "chr9", "-o", tmp_path)
    for name in ("tracks", "called"):
        dataset = history.elements(job["output_collections"][name])["CTCF"]
        assert dataset["genome_build"] == "hg19"
        (tmp_path / name).write_bytes(history.download(dataset))
    assert_same_prediction(tmp_path / "tracks", tmp_path / "called", tmp_path)


def assert_same_prediction(track, called, folder):
    def bins(file):
        with pyBigWig.open(str(file)) as bigwig:
            start, end, value = np.array(bigwig.intervals("chr9")).T
        return np.repeat(value, np.ceil((end - start) / 200).astype(int))

    def places(file):
        return [line.split("\t")[:3] for line in file.read_text().splitlines()]

    # Probabilities have four decimals, and a few round the other way from run to run.
    difference = np.abs(bins(track) - bins(folder / "CTCF.bigWig"))
    assert difference.max() < 1.5e-4 and np.mean(difference > 0) < 1e-3
    assert places(called) == places(folder / "CTCF.bed") and len(places(called)) > 500
