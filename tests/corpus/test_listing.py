import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from sv.corpus.data_dir import DataDir, Segment, Source
from sv.corpus.listing import TaskListing, Utterance, utterances_of, write_data_dir
from sv.corpus.task import Task, read_models
from sv.errors import DataError

IDS = st.text("abé名1_/.-", min_size=1, max_size=5)


@given(st.dictionaries(IDS, st.tuples(IDS, IDS, st.integers(0, 10**6), st.sampled_from([None, 0, 1])), min_size=1))
def test_a_data_directory_reads_as_it_was_written(tmp_path_factory, table):
    folder = tmp_path_factory.mktemp("data")
    listed = [
        Utterance(
            *(name, speaker, Segment(recording, start / 100, -1, channel), f'/it\'s a, "b"/{len(recording)} JOB.wav'),
            *("fm"[len(speaker) % 2], recording, "cell", "two words", Source(name, 2, 3)),
        )
        for name, (speaker, recording, start, channel) in sorted(table.items())
    ]
    write_data_dir(folder, reversed(listed))
    assert utterances_of(DataDir(folder)) == listed


def test_a_task_reads_as_it_was_written(voices, tmp_path):
    listing = TaskListing.read(Task(voices))
    listing.trials[0] += ("quiet",)
    listing.names["voice000"], listing.allowed = "Ana  María, PhD", {"same-session-trials"}
    listing.write(tmp_path / "copy")
    assert TaskListing.read(Task(tmp_path / "copy")) == listing


def test_models_may_be_saved_in_other_ways(tmp_path):
    (tmp_path / "models").write_text("\ufeffModel,Utterance\r\nb,z\r\n\r\n,,\r\na\ty x\r\nb;w;z")
    assert read_models(tmp_path / "models") == {"a": ["x", "y"], "b": ["w", "z"]}
    with pytest.raises(DataError, match="line 2: model 'b' has no enrolment"):
        read_models(toy.write_list(tmp_path / "models", ["ax", "b"]))


def test_without_a_list_each_enrolled_speaker_is_a_model(world, tmp_path):
    (world.variant(tmp_path / "task") / "models").unlink()
    assert Task(tmp_path / "task").models == world.enrolment


@pytest.mark.parametrize("name", ["models", "trials", "allow", "test/utt2spk", "background/spk2gender"])
def test_the_digest_follows_each_list_and_not_the_path(world, tmp_path, name):
    assert Task(world.variant(tmp_path / "same")).digest() == Task(world.task).digest()
    assert Task(world.variant(tmp_path / "other", **{name: ["ab"]})).digest() != Task(world.task).digest()
