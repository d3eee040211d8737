"""Miniatures of corpus releases, in their published layouts, with synthetic voices."""

from functools import cache

import numpy as np
import soundfile

from sv.corpus.preparers.synthetic import _speak, _voice

SPEAKERS, TAKES = range(4), range(1, 4)
GENDERS = {"f": "female", "m": "male"}


def gender(speaker):
    return "fm"[speaker % 2]


@cache
def speech(speaker, take, seconds=1.5):
    voice = _voice(np.random.default_rng(speaker), gender(speaker))
    return _speak(voice, seconds, np.random.default_rng([speaker, take])).clip(-1, 1)


def write_audio(path, signal, rate=8000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, signal, rate, **options)
    return path


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def segment(speaker, take):
    return f"t{chr(97 + speaker)}{chr(97 + take)}x"


def side(speaker, take):
    return "ab"[(speaker // 2 + take) % 2]


def call(folder, speaker, take, sides=True):
    """Write a call that has a stranger on its other side, and return its entry in a list."""
    both = [speech(speaker, take), speech(99, take)][:: 1 if side(speaker, take) == "a" else -1]
    signal = np.column_stack(both) if sides else speech(speaker, take)
    write_audio(folder / f"{segment(speaker, take)}.sph", signal, format="NIST", subtype="ULAW")
    return f"{segment(speaker, take)}.sph" + (f":{side(speaker, take).upper()}" if sides else "")


def trials(speakers=SPEAKERS):
    """Yield each trial's claimed speaker, true speaker, take and label. Speaker s has the model 100s."""
    for claimed in speakers:
        for heard in speakers:
            for take in TAKES if gender(claimed) == gender(heard) else ():
                yield claimed, heard, take, "target" if claimed == heard else "nontarget"


def key(sides=True):
    """Return the label of each trial, under the ids that a task gives it."""
    return {
        (f"100{claimed}", segment(heard, take) + (f"_{side(heard, take)}" if sides else "")): label
        for claimed, heard, take, label in trials()
    }


def _model_lists(root, name, speakers, takes, models=100):
    for letter, folder in GENDERS.items():
        lines = [
            f"{models}{each} " + ",".join(call(root / "train" / "data", each, take) for take in takes)
            for each in speakers
            if gender(each) == letter
        ]
        write_lines(root / "train" / folder / name, lines)


def sre02(root):
    for each in SPEAKERS:
        path = root / "TRAIN" / GENDERS[gender(each)].upper() / f"100{each}.SPH"
        write_audio(path, speech(each, 0), format="NIST", subtype="ULAW")
    for letter, folder in GENDERS.items():
        own = [each for each in SPEAKERS if gender(each) == letter]
        models = " ".join(f"100{each}" for each in own)
        tests = [call(root / "test" / folder, each, take, sides=False)[:-4] for each in own for take in TAKES]
        write_lines(root / "test" / folder / "detect1.ndx", [f"{test} {models}" for test in tests])
    write_lines(
        root / "doc" / "detect1.key", [f"{segment(each, take)} 100{each}" for each in SPEAKERS for take in TAKES]
    )
    return root


def sre05(root):
    """Other speakers, each with a model of one call and another of three, which share the first."""
    _model_lists(root, "1conv4w.trn", range(10, 16), [0], 20)
    _model_lists(root, "3conv4w.trn", range(10, 16), [0, 1, 2], 30)
    return root


def sre06(root):
    _model_lists(root, "1conv4w.trn", SPEAKERS, [0])
    index = [f"100{c} {gender(c)} {call(root / 'test', h, t)[:-6]} {side(h, t).upper()}" for c, h, t, _ in trials()]
    write_lines(root / "trials" / "1conv4w-1conv4w.ndx", index)
    models = [f"100{s} 1conv4w 900{s} {gender(s)} ENG {segment(s, 0)}.sph:{side(s, 0)}" for s in SPEAKERS]
    write_lines(root / "keys" / "sre06_model_key_v9.txt", models)
    tests = [f"{segment(s, t)} 1conv4w x x 900{s} {gender(s)} {side(s, t)} ENG" for s in SPEAKERS for t in TAKES]
    write_lines(root / "keys" / "sre06_test_seg_key_short.txt", tests)
    return root


def _flags(take, count):
    """Takes 1 and 2 are in the last condition but two, and no others have any trials."""
    return ",".join("Y" if at == count - 2 and take < 3 else "N" for at in range(1, count + 1))


def sre08(root):
    _model_lists(root / "LDC2011S05" / "data", "short2.trn", SPEAKERS, [0])
    data = root / "LDC2011S08" / "data"
    index = [f"100{c} {gender(c)} {call(data / 'test/data/short3', h, t)}" for c, h, t, _ in trials()]
    write_lines(data / "trials" / "short2-short3.ndx", index)
    keys = data / "keys" / "NIST_SRE08_KEYS.v0.1"
    rows = [f"100{c},{segment(h, t)},{side(h, t)},{label},{_flags(t, 8)}" for c, h, t, label in trials()]
    header = "model_id,segment_id,channel,trial_type," + ",".join(f"is_{at}" for at in range(1, 9))
    write_lines(keys / "trial-keys" / "NIST_SRE08_short2-short3.trial.key", [header, *reversed(rows)])
    rows = [f"100{s},{gender(s)},{segment(s, 0)}:{side(s, 0)},900{s},phonecall" for s in SPEAKERS]
    header = "model_id,gender,segment_id,speaker_id,speech_type"
    write_lines(keys / "model-keys" / "NIST_SRE08_short2.model.key", [header, *rows])
    return root


def sre10(root):
    """The key does not score the last trial."""
    data = root / "data" / "phonecall" / "tel"
    write_lines(root / "train" / "core.trn", [f"100{s} {gender(s)} phonecall/tel/{call(data, s, 0)}" for s in SPEAKERS])
    index = [f"100{c} {gender(c)} phonecall/tel/{call(data, h, t)}" for c, h, t, _ in trials()]
    write_lines(root / "trials" / "core-core.ndx", index)
    rows = [
        f"100{c},{segment(h, t)},{side(h, t)},{label},{'N' if (c, h, t) == (3, 3, 3) else 'Y'},{_flags(t, 9)}"
        for c, h, t, label in trials()
    ]
    write_lines(root / "keys" / "core-core.trialkey.csv", ["model,segment,channel,target,is_scored", *rows])
    write_lines(root / "keys" / "core.modelkey.csv", ["model,speaker", *(f"100{s},900{s}" for s in SPEAKERS)])
    return root


def sre16(root):
    def table(path, *rows):
        write_lines(release / path, ["\t".join(map(str, row)) for row in rows])

    release, calls = root / "data" / "eval" / "R149_0_1", [(s, t) for s in SPEAKERS for t in range(4)]
    for speaker, take in calls:
        call(release / "data" / ("test" if take else "enrollment"), speaker, take, sides=False)
    for speaker in range(10, 16):
        call(root / "data" / "dev" / "R148_0_0" / "data" / "unlabeled" / "major", speaker, 0, sides=False)
    head = ("modelid", "segment", "side")
    table("docs/sre16_eval_enrollment.tsv", head, *((f"100{s}", segment(s, 0), "a") for s in SPEAKERS))
    rows = [(f"100{c}", segment(h, t), "a", label) for c, h, t, label in trials()]
    table("docs/sre16_eval_trials.tsv", head, *(row[:3] for row in rows))
    table("docs/sre16_eval_trial_key.tsv", (*head, "targettype"), *rows)
    table("docs/sre16_eval_segment_key.tsv", ("segment", "call_id"), *((segment(s, t), f"{s}{t}") for s, t in calls))
    languages = ((f"{s}{t}", ["tgl", "yue"][s % 2]) for s, t in calls)
    table("metadata/calls.tsv", ("call_id", "language_id"), *languages)
    sides = ((f"{s}{t}", "", f"900{s}") for s, t in calls)
    table("metadata/call_sides.tsv", ("call_id", "phone_id", "subject_id"), *sides)
    table("metadata/subjects.tsv", ("subject_id", "sex"), *((f"900{s}", gender(s).upper()) for s in SPEAKERS))
    return root


def polycost(root):
    def item(speaker, take):
        tag = f"{person(speaker)}/{take + 1:02d}/SEN01"
        write_audio(root / f"{tag}.ALW".lower(), speech(speaker, take), format="RAW", subtype="ALAW")
        return tag

    def person(speaker):
        return f"{gender(speaker).upper()}{speaker:03d}"

    world = " ".join(item(speaker, 0) for speaker in range(10, 16))
    write_lines(root / "doc" / "be1" / "world.exp", ["<html><title\n></title>", f"enroll W {world}  # the world"])
    lines = [f"enroll {person(each)} {item(each, 0)}" for each in SPEAKERS]
    lines += [f"{person(heard)} {person(claimed)} {item(heard, take)}" for claimed, heard, take, _ in trials()]
    write_lines(root / "doc" / "be1" / "clients.exp", lines)
    write_lines(root / "doc" / "be2" / "clients.exp", ["enroll F000 F000/01/DIG01"])
    return root


def librispeech(root):
    """Two women with two chapters of 62 s each, and one other speaker in each subset of the background."""
    subsets = {"dev-clean": [0, 2], "dev-other": [10], "test-other": [11], "train-clean-5": [12]}
    subsets["train-clean-100"] = [13]
    for subset, speakers in subsets.items():
        for speaker, chapter, number in np.ndindex(len(speakers), 2, 2):
            name = f"{speakers[speaker]}/{chapter}/{speakers[speaker]}-{chapter}-000{number}.flac"
            signal = np.resize(speech(speakers[speaker], 2 * chapter + number), 8000 * (31 if speakers[0] == 0 else 9))
            write_audio(root / subset / name, signal.repeat(2), 16000, compression_level=0)
    rows = [
        f"{each:<4} | {gender(each).upper()} | {subset} | 8.0 | A|B" for subset in subsets for each in subsets[subset]
    ]
    write_lines(root / "SPEAKERS.TXT", [";ID  |SEX| SUBSET |MINUTES| NAME", *rows])
    return root


def voxceleb(root):
    def clip(speaker, take, part="test"):
        name = f"id100{speaker:02d}/-vid_{max(take, 1)}/0000{take}.wav"
        write_audio(root / part / "wav" / name, speech(speaker, take).repeat(2), 16000)
        return name

    for speaker in range(10, 16):
        clip(speaker, 0, "dev")
    write_lines(root / "veri_test2.txt", [f"{int(c == h)} {clip(c, 0)} {clip(h, t)}" for c, h, t, _ in trials()])
    rows = [f"id100{each:02d}\tName_{each}\t{gender(each)}\tNew Zealand\tdev" for each in range(16)]
    write_lines(root / "vox1_meta.csv", ["VoxCeleb1 ID\tVGGFace1 ID\tGender\tNationality\tSet", *rows])
    return root


def lab(root, counts):
    """Speakers with these numbers of recordings, in several formats and rates."""
    for speaker, count in enumerate(counts):
        for take in range(count):
            ending, factor = [("wav", 1), ("FLAC", 2), ("aiff", 6)][(speaker + take) % 3]
            path = root / f"Zoë O'Neil {speaker}" / f'day "{take}".{ending}'
            write_audio(path, speech(speaker, take).repeat(factor), 8000 * factor)
    return root
