import numpy as np
import releases
import soundfile

from sv.corpus.task import Task


def test_the_lists_give_the_world_the_clients_and_the_tests(sv, tmp_path):
    root = releases.polycost(tmp_path / "polycost")
    sv("prepare", "polycost", root, tmp_path / "task")
    task = Task(tmp_path / "task")
    assert sv("validate", task.path).out == "4 models, 12 target and 12 non-target trials\n"
    assert sorted(task.background.genders) == ["F010", "F012", "F014", "M011", "M013", "M015"]
    assert task.models["M001"] == ["M001/01/SEN01"]
    assert ("F000", "F002/03/SEN01", "nontarget") in task.trials.rows()
    np.testing.assert_allclose(soundfile.read(task.test.audio("F002/03/SEN01"))[0], releases.speech(2, 2), atol=0.02)


def test_a_test_of_several_files_is_joined(sv, tmp_path):
    root = releases.polycost(tmp_path / "polycost")
    lines = ["enroll F000 F000/01/SEN01", "f000 f000 f000/02/sen01 f000/03/sen01", "enroll W F010/01/SEN01"]
    sv("prepare", "polycost", "--list", releases.write_lines(tmp_path / "own", lines), root, tmp_path / "task")
    test = Task(tmp_path / "task").test
    joined = np.concatenate([releases.speech(0, 1), releases.speech(0, 2)])
    np.testing.assert_allclose(soundfile.read(test.audio(*test.ids))[0], joined, atol=0.02)


def test_faults_in_the_lists_are_named(sv, tmp_path):
    root = releases.polycost(tmp_path / "polycost")

    def fault(*words):
        return sv("prepare", "polycost", *words, root, tmp_path / "task", status=1).err

    assert "no audio for 'F000/01/DIG01'" in fault("--experiment", "be2")
    assert "no .exp file for 'be3'" in fault("--experiment", "be3")
    assert "hold no tests" in fault("--list", root / "doc/be1/world.exp")
    assert "--background" in fault("--list", root / "doc/be1/clients.exp")
    assert "line 3" in fault("--list", releases.write_lines(tmp_path / "own", ["<a", ">", "enroll F000"]))
