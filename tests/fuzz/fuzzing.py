"""Mutation fuzzing of the archive readers and the interchange parsers.

A case passes if the stage succeeds or refuses it with a message. Any other exception, or a warning from NumPy, is a
finding. For a longer run than the tests make: PYTHONPATH=tests python tests/fuzz/fuzzing.py SECONDS_EACH [SEED]
"""

import random
import shutil
import struct
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import h5py
import numpy as np
import toy

from sv.cli.main import run

NUMBERS = [0, 1, -1, 255, 2**15, 2**31 - 1, -(2**31)]
WORDS = [*(struct.pack(form, each) for form in ("<i", ">i") for each in NUMBERS), b"\xff" * 4, b"\0B", b"nan", b"1e999"]
WORDS += [b"9" * 20, b"[1:0]", b"[0:1,0:9]", b"CM ", b"DV ", *(bytes([each]) for each in b"[]:,;= \n\r\0(-")]


def mutate_bytes(source, target, draw):
    data = bytearray(source.read_bytes())
    for _ in range(draw.randint(1, 3)):
        at, word = int(len(data) * draw.random() ** 2), draw.choice([*WORDS, *[draw.randbytes(1)] * 20, b""])
        data[at : at + draw.choice([len(word)] * 6 + [0, 7, len(data)])] = word
    target.write_bytes(data)


def mutate_hdf5(source, target, draw):
    """Change one dataset, group or attribute. The file stays valid HDF5, so it is our checks that are tried."""
    shutil.copy(source, target)
    with h5py.File(target, "r+", locking=False) as file:
        names = []
        file.visit(names.append)
        attributes = [(file[name].attrs, key) for name in ["/", *names] for key in file[name].attrs]
        holder, key = draw.choice([(file, name) for name in names] + attributes)
        old = np.asarray(holder[key] if not isinstance(holder[key], h5py.Group) else 0)
        choices = [None, "text", 0, -1, 2**40, np.nan, [1, 2], np.zeros(0), h5py.Empty("f4"), np.zeros(2, "i4,i4")]
        if old.ndim and old.size:
            choices += [old[:-1], old[:1], old[::-1], old[None], old[..., :1], old[..., :0], np.concatenate([old, old])]
        if old.dtype.kind in "fiu" and old.size:
            odd = old.astype(np.float64 if old.dtype.kind == "f" else np.int64)
            odd.flat[draw.randrange(odd.size)] = draw.choice(
                [*NUMBERS, *[1e300, 1e14, 1e-300] * (old.dtype.kind == "f")]
            )
            choices += [odd] * 6 + [0 * old, old.astype(bool), old.astype("S8"), old.astype(np.float64)]
        if holder is file:
            choices += [h5py.SoftLink("/"), h5py.SoftLink(f"/{key}"), h5py.SoftLink("/" + draw.choice(names))]
        del holder[key]
        if (new := draw.choice(choices)) is not None:
            holder[key] = new.astype("S") if getattr(new, "dtype", None) in (object,) else new


def targets(folder):
    """Return each valid file, with the commands that read it. Their inputs are in `folder`, and @ is the mutant."""
    world = toy.World(folder, dim=3, background=3, speakers=2)
    toy.write_features(folder / "few.h5", {"a": world.frames["s00-0"][:12], "b": world.frames["s00-1"][:2]})
    toy.write_archive(
        folder / "vectors.h5", "vectors", world.frames, vectors=[each[0] for each in world.frames.values()]
    )
    (folder / "htk.list").write_text("htk/a.htk\nc=htk/a.htk[1,3]\nd htk/b.htk\n")
    (folder / "packed.htk").write_bytes(struct.pack(">iihH4f2h", 5, 1, 4, 0o2006, 1, 2, 3, 4, 5, 6))

    def words(line):
        return [str(folder / word[1:]) if word[0] == "/" else word for word in line.split()]

    feats = "/background.h5 /enrol.h5 /test.h5"
    for line in f"""train-ubm --components 2 /background.h5 /ubm.h5
        map-adapt --adapt means,weights,variances --models /task /ubm.h5 /enrol.h5 /models.h5
        accumulate-stats /ubm.h5 /few.h5 /stats.h5
        train-pca /background.h5 /pca.h5
        compute-kernel fisher /task /ubm.h5 {feats} /kernel.h5
        train-svm /kernel.h5 /svms.h5
        score /task /svms.h5 /kernel.h5 /scores
        export-data scores /scores /scores.h5
        export-data key /task/trials /key.h5
        export-data features --scp /a.scp /few.h5 /a.ark
        export-data features --text /few.h5 /text.ark
        export-data features --compress /few.h5 /packed.ark
        export-data features --format htk /few.h5 /htk
        export-data features --format numpy /few.h5 /npy
        export-data features /few.h5 /a.npz
        export-data vectors /vectors.h5 /vectors.npz
        export-data gmm /ubm.h5 /dubm
        export-data gmm --text /ubm.h5 /text.dubm""".splitlines():
        assert run(words(line)) == 0, line
    readers = {
        "few.h5": ["warp @", "merge @", "map-adapt /ubm.h5 @", "export-data features --format kaldi @"],
        "ubm.h5": ["map-adapt @ /few.h5", "export-data gmm @"],
        "models.h5": ["score /task @ /test.h5", "merge @"],
        "vectors.h5": ["compute-kernel vectors /task @"],
        "stats.h5": ["update-ubm @"],
        "pca.h5": ["apply-transform @ /few.h5"],
        "kernel.h5": ["train-svm @", "score /task /svms.h5 @", f"compute-kernel stored /task @ {feats}", "merge @"],
        "svms.h5": ["score /task @ /kernel.h5", "merge @"],
        "key.h5": ["import-data key @"],
        "scores.h5": ["import-data scores @"],
        "vectors.npz": ["import-data vectors @"],
        "htk.list": ["import-data features --format htk @"],
        **{name: ["import-data gmm @"] for name in ("dubm", "text.dubm")},
    }
    for name in ("a.ark", "text.ark", "packed.ark", "a.scp", "htk/a.htk", "packed.htk", "npy/a.npy", "a.npz"):
        readers[name] = ["import-data features @"]
    shown = {name: [["show", "@"]] * name.endswith(".h5") for name in readers}
    return {folder / name: [words(f"{line} /out") for line in lines] + shown[name] for name, lines in readers.items()}


def try_case(source, commands, seed):
    """Run the commands on the mutant that a seed gives."""
    folder = Path(commands[0][-1]).parent
    mutant = folder / f"mutant{source.suffix}"
    mutant.unlink(missing_ok=True)
    (mutate_hdf5 if source.suffix == ".h5" else mutate_bytes)(source, mutant, random.Random(seed))
    for command in commands:
        (folder / "out").unlink(missing_ok=True)
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            assert run([str(mutant) if word == "@" else word for word in command]) in (0, 1, 2)


if __name__ == "__main__":
    findings = set()
    with tempfile.TemporaryDirectory() as name, open("/dev/null", "w") as sys.stdout:
        for source, commands in targets(Path(name)).items():
            seed = first = int((*sys.argv, 0)[2])
            end = time.process_time() + float(sys.argv[1])
            while time.process_time() < end:
                try:
                    try_case(source, commands, seed)
                except Exception as error:
                    frames = [each for each in traceback.extract_tb(error.__traceback__) if "/sv/" in each.filename]
                    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else "the harness"
                    if place not in findings:
                        print(f"  seed {seed}, {place}: {error!r}", file=sys.stderr)
                    findings.add(place)
                seed += 1
            print(f"{source.name}: {seed - first} cases", file=sys.stderr)
    sys.exit(bool(findings))
