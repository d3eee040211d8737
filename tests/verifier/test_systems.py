"""Every shipped system runs, and gives the same scores when packed."""

from importlib.resources import files

import numpy as np
import pytest
import toy

from sv.corpus.task import Task
from sv.verifier.verifier import Verifier

SHIPPED = sorted(path.name.removesuffix(".sh") for path in (files("sv.recipes") / "systems").glob("*.sh"))
VARIANTS = [
    "gmm-llr:norm=zt",
    "gmm-llr:norm=adaptive-t",
    "supervector:norm=s:parts=1+2",
    "fisher:static=gaussian:norm=t",
    "fisher:ubm_gender=same:impostor_gender=same",
    "ivector-plda:scoring=cosine:norm=t",
    "jfa:scoring=kernel",
    "combined:tie_weights=false",
    "fusion:method=logistic:trained_on=training",
]
REFUSED = {
    "katz-vote": "vote-svm",
    "supervector-vote": "vote-svm",
    "derivative-tied": "own speakers",
    "combined:zeta=cv": "train-mkl",
    "fusion:method=svm": "no weights",
}
SPECS = list(dict.fromkeys([*SHIPPED, *VARIANTS, *REFUSED]))
SMALL = ["components=4", "nap_rank=2", "cohort=8", "cohort_top=4", "rank=5", "speaker_rank=4", "session_rank=2"]


@pytest.fixture(scope="module")
def work(voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    settings = [word for setting in SMALL for word in ("--set", setting)]
    toy.process("run", "experiment", "--stop-stage", 2, "--systems", ",".join(SPECS), *settings, voices, folder)
    return folder


@pytest.mark.parametrize("system", SPECS)
def test_a_packed_system_gives_the_recipes_scores(sv, voices, work, tmp_path, system):
    task, scores = Task(voices), toy.read_scores(work / "scores" / f"{system}.txt")
    assert scores.keys() == set(task.trials.pairs())
    if system in REFUSED:
        assert REFUSED[system] in sv("verifier", "pack", work, system, tmp_path / "v.h5", status=1).err
        return
    # At this size some systems do no better than chance, and so could not be calibrated on the true labels.
    middle = np.median(list(scores.values()))
    key = toy.write_list(
        tmp_path / "key", [(*pair, "target" if v > middle else "nontarget") for pair, v in scores.items()]
    )
    sv("verifier", "pack", "--key", key, work, system, tmp_path / "v.h5")
    verifier, models = Verifier(tmp_path / "v.h5"), list(task.models)[::5]
    for model in models:
        sounds = [toy.sound(task.enrol, name) for name in task.models[model]]
        verifier.enrol(model, *sounds, gender=task.model_gender(model))
    verifier, found = Verifier(tmp_path / "v.h5"), {}
    for name in task.test.ids[::9]:
        found |= {(each.speaker, name): each.score for each in verifier.identify(toy.sound(task.test, name))}
    shared = sorted(found.keys() & scores.keys())
    assert len(shared) > 2
    spread = np.std(list(scores.values()))
    np.testing.assert_allclose([found[each] for each in shared], [scores[each] for each in shared], atol=5e-3 * spread)
