import math
import shutil
from statistics import fmean, pstdev

import numpy as np
import pytest
import toy

from sv.corpus.scores import Scores
from sv.corpus.trials import make_trials
from sv.errors import DataError
from sv.scoring.normalisation import METHODS, Cohort, Normalisation, normalise

TOP = 4
MODELS, TESTS = [f"m{k}" for k in range(5)], [f"t{k}" for k in range(7)]
COHORT = Cohort([f"c{k}" for k in range(9)], [f"u{k:02d}" for k in range(12)], {"m1": {"c2", "c3"}})
CHANNELS = {name: ("carbon", "electret")[int(name[1:]) % 2] for name in [*TESTS, *COHORT.utterances]}


def generated(seed=0):
    """All pairs but a few, as when a cohort utterance is of a model's own speaker."""
    generator = np.random.default_rng(seed)
    pairs = [(model, name) for model in [*MODELS, *COHORT.models] for name in [*TESTS, *COHORT.utterances]]
    pairs = [pair for pair in pairs if pair not in {("m1", "u03"), ("c0", "u00"), ("c4", "u05"), ("m0", "t2")}]
    return {pairs[k]: generator.normal(1, 3) for k in generator.permutation(len(pairs))}


def run(table, method, cohort=COHORT, channels=CHANNELS):
    scores = Scores(make_trials(table), np.array(list(table.values())))
    result = normalise(scores, cohort, Normalisation(method, TOP), channels)
    return dict(zip(result.trials.pairs(), result.values.tolist(), strict=True))


def naive(table, method, model, test, cohort=COHORT):
    def standard(value, others):
        return (value - fmean(others)) / pstdev(others)

    def against_utterances(model):
        return {name: table[model, name] for name in cohort.utterances if (model, name) in table}

    def distance(member):
        theirs = against_utterances(member)
        return fmean(abs(value - theirs[name]) for name, value in against_utterances(model).items() if name in theirs)

    def z_norm(model):
        return standard(table[model, test], against_utterances(model).values())

    members = [name for name in cohort.models if name not in cohort.own.get(model, ())]
    score, z, t = table[model, test], against_utterances(model), [table[member, test] for member in members]
    return {
        "z": lambda: z_norm(model),
        "t": lambda: standard(score, t),
        "zt": lambda: standard(z_norm(model), [z_norm(member) for member in members]),
        "h": lambda: standard(score, [value for name, value in z.items() if CHANNELS[name] == CHANNELS[test]]),
        "adaptive-t": lambda: standard(score, [table[each, test] for each in sorted(members, key=distance)[:TOP]]),
        "s": lambda: (z_norm(model) + standard(score, t)) / 2,
        "adaptive-s": lambda: (standard(score, sorted(z.values())[-TOP:]) + standard(score, sorted(t)[-TOP:])) / 2,
        "cohort-max": lambda: score - max(t),
        "cohort-mean": lambda: score - math.log(fmean(map(math.exp, t))),
        "cohort-top": lambda: score - math.log(fmean(map(math.exp, sorted(t)[-TOP:]))),
    }[method]()


@pytest.mark.parametrize("method", METHODS)
def test_each_method_matches_its_formula_and_keeps_only_the_original_trials(method):
    table = generated()
    result = run(table, method)
    assert list(result) == [pair for pair in table if pair[0] in MODELS and pair[1] in TESTS]
    assert result == pytest.approx({pair: naive(table, method, *pair) for pair in result})


@pytest.mark.parametrize("method", METHODS)
def test_a_trial_does_not_depend_on_the_others(method):
    table = generated(1)
    whole = run(table, method)
    for model, test in [("m1", "t3"), ("m4", "t0")]:
        alone = {
            (m, t): v for (m, t), v in table.items() if m in (model, *COHORT.models) and (t == test or t[0] == "u")
        }
        assert run(alone, method) == {(model, test): whole[model, test]}


@pytest.mark.parametrize("method", ["t", "cohort-max", "cohort-mean", "cohort-top"])
def test_the_ubm_cancels(method):
    table = generated(2)
    shifted = {(model, name): value - 900 * (1 + int(name[1:])) for (model, name), value in table.items()}
    assert run(shifted, method) == pytest.approx(run(table, method))


@pytest.mark.parametrize("method", METHODS)
def test_a_cohort_member_without_any_score_takes_no_part(method):
    table = generated(3)
    larger = COHORT._replace(models=["b", *COHORT.models], utterances=[*COHORT.utterances, "v"])
    assert run(table, method, larger, CHANNELS | {"v": "carbon"}) == pytest.approx(run(table, method))


def test_cohorts_that_cannot_normalise_are_refused():
    table = generated()
    with pytest.raises(DataError, match="needs cohort models"):
        run(table, "s", COHORT._replace(models=[]))
    with pytest.raises(DataError, match=r"'m2' \(a model\) has the same score"):
        run({pair: 0.1 if pair[0] == "m2" else value for pair, value in table.items()}, "z")
    with pytest.raises(DataError, match=r"'t1' \(a test\) has fewer than 2"):
        run({pair: value for pair, value in table.items() if pair[1] != "t1" or pair[0] in MODELS}, "t")
    with pytest.raises(DataError, match="on channel 'radio'"):
        run(table, "h", channels=CHANNELS | {"t1": "radio"})


def test_the_stage_normalises_a_systems_scores_on_a_derived_task(sv, world, tmp_path):
    source, task, raw, out = (tmp_path / name for name in ("source", "task", "raw.txt", "out.txt"))
    shutil.copytree(world.task, source)
    for part, names in world.ids.items():
        toy.write_list(source / part / "utt2channel", [(name, int(name[-1]) % 2) for name in names])
    sv("derive-task", "cohort", "--models", 8, "--utterances", 20, source, task)
    sv("map-adapt", "--models", task, world.ubm, *world.feats, tmp_path / "models.h5")
    sv("score", task, tmp_path / "models.h5", *world.feats, raw)
    listed = [line.split() for line in (task / "cohort").read_text().splitlines()]
    cohort = Cohort(*([name for role, name in listed if role == wanted] for wanted in ("model", "utterance")))
    table = toy.read_scores(raw)
    for method in ("h", "zt"):
        sv("normalise-scores", "--overwrite", "--method", method, task, raw, out)
        assert toy.read_scores(out).keys() == world.trials.keys()
    assert toy.read_scores(out) == pytest.approx({pair: naive(table, "zt", *pair, cohort) for pair in world.trials})

    assert "has no cohort" in sv("normalise-scores", world.task, raw, "-", status=1).err
    toy.write_list(raw, [(*pair, table[pair]) for pair in world.trials])
    assert "has no score" in sv("normalise-scores", task, raw, "-", status=1).err
