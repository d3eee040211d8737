"""Statistics, UBM training, scoring and mapping under many targets, beside Kaldi and NumPy."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.results import Figure, Race, Result
from benchmarks.timing import SV, Usage, call, peer, process, run, stage
from benchmarks.workload import SIZES, Workload, frame_count, open_features, open_gmm, write_list
from sv.archive.files import Archives
from sv.gmm.archives import AdaptedGmms
from sv.gmm.model import Gmm
from sv.gmm.targets import Targets, coefficients, side_by_side

COMPONENTS, MODELS, TOP = 1024, 11, 10
# Kaldi's GMM programs take minutes on the large size. Their time is linear in the frames.
SCALED = " (scaled from the small size)"
# Settings of train-ubm, from the least effort up.
EFFORTS = [("--sample", sample, "--passes", passes) for sample, passes in ((200, 1), (400, 1), (600, 1), (600, 10))]


def to_kaldi(work: Workload, gmm: Gmm, name: str) -> Path:
    """Write a GMM in Kaldi's binary form, by way of its text form."""
    parts = {"WEIGHTS": [gmm.weights], "MEANS_INVVARS": gmm.means * gmm.precisions, "INV_VARS": gmm.precisions}
    body = [f"<{key}> [ " + "\n".join(" ".join(map(str, row)) for row in rows) + " ]" for key, rows in parts.items()]
    text, binary = work.scratch / "gmm.txt", work.scratch / f"{name}.dubm"
    text.write_text("\n".join(["<DiagGMM>", *body, "</DiagGMM>\n"]))
    run(work.kaldi("gmm-global-copy"), text, binary)
    return binary


def _from_kaldi(work: Workload, path: Path) -> Gmm:
    text = run(work.kaldi("gmm-global-copy"), "--binary=false", path, "-")[1]
    parts = {key: np.array(body.split(), float) for key, body in re.findall(r"<(\w+)>\s*\[([^]]*)]", text)}
    linear, precisions = (parts[key].reshape(len(parts["WEIGHTS"]), -1) for key in ("MEANS_INVVARS", "INV_VARS"))
    return Gmm(parts["WEIGHTS"], linear / precisions, 1 / precisions)


def kaldi_pass(work: Workload) -> Usage:
    """Return the time per frame of Kaldi's statistics, measured on the small size."""
    model, feats = to_kaldi(work, open_gmm(work.ubm(COMPONENTS)), "ubm"), work.features("background", "small")
    usage = process(work.kaldi("gmm-global-acc-stats"), model, work.ark(feats), work.scratch / "out.acc")
    return usage.times(1 / frame_count(feats))


def statistics(work: Workload) -> Iterator[Race]:
    """`accumulate-stats` is one pass of `train-ubm`."""
    ubm, per_frame = work.ubm(COMPONENTS), kaldi_pass(work)
    for order, words in ((2, ["accumulate-stats"]), (1, ["map-adapt", "--iterations", "1"])):
        for size in SIZES:
            feats = work.features("background", size)
            frames, ours = frame_count(feats), stage(*words, ubm, feats, work.scratch / "out.h5")
            common = f"`{words[0]}`, {COMPONENTS} components", f"{frames:,} frames", *ours
            yield Race(*common, "NumPy", peer("statistics_numpy", order, ubm, feats, work.scratch / "out.npy"), 2)
            yield Race(*common, "`gmm-global-acc-stats`" + SCALED * (size == "large"), per_frame.times(frames), 20)


def _kaldi_ubm(work: Workload, feats: str, components: int, frames: int) -> tuple[Usage, Gmm]:
    """Train as Kaldi's sid/train_diag_ubm.sh does: 20 iterations on a sample, then 4 on every fifth frame."""
    model, acc, chosen = work.scratch / "em.dubm", work.scratch / "em.acc", f"ark:{work.scratch}/chosen.ark"
    fifth, least = f"ark:{work.scratch}/fifth.ark", "--min-gaussian-weight=0.0001"
    sizes = f"--num-gauss={components}", f"--num-gauss-init={components // 2}", f"--num-frames={frames}"
    commands = [
        ["gmm-global-init-from-feats", "--num-threads=1", "--num-iters=20", least, *sizes, feats, model],
        ["subsample-feats", "--n=5", feats, fifth],
        ["gmm-gselect", "--n=30", model, fifth, chosen],
        *4
        * [
            ["gmm-global-acc-stats", f"--gselect={chosen}", model, fifth, acc],
            ["gmm-global-est", least, model, acc, model],
        ],
    ]
    usages = [run(work.kaldi(str(program)), *words)[0] for program, *words in commands]
    return Usage(*np.sum(usages, axis=0)), _from_kaldi(work, model)


def training(work: Workload) -> Iterator[Result]:
    """sv gets the least effort whose likelihood on other speakers' frames is at least Kaldi's."""
    held_out = np.concatenate(list(open_features(work.features("test", "small")).values()))
    output = work.scratch / "ubm.h5"
    # The recipe samples about 250 frames per component: 500,000 for 2048.
    for size, components in zip(SIZES, (128, 512), strict=True):
        feats = work.features("background", size)
        theirs, gmm = _kaldi_ubm(work, work.ark(feats), components, 250 * components)
        wanted = gmm.log_likelihoods(held_out).mean(dtype=float)
        for effort in EFFORTS:
            words = ["train-ubm", "--components", components, *effort]
            run(*SV, *words, feats, output)
            if (reached := open_gmm(output).log_likelihoods(held_out).mean(dtype=float)) >= wanted:
                break
        name = f"`{' '.join(map(str, words))}`"
        ours = stage(*words, feats, output)
        yield Race(name, f"{frame_count(feats):,} frames", *ours, "Kaldi's UBM recipe", theirs, 10)
        yield Figure(f"{name}: Kaldi's held-out log-likelihood per frame less sv's", wanted - reached, 0)


def _models(work: Workload) -> AdaptedGmms:
    return AdaptedGmms(Archives([work.models(COMPONENTS)]).all)


def scoring(work: Workload) -> Iterator[Race]:
    """Kaldi shortlists once, and then scores the UBM and each model on the shortlist."""
    models, small = _models(work), work.features("test", "small")
    names, chosen = list(models), f"ark:{work.scratch}/chosen.ark"
    gmms = [models.only_ubm(), *(models[name] for name in names[:MODELS])]
    files = [to_kaldi(work, gmm, str(index)) for index, gmm in enumerate(gmms)]
    usages = [run(work.kaldi("gmm-gselect"), f"--n={TOP}", files[0], work.ark(small), chosen)[0]]
    likes = work.kaldi("gmm-global-get-frame-likes"), "--average=true", f"--gselect={chosen}"
    usages += [run(*likes, file, work.ark(small), "ark,t:-")[0] for file in files]
    per_frame = Usage(*np.sum(usages, axis=0)).times(1 / frame_count(small))
    for size in SIZES:
        feats, generator = work.features("test", size), np.random.default_rng(0)
        # Each utterance meets its own draw of models, as in an evaluation. That is the harder case for sv.
        pairs = [(model, name) for name in open_features(feats) for model in generator.permutation(names)[:MODELS]]
        task = write_list(work.scratch / "scoring" / "trials", pairs).parent
        ours = stage("score", task, work.models(COMPONENTS), feats, work.scratch / "scores.txt")
        rival = "`gmm-gselect`, `gmm-global-get-frame-likes`" + SCALED * (size == "large")
        frames = frame_count(feats)
        yield Race(f"`score`, {MODELS} GMMs each", f"{frames:,} frames", *ours, rival, per_frame.times(frames), 20)


def _dense_derivatives(gmm: Gmm, utterances: list[np.ndarray]) -> None:
    linear = gmm.means * gmm.precisions
    constants = gmm.constants - 0.5 * (gmm.means * linear).sum(axis=1)
    matrix = np.vstack([linear.T, constants, -0.5 * gmm.precisions.T]).astype(np.float32)
    means, scales = gmm.means.T.astype(np.float32), (1 / gmm.deviations.T).astype(np.float32)
    for expanded in utterances:
        sums = np.zeros((gmm.dim + 1, gmm.components), np.float32)
        for block in np.split(expanded, range(256, len(expanded), 256)):
            shares = block @ matrix
            shares -= shares.max(axis=1, keepdims=True)
            np.exp(np.maximum(shares, -60, out=shares), out=shares)
            sums += (block[:, : gmm.dim + 1] / shares.sum(axis=1, keepdims=True)).T @ shares
        (sums[:-1] - sums[-1] * means) * scales / len(expanded)


def mapping(work: Workload) -> Iterator[Race]:
    """The derivative kernel's features, inside one process. sv's time includes its shortlists."""
    from sv.kernels.score_space import ScoreSpace

    models = _models(work)
    ubm, gmms = models.only_ubm(), list(models.values())
    utterances = list(open_features(work.features("background", "small")).values())
    expanded = [np.hstack([each, np.ones((len(each), 1), np.float32), each**2]) for each in utterances]
    dense = call(lambda: _dense_derivatives(gmms[0], expanded))

    def derivatives() -> None:
        tiles: list[Targets] = side_by_side(ubm, [coefficients(ubm, gmm) for gmm in gmms])
        spaces = [ScoreSpace(gmm, ubm.centre, ("means",), "frames", "deviation") for gmm in gmms]
        shortlists, out = [ubm.shortlist(each, TOP) for each in utterances], np.empty(ubm.means.size, np.float32)
        for index, tile in enumerate(tiles):
            for frames, shortlist in zip(utterances, shortlists, strict=True):
                sums = tile.evaluate(frames, shortlist, 1).sums
                for lane in range(tile.count):
                    spaces[index * tiles[0].count + lane].fill(sums[:, lane], len(frames), out)

    size = f"{sum(map(len, utterances)):,} frames, {len(gmms)} targets"
    rival = "dense NumPy (scaled from one target)"
    yield Race("mapping under targets, in process", size, call(derivatives), None, rival, dense.times(len(gmms)), 50)
