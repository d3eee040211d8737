"""Sharded and threaded stages give the results of whole ones."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import toy

# A site's runner as careless as Kaldi's own: it replaces JOB everywhere, and quotes nothing.
SITE_RUNNER = r"""#!/usr/bin/env bash
echo "$PWD $*" >>"${0%/*}/calls"
while [[ $1 == --* ]]; do shift 2; done
last=${1##*:} log=$2
shift 2
for ((job = 1; job <= last; job++)); do
  line="$* >$log 2>&1"
  if [[ -e ${0%/*}/break-$job ]]; then line="echo the node fell over >$log; false"; fi
  eval "${line//JOB/$job}" || failed=1
done
exit ${failed:-0}
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("queue.pl").write_text(SITE_RUNNER)
    Path("queue.pl").chmod(0o755)
    return lambda: Path("calls").read_text().splitlines()


def scores_of(sv, world, folder, shards, threads):
    """Run each kind of system by hand, in shards, from EM to the scores."""
    folder.mkdir()

    def split(name, *words, merge=False):
        parts = [folder / f"{k}-{name}" for k in range(shards, 0, -1)]
        for number, part in zip(range(shards, 0, -1), parts, strict=True):
            sv(*words, "--threads", threads, "--shard", f"{number}/{shards}", part)
        if merge:
            sv("merge", *parts, folder / name)
        return [folder / name] if merge else parts

    ubm, task = folder / "ubm.h5", world.task
    sv("train-ubm", "--components", 8, "--threads", threads, "--passes", int(shards == 1), world.background, ubm)
    if shards > 1:
        sv("update-ubm", *split("stats.h5", "accumulate-stats", ubm, world.background), ubm)
    models = split("models.h5", "map-adapt", "--models", task, ubm, world.enrol)
    gmms = split("gmms.h5", "map-adapt", ubm, *world.feats, merge=True)
    found = {"gmm": split("gmm.txt", "score", task, *models, world.test, merge=True)}
    for kind, inputs, merge in [
        ("fisher", [ubm, *world.feats], False),
        ("parametric", gmms, True),
        ("derivative", [*models, *world.feats], True),
    ]:
        kernel = split(f"{kind}.h5", "compute-kernel", kind, task, *inputs, merge=merge)
        svms = split(f"{kind}-svms.h5", "train-svm", *kernel, merge=merge)
        found[kind] = split(f"{kind}.txt", "score", task, *svms, *kernel, merge=True)
    return {name: toy.read_scores(path) for name, (path,) in found.items()}


@pytest.fixture(scope="module")
def whole(sv, world, tmp_path_factory):
    return scores_of(sv, world, tmp_path_factory.mktemp("whole") / "run", 1, 1)


@pytest.mark.parametrize(("shards", "threads"), [(1, 3), (2, 1), (7, 2)])
def test_scores_agree_across_shards_and_threads(sv, world, whole, tmp_path, shards, threads):
    for name, scores in scores_of(sv, world, tmp_path / "run", shards, threads).items():
        spread = np.std(list(whole[name].values()))
        assert scores.keys() == world.trials.keys()
        assert max(abs(scores[trial] - whole[name][trial]) for trial in scores) < 1e-3 * spread, name
    with h5py.File(tmp_path / "run/parametric.h5") as file:
        assert len(file["blocks"]) == 1 and "shard" not in file.attrs


def test_there_may_be_more_shards_than_speakers_or_utterances(sv, tmp_path):
    tiny = toy.World(tmp_path, background=2, speakers=1)
    many, one = (scores_of(sv, tiny, tmp_path / str(shards), shards, 1) for shards in (7, 1))
    assert all(toy.disagreement(many[name], one[name]) < 1e-3 for name in one)


def test_extraction_shards_with_nothing_to_do_merge_too(sv, voices, tmp_path):
    total = len((voices / "enrol/wav.scp").read_text().splitlines()) + 2
    for number in range(1, total + 1):
        sv("extract-plp", "--shard", f"{number}/{total}", voices / "enrol", tmp_path / f"raw{number}.h5")
        sv("warp", tmp_path / f"raw{number}.h5", tmp_path / f"warped{number}.h5")
    sv("merge", *tmp_path.glob("warped*"), tmp_path / "merged.h5")
    sv("extract-plp", voices / "enrol", tmp_path / "whole.h5")
    sv("warp", tmp_path / "whole.h5", tmp_path / "expected.h5")
    with h5py.File(tmp_path / "merged.h5") as merged, h5py.File(tmp_path / "expected.h5") as expected:
        assert merged.keys() == expected.keys() and merged.attrs["frame_shift"] == expected.attrs["frame_shift"]
        assert all(np.array_equal(merged[name], expected[name]) for name in expected)


def test_a_sharded_ubm_is_the_whole_one(sv, world, tmp_path):
    words = ["train-ubm", "--components", 8, "--passes", 2, "--variance-floor", 0.3, world.background]
    paths = [sv("step", "--work", tmp_path / str(nj), "--nj", nj, *words).out.strip() for nj in (1, 2)]
    assert Path(paths[0]).parent.name == Path(paths[1]).parent.name
    for one, two in zip(*map(toy.read_gmm, paths), strict=True):
        np.testing.assert_allclose(one, two, rtol=1e-5)


def test_a_failed_job_is_named_and_a_rerun_repeats_only_that(sv, world, site):
    words = [
        "step",
        "--work",
        "exp",
        "--nj",
        3,
        "--threads",
        2,
        "--cmd",
        "./queue.pl --mem 2G",
        "map-adapt",
        "--tau",
        1,
    ]
    Path("break-2").touch()
    error = sv(*words, world.ubm, *world.feats, status=1).err
    assert "1 of 3 jobs failed (2)" in error and "the node fell over" in error
    Path("break-2").unlink()
    output = Path(sv(*words, world.ubm, *world.feats).out.strip())
    assert [call.split()[:6] for call in site()] == [
        [str(Path.cwd()), "--mem", "2G", "--num-threads", "2", f"JOB=1:{count}"] for count in (3, 1)
    ]
    found, expected = toy.read_rows(output, "means"), toy.read_rows(world.gmms, "means")
    assert found.keys() == expected.keys() and all(np.array_equal(found[name], expected[name]) for name in found)
    assert {path.suffix for path in (output.parent / "jobs").iterdir()} == {".sh", ".log"}


@pytest.mark.parametrize("cmd", ["local", "./queue.pl"])
def test_paths_may_hold_spaces_quotes_and_the_word_job(sv, world, site, cmd):
    odd = Path('it\'s a "JOB" $(touch ran) 100%')
    odd.mkdir()
    shutil.copy(world.enrol, odd / "JOB 1.h5")
    output = sv("step", "--work", odd / "JOB", "--nj", 2, "--cmd", cmd, "map-adapt", world.ubm, odd / "JOB 1.h5").out
    assert list(toy.read_rows(output.strip(), "means")) == world.ids["enrol"]
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize(
    ("cmd", "status", "message"),
    [
        ("absent.pl", 2, "not a program"),
        ("local '", 2, "quote"),
        ("local --gpus 2", 1, "--gpus"),
        ("true", 1, "no log"),
    ],
)
def test_a_runner_that_runs_nothing_is_reported(sv, world, tmp_path, cmd, status, message):
    assert (
        message in sv("step", "--work", tmp_path, "--cmd", cmd, "map-adapt", world.ubm, world.enrol, status=status).err
    )


def test_a_job_that_skips_bad_audio_says_so_after_the_merge(sv, voices, tmp_path):
    good = (voices / "enrol" / (voices / "enrol/wav.scp").read_text().splitlines()[0].split(maxsplit=1)[1]).resolve()
    toy.write_list(tmp_path / "data/wav.scp", [("good", good), ("lost", "gone.wav")])
    words = ["step", "--work", tmp_path, "--nj", 2]
    assert "utterance 'lost'" in sv(*words, "extract-plp", tmp_path / "data", status=1).err
    assert "skipped as bad: 'lost'" in sv(*words, "--flag", "skip-bad", "extract-plp", tmp_path / "data").err
