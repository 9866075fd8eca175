def test_ranges_go_by_name_or_else_by_number(entry, peak_panel, query_file, tmp_path):
    chrom = peak_panel.genome.names[0]
    (tmp_path / "named.bed").write_text(f"{chrom}\t900\t950\trs7\n{chrom}\t100\t300\t.\n")
    loader = entry("Epitome/CTCF").default_dataloader(
        intervals_file=tmp_path / "named.bed", peaks_file=query_file, panel=peak_panel.path
    )
    assert loader.load_all()["metadata"]["ranges"]["id"].tolist() == ["rs7", "1"]
