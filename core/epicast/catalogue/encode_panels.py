"""What is said of the public panels of peaks: assembly, contents, download and version."""

_CONTENTS = "ENCODE peaks: DNase and 135 targets in 10 cell types"
ENCODE_PANELS = {
    "encode-hg19": ("hg19", _CONTENTS, "199 MB", 2),
    "encode-hg38": ("hg38", f"{_CONTENTS}, lifted from hg19", "199 MB", 2),
}
