"""Generated data, and archives written with plain h5py as a user would."""

import shutil
import subprocess
import sys

import h5py
import numpy as np
import soundfile

SV = [sys.executable, "-P", "-m", "sv"]


def process(*words, status=0, **options):
    """Run sv as a process of its own, as recipes need."""
    done = subprocess.run([*SV, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def sound(data, name):
    """An utterance of a DataDir, as samples and their rate."""
    recording, start, end, _ = data.segments[name]
    samples, rate = soundfile.read(data.audio(recording), dtype="int16")
    return samples[round(start * rate) : None if end < 0 else round(end * rate)], rate


def write_archive(path, kind, ids=None, attributes=(), **datasets):
    with h5py.File(path, "w") as file:
        file.attrs.update({"kind": kind, "format_version": 1, **dict(attributes)})
        if ids is not None:
            file.create_dataset("ids", data=list(ids), dtype=h5py.string_dtype())
        for name, values in datasets.items():
            file[name.replace("__", "/")] = values
    return path


def write_features(path, utterances):
    offsets = np.cumsum([0, *map(len, utterances.values())])
    frames = np.concatenate(list(utterances.values())).astype(np.float32)
    return write_archive(path, "features", utterances, offsets=offsets, frames=frames)


def read_features(path):
    with h5py.File(path) as file:
        return dict(zip(file["ids"].asstr(), np.split(file["frames"][()], file["offsets"][1:-1]), strict=True))


def read_rows(path, name):
    with h5py.File(path) as file:
        return dict(zip(file["ids"].asstr(), file[name][()], strict=True))


def read_gmm(path):
    with h5py.File(path) as file:
        return tuple(file[name][()] for name in ("weights", "means", "variances"))


def write_list(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def read_scores(path):
    rows = map(str.split, path.read_text(encoding="utf-8").splitlines())
    return {(model, utterance): float(score) for model, utterance, score in rows}


def disagreement(scores, reference):
    """The root mean square difference, as a share of the reference's standard deviation."""
    assert scores.keys() == reference.keys()
    ours, theirs = (np.array([each[trial] for trial in reference]) for each in (scores, reference))
    return np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.std()


class World:
    """Frames from a mixture whose means move with the speaker and, along two directions, with the session."""

    def __init__(self, folder, dim=5, background=16, speakers=6, seed=0):
        generator = np.random.default_rng(seed)
        centres, sessions = generator.normal(0, 2, (8, dim)), generator.normal(0, 0.25, (2, 8, dim))
        self.folder, self.task = folder, folder / "task"
        self.frames, self.speakers = {}, {}
        self.ids = {"background": [], "enrol": [], "test": []}
        for number in range(background + speakers):
            voice = centres + generator.normal(0, 0.25, centres.shape)
            parts = ["background"] * 3 if number < background else ["enrol"] * (1 + number % 2) + ["test"] * 4
            for take, part in enumerate(parts):
                name, count = f"s{number:02d}-{take}", generator.integers(120, 260)
                means = voice + np.tensordot(generator.normal(size=2), sessions, 1)
                frames = means[generator.integers(8, size=count)] + generator.normal(size=(count, dim))
                self.frames[name], self.speakers[name] = frames.astype(np.float32), f"s{number:02d}"
                self.ids[part].append(name)
        for part, names in self.ids.items():
            write_list(self.task / part / "utt2spk", [(name, self.speakers[name]) for name in names])
            genders = {(self.speakers[name], "fm"[int(name[1:3]) % 2]) for name in names}
            write_list(self.task / part / "spk2gender", sorted(genders))
            write_features(folder / f"{part}.h5", {name: self.frames[name] for name in names})
        self.enrolment = {}
        for name in self.ids["enrol"]:
            self.enrolment.setdefault(self.speakers[name], []).append(name)
        self.trials = {
            (model, name): model == self.speakers[name] for model in self.enrolment for name in self.ids["test"]
        }
        write_list(self.task / "models", [(model, *names) for model, names in self.enrolment.items()])
        self.key = write_list(
            self.task / "trials", [(*pair, "target" if same else "nontarget") for pair, same in self.trials.items()]
        )
        self.feats = self.background, self.enrol, self.test = [folder / f"{part}.h5" for part in self.ids]
        self.ubm, self.models, self.gmms = folder / "ubm.h5", folder / "models.h5", folder / "gmms.h5"

    def variant(self, folder, **lists):
        """Copy the task, with other rows in some of its lists."""
        shutil.copytree(self.task, folder)
        for name, rows in lists.items():
            write_list(folder / name, rows)
        return folder
