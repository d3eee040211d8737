"""Extraction and warping, beside Kaldi."""

from collections.abc import Iterator

import soundfile

from benchmarks.results import Race
from benchmarks.timing import process, stage, warm
from benchmarks.workload import SIZES, Workload, frame_count
from sv.corpus.data_dir import DataDir

# sv's defaults in Kaldi's words. Dither is off because it would slow Kaldi down.
SETTINGS = [
    *("--sample-frequency=8000", "--frame-length=30", "--window-type=hamming", "--dither=0"),
    *("--remove-dc-offset=false", "--low-freq=0", "--high-freq=3800", "--num-mel-bins=24", "--num-ceps=16"),
]


def extract(work: Workload) -> Iterator[Race]:
    """sv adds deltas and detects speech; Kaldi makes the static features alone."""
    for kind, own in (("plp", ["--lpc-order=15"]), ("mfcc", [])):
        for size in SIZES:
            data, program = work.data("background", size), f"compute-{kind}-feats"
            files = DataDir(data).recordings.values()
            seconds = sum(soundfile.info(path).duration for path in files)
            warm(files)
            theirs = process(work.kaldi(program), *SETTINGS, *own, f"scp:{data}/wav.scp", f"ark:{work.scratch}/out.ark")
            ours = stage(f"extract-{kind}", data, work.scratch / "out.h5")
            yield Race(f"`extract-{kind}`", f"{seconds / 3600:.1f} h", *ours, f"`{program}`", theirs, 3)


def warp(work: Workload) -> Iterator[Race]:
    """Kaldi has no warping, so the peer is its sliding mean and variance over the same window."""
    for size in SIZES:
        cepstra = work.cepstra("background", size)
        options = "--cmn-window=301", "--center=true", "--norm-vars=true"
        theirs = process(work.kaldi("apply-cmvn-sliding"), *options, work.ark(cepstra), f"ark:{work.scratch}/out.ark")
        ours = stage("warp", cepstra, work.scratch / "out.h5")
        yield Race("`warp`", f"{frame_count(cepstra):,} frames", *ours, "`apply-cmvn-sliding`", theirs, 2)
