"""Gram matrices beside the machine's matrix product, and SVM training beside scikit-learn."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.results import Race
from benchmarks.timing import Usage, call, peer, stage
from benchmarks.workload import SIZES, Workload, write_list
from sv.archive.files import Archives
from sv.kernels.archives import StoredKernel
from sv.kernels.gram import products
from sv.threads import set_threads

COMPONENTS = 1024
SQUARE = 2048


def _kernel_words(work: Workload, size: str) -> list[object]:
    """Return the command for a parametric kernel in which each test utterance of the task is a model too."""
    task, data = work.folder / size / "kernel-task", work.task
    names = (work.data("test", size) / "wav.scp").read_text(encoding="utf-8").splitlines()
    models = [line.split()[0] for line in names]
    write_list(task / "background" / "utt2spk", data.background.speakers.items())
    for part in ("enrol", "test"):
        write_list(task / part / "utt2spk", ((name, name) for name in models))
    write_list(task / "trials", [(models[0], models[1])])
    adapt = "map-adapt", "--tau", 1, "--iterations", 1, work.ubm(COMPONENTS)
    gmms = [work.step(*adapt, work.features("background")), work.step(*adapt, work.features("test", size))]
    return ["compute-kernel", "parametric", task, *gmms]


def _arrays(kernel: Path) -> dict[str, np.ndarray]:
    block = StoredKernel(Archives([kernel]).all[0]).blocks[0].block()
    return {"gram": block.gram, "rows": block.enrol.rows, "diagonal": block.enrol.diagonal}


def _accumulation(vectors: np.ndarray, threads: int) -> Usage:
    set_threads(threads)
    return call(lambda: products(vectors))


def gram(work: Workload) -> Iterator[Race]:
    """The peer's time is that of as many multiplications in a large square product. A triangle counts as half."""
    generator = np.random.default_rng(0)
    square, other = generator.random((2, SQUARE, SQUARE), np.float32)
    per_product, rival = call(lambda: square @ other).times(SQUARE**-3), "float32 BLAS at its best rate"
    features = COMPONENTS * 31
    for count in (500, 2000):
        vectors = generator.random((count, features), np.float32)
        ours = _accumulation(vectors, 1), _accumulation(vectors, 0)
        theirs = per_product.times(count * (count + 1) / 2 * features)
        yield Race("Gram accumulation, in process", f"{count} × {features:,}", *ours, rival, theirs, 0.8)
    for size in SIZES:
        ours = stage(*_kernel_words(work, size), work.scratch / "kernel.h5")
        models, count = _arrays(work.scratch / "kernel.h5")["rows"].shape
        theirs = per_product.times(count * ((count + 1) / 2 + models) * features)
        yield Race("`compute-kernel parametric`", f"{count + models} × {features:,}", *ours, rival, theirs, 0.8)


def svms(work: Workload) -> Iterator[Race]:
    for size in SIZES:
        kernel = work.step(*_kernel_words(work, size))
        arrays = _arrays(kernel)
        np.savez(work.scratch / "kernel.npz", allow_pickle=False, **arrays)
        theirs = peer("svms_sklearn", work.scratch / "kernel.npz")
        ours = stage("train-svm", kernel, work.scratch / "svms.h5")
        shape = "{} models, {} impostors".format(*arrays["rows"].shape)
        yield Race("`train-svm`", shape, *ours, "scikit-learn", theirs, 3)
