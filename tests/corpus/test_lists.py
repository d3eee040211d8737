import json
import random

import pytest
import toy
from fuzz import lists as fuzz
from hypothesis import given
from hypothesis import strategies as st

from sv.corpus import text
from sv.corpus.data_dir import DataDir
from sv.corpus.scores import holds_scores, read_scores
from sv.corpus.task import read_models
from sv.corpus.trials import read_trials, write_rows
from sv.errors import DataError

# Ids that collide if they are joined with nothing or with an underscore, or are read as numbers.
PAIRS = [("a", "bc"), ("ab", "c"), ("1_2", "3"), ("1", "2_3"), ("13_1", "03"), ("x/é.1", "話/2.wav")]
KEY = [(*pair, ("target", "nontarget")[k % 2]) for k, pair in enumerate(PAIRS)]
SCORES = [(*pair, f"{k / 4 - 0.5}") for k, pair in enumerate(PAIRS)]
IDS = st.text("ab01_./-:é話=<", min_size=1, max_size=9).map(lambda each: f"i{each}")


def scores_of(path, *columns):
    scores = read_scores(path, columns)
    return dict(zip(scores.trials.pairs(), scores.values.tolist(), strict=True))


def read_speakers(path):
    return text.mapping(path, "utterance", "speaker")


# Each kind of list: its file's name, a header, its rows, and how it is read.
KINDS = [
    ("trials", ["Model ID", "Segment", "Target Type"], KEY, lambda path: sorted(read_trials(path).rows())),
    ("scores", ["modelid", "segmentid", "LLR"], SCORES, scores_of),
    ("models", ["model", "utterances"], [("m1", "u1", "u2"), ("m/2", "u3")], read_models),
    ("utt2spk", ["utt_id", "spk_id"], PAIRS, lambda path: DataDir(path.parent).speakers),
    (
        "spk2utt",
        ["speaker", "utterances"],
        [("s1", "u1", "u2"), ("s2", "u3")],
        lambda path: DataDir(path.parent).speakers,
    ),
    ("spk2gender", ["Speaker", "Sex"], [("s1", "f"), ("s2", "M")], lambda path: DataDir(path.parent).genders),
    (
        "segments",
        ["utterance", "recording", "start", "end"],
        [("u1", "r", "0", "1.5"), ("u2", "r", "1.5", "-1")],
        lambda path: DataDir(path.parent).segments,
    ),
]


@st.composite
def saved(draw, header, rows):
    """Some rows as a person or a spreadsheet might save them."""
    separator = draw(st.sampled_from([" ", "   ", "\t", "\t\t", " \t", ",", ", ", ";", " ; "]))
    quote, end = draw(st.sampled_from(["", "", '"'])), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    table = separator.strip(" ") in ("\t", ",", ";")
    padding = draw(st.sampled_from(["", " ", separator]))
    lines = [separator.join(f"{quote}{cell}{quote}" for cell in row) + padding for row in draw(st.permutations(rows))]
    for _ in range(draw(st.integers(0, 2))):
        lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(["", "  ", separator * 2])))
    if draw(st.booleans()):
        lines.insert(0, separator.join(name if table else name.replace(" ", "_") for name in header))
    return draw(st.sampled_from(["", "\ufeff"])) + end.join(lines) + draw(st.sampled_from(["", end]))


@pytest.mark.parametrize(("name", "header", "rows", "read"), KINDS, ids=[kind[0] for kind in KINDS])
@given(data=st.data())
def test_a_list_reads_the_same_however_it_is_saved(tmp_path_factory, name, header, rows, read, data):
    path = toy.write_list(tmp_path_factory.mktemp("list") / name, rows)
    clean = read(path)
    assert len(clean) >= len(rows)
    path.write_bytes(data.draw(saved(header, rows)).encode())
    assert read(path) == clean


@given(st.dictionaries(st.tuples(IDS, IDS), st.floats(-1e99, 1e99), min_size=1), st.sampled_from(["r", ".6f", ".9g"]))
def test_any_ids_and_numbers_come_back_exactly(tmp_path_factory, table, form):
    spelt = {pair: repr(value) if form == "r" else format(value, form) for pair, value in table.items()}
    path = toy.write_list(tmp_path_factory.mktemp("list") / "s", [(*pair, word) for pair, word in spelt.items()])
    assert scores_of(path) == {pair: float(word) for pair, word in spelt.items()}


@given(st.lists(st.tuples(IDS, IDS), min_size=1, unique=True), st.data())
def test_trials_are_joined_by_id(tmp_path_factory, pairs, data):
    folder, wanted = tmp_path_factory.mktemp("list"), data.draw(st.permutations(pairs))
    listed = data.draw(st.lists(st.sampled_from(pairs), min_size=1, unique=True))
    found = read_trials(toy.write_list(folder / "a", listed)).find(read_trials(toy.write_list(folder / "b", wanted)))
    assert found.tolist() == [listed.index(pair) if pair in listed else -1 for pair in wanted]


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "list"

    return write


@pytest.mark.parametrize(
    "content",
    [
        "m a TARGET\nm b NonTarget",
        "m a 1\nm b 0",
        "m a tgt\nm b imp",
        "m a +1\nm b -1",
        "1 m a\n0 m b",
        "label test enroll\nTrue a m\nFalse b m",
        "# speaker utt key\nm a target\nm b nontarget",
        "m a target\n\ufeffm b nontarget\nm a tgt",
        "model utterance\tlabel\nm a\ttarget\nm b\tnontarget",
    ],
)
def test_spellings_of_a_key(file, content):
    assert list(read_trials(file(content)).rows()) == [("m", "a", "target"), ("m", "b", "nontarget")]


@pytest.mark.parametrize(
    "content",
    [
        "0.5 m a\n-1.234 m b",
        "m;a;0,5\nm;b;-1,234",
        "m a 5e-1\nm b \N{MINUS SIGN}1.234",
        ",model,test,score\n0,m,a,.5\n1,m,b,-1.234",
        "model\tnote\ttest\tscore\nm\t\ta\t0.5\nm\ttwo words\tb\t-1.234",
        "model,test,note,score\nm,a,,0.5\nm,b,one; two,-1.234",
    ],
)
def test_spellings_of_scores(file, content):
    assert scores_of(file(content)) == {("m", "a"): 0.5, ("m", "b"): -1.234}


def test_a_first_row_is_dropped_only_if_it_names_the_columns(file):
    assert len(read_trials(file("model t1 target\nm utterance nontarget"))) == 2
    with pytest.raises(DataError, match=r"line 1: .* 'verdict' where"):
        read_trials(file("who what verdict\nm a target"))


def test_conditions_survive_a_round_trip(file, tmp_path):
    trials = read_trials(file("model,test,label,mic,room\nm,a,target,close talk,\nm,b,,,hall"))
    write_rows(tmp_path / "again", trials.rows())
    expected = [("m", "a", "target", "mic=close_talk"), ("m", "b", "unknown", "room=hall")]
    assert list(read_trials(tmp_path / "again").rows()) == expected


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_trials, "", "holds no trials"),
        (read_trials, "m a target\nm", "line 2"),
        (read_trials, "m a target\n\nm b targte", "line 3: .* 'targte'"),
        (read_trials, "m a target\nm b 0\nm a 0", "line 3: trial 'm a' has another label on line 1"),
        (read_trials, "m a target x\nm a target y", "another condition"),
        (read_trials, "1 7 0\n0 7 1", "--columns"),
        (read_trials, "m a 1\nm b -1\nm c 0", "line 3: .* other lines have -1"),
        (read_trials, '"Ann Lee",a,target', "line 1"),
        (read_trials, "m a target " * 30, "line of its own"),
        (read_trials, "model,test,type,label\nm,a,1,0", "two columns"),
        (read_trials, "m a target".encode("utf-16"), "UTF-8"),
        (read_trials, "m a target".encode("utf-16-le"), "null bytes"),
        (read_trials, "é a target".encode("latin-1"), "UTF-8"),
        (read_scores, "m a 1\nm b NaN", "line 2: .* not a finite number"),
        (read_scores, "m a -1.7e308", "not a finite number"),
        (read_scores, "m a 0x10", "not a finite number"),
        (read_scores, "m a 1_0", "not a finite number"),
        (read_scores, "m a 0.5\nm b", "line 2"),
        (read_scores, "m,a,0,5", "--score-columns"),
        (read_scores, "m;a;1,234", "decimals or thousands"),
        (read_scores, "m a 1\nm a 2", "line 2: trial 'm a' has another score on line 1"),
        (read_scores, "0.5 10 20\n0.7 10 21", "--score-columns"),
        (read_scores, "Results,,\n\nmodel,test,score\nm,a,1", "line 3 names the columns"),
        (read_speakers, "My list\nutterance speaker\nu s", "line 2 names the columns"),
        (read_speakers, "u1,Bob\nu2,Ann Lee", "line 2: .* has a space"),
        (read_speakers, "u1 a\nu2 b\nu1 b", "line 3: 'u1' was given another value"),
        (read_models, "m1 u1\nm2", "line 2: model 'm2' has no enrolment data"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(file, read, content, message):
    with pytest.raises(DataError, match=message) as caught:
        read(file(content))
    assert "list" in str(caught.value)


def test_options_settle_an_ambiguous_order(sv, tmp_path):
    key = toy.write_list(tmp_path / "key", [(1, 7, 0), (0, 7, 1)])
    scores = toy.write_list(tmp_path / "s", [(0.9, 7, 0), (0.1, 7, 1)])
    options = ["--columns", "label,model,utterance", "--score-columns", "score,model,utterance"]
    assert json.loads(sv("eval-det", "--json", *options, key, scores).out)["eer"] == 0
    assert "each of model, utterance" in sv("eval-det", "--columns", "label,model", key, scores, status=2).err


def test_a_key_needs_both_classes_and_every_score(sv, tmp_path):
    scores = toy.write_list(tmp_path / "s", SCORES)
    for rows, message in [
        (KEY[::2], "no non-target trials"),
        (PAIRS, "has no label"),
        ([*KEY, ("a", "c", "target")], "line 7: trial 'a c' has no score"),
        ([(b, a, label) for a, b, label in KEY], "order of the columns"),
    ]:
        assert message in sv("eval-det", toy.write_list(tmp_path / "key", rows), scores, status=1).err


def test_a_key_is_never_taken_for_scores(file):
    assert holds_scores(file("m a 0.5\n"))
    assert not any(holds_scores(file(each)) for each in ("m a 1\nm b 0", "1 10 20\n0 10 21", "m a target", "u s"))


def test_commas_never_split_wav_scp(tmp_path):
    (tmp_path / "wav.scp").write_bytes("\ufeffr1 Lee, Ann/a;b.wav\r\n\r\nr2\tb.wav".encode())
    assert DataDir(tmp_path).recordings == {"r1": "Lee, Ann/a;b.wav", "r2": "b.wav"}


def test_a_list_longer_than_one_chunk(file):
    count = 250000
    scores = read_scores(file("".join(f"m{k % 7} utterance{k} {k}\r\n" for k in range(count))))
    assert scores.values.tolist() == list(range(count))
    assert scores.trials.describe(count - 1).endswith(f"line {count}: trial 'm1 utterance249999'")


def test_a_short_fuzzing_run(tmp_path):
    generator = random.Random(0)
    for _ in range(300):
        fuzz.check(fuzz.mutated(generator), tmp_path)
