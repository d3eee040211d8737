from collections import Counter

import numpy as np
import pytest
import toy

from sv.corpus.data_dir import Segment
from sv.corpus.draws import Heard, draw_trials
from sv.corpus.listing import TaskListing, Utterance
from sv.corpus.task import Task


@pytest.fixture
def derive(sv, tmp_path_factory):
    def run(kind, task, *words, valid=True):
        path = tmp_path_factory.mktemp(kind) / "task"
        sv("derive-task", kind, *words, task, path)
        sv("validate", path, status=0 if valid else 1)
        return Task(path)

    return run


@pytest.fixture(scope="module")
def reused(tmp_path_factory):
    """A task in which every session gives a model and tests. A session is two recordings."""
    parts = {"background": [], "enrol": [], "test": []}
    for speaker, session, half in np.ndindex(6, 3, 2):
        recording = f"s{speaker}-{session}-{half}"
        for part in ("enrol", "test")[: 1 + half] if speaker < 4 else ["background"]:
            segment = Segment(recording, 0, 9 if part == "test" else 30)
            own = Utterance(f"{recording}{part[0]}", f"s{speaker}", segment, None, "f", f"day{session}", text="a b c")
            parts[part].append(own)
    models = {each.name[:4]: [each.name] for each in parts["enrol"] if each.name[5] == "0"}
    enrolled, tested = (
        {name: Heard(name[:2], frozenset(name[3])) for name in names}
        for names in (models, [each.name for each in parts["test"]])
    )
    path = tmp_path_factory.mktemp("reused") / "task"
    TaskListing(parts, models, draw_trials(enrolled, tested, {}, 99)).write(path)
    return path


def labels(task):
    return {row[:2]: row[2:] == ("target",) for row in task.trials.rows()}


def genders(data):
    return {data.gender(name) for name in data.ids}


@pytest.mark.parametrize("ubm", ["same", "all"])
@pytest.mark.parametrize("impostors", ["same", "all"])
def test_gender_chooses_the_ubm_and_the_impostors_separately(derive, world, ubm, impostors):
    task = derive("gender", world.task, "--gender", "m", "--ubm", ubm, "--impostors", impostors)
    expected = {"same": {"m"}, "all": {"f", "m"}}
    assert (genders(task.background), genders(task.impostors)) == (expected[ubm], expected[impostors])
    assert labels(task) == {pair: same for pair, same in world.trials.items() if int(pair[0][1:]) % 2}


def test_enrolment_becomes_the_background_and_stays_valid_for_one_gender(derive, world):
    task = derive("enrolment", world.task)
    assert task.background.ids == task.impostors.ids == world.ids["enrol"]
    assert labels(task) == world.trials
    derive("gender", task.path, "--ubm", "all")


def test_disjoint_makes_the_enrolment_data_safe_to_train_on(derive, reused):
    derive("enrolment", reused, valid=False)
    task = derive("disjoint", reused)
    derive("enrolment", task.path)
    assert {model[3] for model in task.models} == {"0", "2"}
    assert {name[3] for name in task.test.ids} == {"1"}
    assert labels(task).items() <= labels(Task(reused)).items()
    assert sum(labels(task).values()) == 8


def test_disjoint_leaves_a_disjoint_task_as_it_is(derive, world):
    assert labels(derive("disjoint", world.task)) == world.trials


def test_partition_shares_out_the_frames(sv, derive, world, tmp_path):
    task = derive("partition", world.task, "--parts", "1,3")
    assert task.models["s16"] == ["s16-0", "s16-0~1of3", "s16-0~2of3", "s16-0~3of3"]
    assert len(task.impostors.ids) == 4 * len(task.background.ids)
    again = derive("partition", derive("partition", world.task, "--parts", "2").path, "--parts", "3")
    for data in (task.impostors, again.impostors):
        sv("select-features", "--overwrite", data.path, world.background, tmp_path / "parts.h5")
        frames = toy.read_features(tmp_path / "parts.h5")
        parts = [frames[name] for name in data.ids if name.startswith("s00-1~")]
        np.testing.assert_array_equal(np.concatenate(parts), world.frames["s00-1"])
        assert np.ptp([len(each) for each in parts]) <= 1


def test_partition_cuts_times_and_words_and_keeps_the_session(derive, reused):
    data, name = derive("partition", reused, "--parts", "3").enrol, "s0-1-0e~2of3"
    assert (data.segments[name], data.transcripts[name], data.sessions[name]) == (
        Segment("s0-1-0", 10, 20),
        "b",
        "day1",
    )


def test_cohort_adds_trials_with_other_speakers_and_keeps_the_rest(derive, world):
    task = derive("cohort", world.task, "--models", 5, "--utterances", 20)
    cohort, pairs = task.cohort(), set(task.trials.pairs())
    assert len({min(task.model_speakers(model)) for model in cohort["model"]}) == 5
    assert sorted(Counter(world.speakers[name] for name in cohort["utterance"]).values()) == [1] * 12 + [2] * 4
    assert {row[:2]: row[2] == "target" for row in task.trials.rows() if row[2:]} == world.trials
    expected = {(model, name) for model in cohort["model"] for name in world.ids["test"]}
    expected |= {
        (model, name)
        for model in task.models
        for name in cohort["utterance"]
        if world.speakers[name] not in task.model_speakers(model)
    }
    assert pairs - world.trials.keys() == expected
    women = derive("gender", task.path, "--ubm", "all")
    assert set(women.cohort()["model"]) <= set(women.models)


def test_a_cohort_can_be_partitioned_when_only_the_background_has_channels(derive, world, tmp_path):
    task = world.variant(tmp_path / "task", **{"background/utt2channel": [(each, "a") for each in world.frames]})
    assert derive("partition", derive("cohort", task).path).has("cohort")


def test_held_out_speakers_leave_the_background(derive, world):
    one, other = (derive("held-out", world.task, "--test-parts", 2, *words) for words in ([], ["--other-half"]))
    held = set(one.test.speakers.values())
    assert len(held) == 8
    assert held == set(other.background.speakers.values())
    assert set(other.test.speakers.values()) == set(one.background.speakers.values())
    for (model, name), same in labels(one).items():
        assert same == (model[:3] == name[:3])
        assert not name.startswith(model)
        assert one.model_gender(model) == one.test.gender(name)
    assert sum(labels(one).values()) == 8 * 3 * 2 * 2


def test_closed_set_tests_each_utterance_against_every_speaker(derive, reused):
    task = derive("closed-set", reused)
    assert list(task.models) == ["s0-0", "s1-0", "s2-0", "s3-0"]
    tests = [f"s{speaker}-{session}-1t" for speaker in range(4) for session in (1, 2)]
    assert labels(task) == {(model, name): model[:2] == name[:2] for model in task.models for name in tests}


def test_shorten_keeps_the_first_seconds_of_each_model(derive, voices, tmp_path):
    listing = TaskListing.read(Task(voices))
    listing.parts["enrol"] += [each for each in listing.parts["background"] if each.speaker == "voice010"]
    listing.parts["background"] = listing.parts["background"][:3]
    listing.models = {**listing.models, "three": ["voice010-0", "voice010-1", "voice010-2"]}
    listing.write(tmp_path / "task")
    task = derive("shorten", tmp_path / "task", "--seconds", 5)
    assert [task.enrol.segments[name].end for name in task.models["three"]] == pytest.approx([3.984, 1.016])
    assert not task.enrol.sources


def test_a_task_that_cannot_be_derived_is_refused(sv, world, reused, tmp_path):
    def fault(*words):
        return sv("derive-task", *words, tmp_path / "out", status=1).err

    assert "would have an empty" in fault("gender", "--gender", "m", reused)
    assert "4 are needed" in fault("held-out", reused)
    assert "no enrolment data" in fault("partition", world.variant(tmp_path / "task", models=[("a", "b")]))
    assert not (tmp_path / "out").exists()
