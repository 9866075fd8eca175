"""What is said of the public panels of peaks: assembly, contents, download and version."""

_CONTENTS = "ENCODE peaks: DNase and 35 targets in 7 cell types"
ENCODE_PANELS = {
    "encode-hg19": ("hg19", _CONTENTS, "125 MB", 1),
    "encode-hg38": ("hg38", f"{_CONTENTS}, lifted from hg19", "125 MB", 1),
}
