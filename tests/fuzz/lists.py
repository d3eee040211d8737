"""Mutation fuzzing of the list readers: `python tests/fuzz/lists.py [CPU_SECONDS [SEED]]`.

A reader must give a DataError or a sound result, and the compiled splitter must agree with the plain one.
"""

import math
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from sv.corpus._fields import Splitter

from sv.corpus import text
from sv.corpus.data_dir import DataDir
from sv.corpus.fields import number
from sv.corpus.scores import holds_scores, read_scores
from sv.corpus.task import read_models
from sv.corpus.trials import read_trials
from sv.errors import DataError

SAMPLES = [
    b"m1 t1 target\nm1 t2 nontarget tel\nm2 t1 imp\n",
    b"1 id1/a.wav id2/b.wav\n0 id1/a.wav id3/c.wav\n",
    b'modelid,segmentid,side,targettype\r\n"m1",t1,a,target\r\nm2,t1,,nontarget\r\n',
    b"m1 t1 0.25\nm1 t2 -1.5e-3\nm2 t1 12345678.901234567\n",
    b"model\tutterance\tnote\tscore\nm1\tt1\t\t0,5\nm2\tt1\tsome words\t-3\n",
    b"utterance;speaker\nu1;f\nu2;m\n",
    b"u1 r1 0 1.5\nu2 r1 1.5 -1 B\n",
    b"r1 some folder/a.wav\nr2 cat b.wav |\n",
]
PIECES = [
    *(bytes([byte]) for byte in b" \t,;\"'\n\r\0\x0b\x1c\xff-+.#019e_"),
    *(each.encode() for each in "\ufeff\xa0\x85\u2003\u2028\u3000\u2212é話٣"),
    *b"nan inf 1e999 0x10 1,234 target model score label utterance speaker".split(),
    b"9" * 400,
]


def mutated(generator):
    data = bytearray(generator.choice(SAMPLES))
    for _ in range(generator.choice([1, 1, 2, 3, 8])):
        start = generator.randrange(len(data) + 1)
        other = generator.choice(SAMPLES)
        piece = generator.choice([generator.choice(PIECES)] * 4 + [b"", other[generator.randrange(len(other)) :]])
        data[start : start + generator.choice([0, 0, 1, 3, 20, 99])] = piece
    return bytes(data)


def check_splitter(content):
    splitter = Splitter(text.split, number, 2, 0)
    splitter.feed(content.encode())
    words, rows = splitter.words, list(filter(None, map(text.split, content.split("\n"))))
    assert list(splitter.lengths) == list(map(len, rows))
    assert [words[code] for code in splitter.codes if code >= 0] == [each for row in rows for each in row[:2] + row[3:]]
    np.testing.assert_array_equal(splitter.numbers, [number(row[2]) if len(row) > 2 else math.nan for row in rows])


def check_trials(trials):
    pairs = list(trials.pairs())
    assert len(set(pairs)) == len(pairs)
    assert all(name.split() == [name] for pair in pairs for name in pair)
    assert all(trials.having(name).any() for name in trials.conditions())


def check(data, folder):
    """Give the bytes to every reader."""
    path = folder / "list"
    path.write_bytes(data)
    with suppress(DataError):
        check_splitter("".join(text.chunks(path)))
    with suppress(DataError):
        check_trials(read_trials(path))
    with suppress(DataError):
        scores = read_scores(path)
        check_trials(scores.trials)
        assert len(scores.values) == len(scores.trials) and np.isfinite(scores.values).all()
    with suppress(DataError):
        assert all(read_models(path).values())
    holds_scores(path)
    for name, part in (
        ("wav.scp", "recordings"),
        ("segments", "segments"),
        ("utt2spk", "speakers"),
        ("spk2utt", "speakers"),
        ("spk2gender", "genders"),
    ):
        path = path.rename(folder / name)
        with suppress(DataError):
            getattr(DataDir(folder), part)
    path.unlink()


def main(seconds=60, seed=0):
    generator, count = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < seconds:
            data, count = mutated(generator), count + 1
            try:
                check(data, Path(folder))
            except Exception as error:
                error.add_note(f"The input was {data!r}")
                raise
    print(f"{count} inputs, and no fault")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
