import toy

from sv.corpus.task import Task

# Each system, and an archive that only its method makes.
SYSTEMS = {"ivector-plda": "plda", "jfa": "jfa", "jfa:scoring=kernel": "vectors", "supervector-wccn": "fitted-kernel-2"}
SMALL = ["components=8", "rank=10", "speaker_rank=6", "session_rank=2", "pca=no", "normalise=none"]


def test_each_system_scores_every_trial_by_its_own_method(voices, tmp_path):
    settings = (f"--set={each}" for each in SMALL)
    toy.process("run", "experiment", "--systems", ",".join(SYSTEMS), *settings, "--stop-stage", 2, voices, tmp_path)
    for system, archive in SYSTEMS.items():
        assert toy.read_scores(tmp_path / "scores" / f"{system}.txt").keys() == set(Task(voices).trials.pairs())
        assert (tmp_path / "systems" / system / f"{archive}.h5").is_file()
