import releases

from sv.corpus.task import Task
from sv.corpus.trials import read_trials


def test_the_task_has_the_ids_of_the_list_and_other_speakers_as_background(sv, tmp_path):
    root = releases.voxceleb(tmp_path / "vox")
    sv("prepare", "voxceleb", root, tmp_path / "task")
    task = Task(tmp_path / "task")
    assert [row[:3] for row in task.trials.rows()] == list(read_trials(root / "veri_test2.txt").rows())
    assert task.background.genders == {f"id100{each}": releases.gender(each) for each in range(10, 16)}
    assert sum("cross-video" in row for row in task.trials.rows()) == 20
    assert "own recording or session (4 of 24 trials do)" in sv("validate", task.path).err


def test_a_missing_list_or_unconverted_audio_is_named(sv, tmp_path):
    root = releases.voxceleb(tmp_path / "vox")
    assert "list_test_hard2.txt" in sv("prepare", "voxceleb", "--protocol", "H", root, tmp_path / "task", status=1).err
    file = root / "test/wav/id10000/-vid_2/00002.wav"
    file.rename(file.with_suffix(".m4a"))
    assert "Convert the .m4a" in sv("prepare", "voxceleb", root, tmp_path / "task", status=1).err
