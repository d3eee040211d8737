"""Whole systems at the size of real evaluations. The workloads are for timing only: their error rates mean nothing."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.gmm import COMPONENTS, kaldi_pass
from benchmarks.results import Figure, Race, Result
from benchmarks.timing import SV, run
from benchmarks.workload import RATE, Workload, frame_count, write_list, write_wav
from sv.archive.output import Output
from sv.archive.tables import TableWriter
from sv.corpus.audio import read_audio
from sv.jobs.steps import RECORD, Step

# Of each gender. A test file is listed ten times, under different ids.
ENROLMENTS, TEST_FILES, LISTINGS, TRIALS_EACH = {"f": 191, "m": 139}, {"f": 213, "m": 144}, 10, 11
PROTOCOL = "training_data=enrol", "ubm_gender=same", "impostor_gender=same"


def _stages(name: str, folder: Path, most_mb: int) -> Iterator[Figure]:
    """Yield the CPU time of each kind of stage in a work folder, and the greatest peak of memory."""
    records = [Step(path.parent).record() for path in folder.glob(f"steps/*/{RECORD}")]
    for stage in sorted({each["stage"] for each in records}):
        own = [each for each in records if each["stage"] == stage]
        what = f"{name}: CPU s in `{stage}` ({len(own)} runs, peak {max(each['peak_mb'] for each in own):,} MB)"
        yield Figure(what, sum(each["cpu_seconds"] for each in own))
    yield Figure(f"{name}: peak MB of any stage", max(each["peak_mb"] for each in records), most_mb)


def _speech(work: Workload, gender: str) -> np.ndarray:
    """Return all the task's speech of one gender, speaker after speaker."""
    files = sorted(
        (data.speakers[name], data.audio(name))
        for data in work.task.parts().values()
        for name in data.ids
        if data.gender(name) == gender
    )
    return np.concatenate([read_audio(file).samples[:, 0] for _, file in files])


def _sre02_task(work: Workload) -> Path:
    """Each enrolment is the next 120 s of its gender's speech. A test is cut from the stretch of its target."""
    task, generator = work.scratch / "sre02", np.random.default_rng(0)
    enrol, test, trials = {}, {}, []
    for gender, count in ENROLMENTS.items():
        speech, models = _speech(work, gender), [f"{gender}{index}" for index in range(count)]
        starts = np.linspace(0, len(speech) - 120 * RATE, count).astype(int)
        for model, start in zip(models, starts, strict=True):
            enrol[model] = task / "audio" / f"{model}.wav"
            write_wav(enrol[model], speech[start : start + 120 * RATE])
        for index, seconds in enumerate(np.linspace(15, 49, TEST_FILES[gender])):
            own, file = generator.integers(count), task / "audio" / f"test-{gender}{index}.wav"
            write_wav(file, speech[starts[own] + generator.integers(70 * RATE) :][: int(seconds * RATE)])
            for listing in range(LISTINGS * work.tests):
                test[name := f"{file.stem}-{listing}"] = file
                others = (own + 1 + generator.permutation(count - 1)[: TRIALS_EACH - 1]) % count
                trials += [(models[own], name, "target"), *((models[k], name, "nontarget") for k in others)]
    write_list(task / "enrol" / "wav.scp", enrol.items())
    write_list(task / "enrol" / "utt2spk", zip(enrol, enrol, strict=True))
    write_list(task / "enrol" / "spk2gender", ((model, model[0]) for model in enrol))
    write_list(task / "test" / "wav.scp", test.items())
    shutil.copytree(work.data("background", "small"), task / "background")
    return write_list(task / "trials", trials).parent


def sre02(work: Workload) -> Iterator[Result]:
    """`thesis-best` under the thesis's protocol, from audio to report."""
    task, folder, per_frame = _sre02_task(work), work.scratch / "sre02-work", kaldi_pass(work)
    settings = [f"--set={each}" for each in PROTOCOL]
    usage, _ = run(*SV, "run", "experiment", "--systems=thesis-best", *settings, task, folder)
    frames = frame_count(*folder.glob("steps/extract-*/features.h5"))
    tests = sum(TEST_FILES.values()) * LISTINGS * work.tests
    size = f"{sum(ENROLMENTS.values())} models, {tests * TRIALS_EACH:,} trials, {frames:,} frames"
    rival = f"one pass of `gmm-global-acc-stats` at {COMPONENTS} components (scaled from the small size)"
    yield Race("`thesis-best`, SRE 2002's shape", size, usage, None, rival, per_frame.times(frames), 2)
    yield from _stages("SRE 2002", folder, 2048)


def _generated(path: Path, speakers: dict[str, int], frames: int) -> Path:
    """Write utterances of about `frames` frames, from a mixture whose means move with the speaker."""
    generator = np.random.default_rng(0)
    centres, noise = (generator.standard_normal((rows, 31), np.float32) for rows in (256, 2**18))
    pool = centres[generator.integers(len(centres), size=len(noise))] + noise
    voices = 0.1 * generator.standard_normal((max(speakers.values()) + 1, 31), np.float32)
    with Output(path).archive("features", "utterance") as file:
        table = TableWriter(file)
        for name, speaker in speakers.items():
            start, count = generator.integers(len(pool) - 2 * frames), generator.integers(frames // 2, frames * 3 // 2)
            table.append(name, frames=pool[start : start + count] + voices[speaker])
        table.finish()
    return path


def voxceleb(work: Workload) -> Iterator[Result]:
    """`fisher` on generated features: 150,000 background utterances, 4,700 models and 37,600 trials."""
    task, folder, generator = work.scratch / "voxceleb", work.scratch / "voxceleb-work", np.random.default_rng(0)
    background = {f"id{index % 1200}/video{index // 8400}/{index}": index % 1200 for index in range(150_000)}
    evaluation = {f"id{1200 + index % 40}/video/{index}": 1200 + index % 40 for index in range(4700)}
    for part, speakers in (("background", background), ("enrol", evaluation), ("test", evaluation)):
        write_list(task / part / "utt2spk", speakers.items())
    names = list(evaluation)
    write_list(task / "models", zip(names, names, strict=True))
    pairs = [(k, (k + 1 + gap) % len(names)) for k in range(len(names)) for gap in generator.permutation(4699)[:8]]
    write_list(task / "trials", ((names[model], names[test]) for model, test in pairs))
    feats = _generated(task / "background.h5", background, 200), _generated(task / "evaluation.h5", evaluation, 800)

    def step(*words: object) -> str:
        # A direct child would report this process's peak memory as its own, so a shell forks it.
        return run("sh", "-c", '"$@"; exit', "sh", *SV, "step", "--work", folder, *words)[1].strip()

    # Further passes would take more time, and no more memory.
    kernel = step("compute-kernel", "fisher", task, step("train-ubm", "--passes", 1, feats[0]), *feats)
    step("score", task, step("train-svm", kernel), kernel)
    yield from _stages("VoxCeleb", folder, 4096)
