import csv
import gzip
import json
import math

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr

from sv.evaluation.rates import bayes_errors, error_rates
from sv.scoring.costs import PRESETS, Costs, Point
from sv.scoring.roc import roc_of

# Few distinct values, so that most scores are tied.
TIED = st.lists(st.integers(-6, 6).map(lambda each: each / 2), min_size=1, max_size=30)


def joined(targets, nontargets):
    return np.array([*targets, *nontargets]), np.arange(len(targets) + len(nontargets)) < len(targets)


def naive_cost(targets, nontargets, threshold, c_miss, c_fa, prior):
    misses, false_alarms = np.mean(np.less(targets, threshold)), np.mean(np.greater_equal(nontargets, threshold))
    return (c_miss * prior * misses + c_fa * (1 - prior) * false_alarms) / min(c_miss * prior, c_fa * (1 - prior))


def evaluate(sv, folder, scores, targets, *options, status=0):
    key = toy.write_list(folder / "key", [("m", f"t{k}", int(same)) for k, same in enumerate(targets)])
    file = toy.write_list(folder / "s.txt", [("m", f"t{k}", score) for k, score in enumerate(scores)][::-1])
    done = sv("eval-det", "--json", *options, key, file, status=status)
    return done.err if status else json.loads(done.out)


@given(TIED, TIED, st.sampled_from([(10, 1, 0.01), (1, 1, 0.5), (1, 3, 0.9)]))
def test_rates_under_ties_match_llreval_and_a_search_of_every_threshold(targets, nontargets, point):
    rates = error_rates(*joined(targets, nontargets), Costs("sre08", *point))
    expected = tarnon_2_eer_cllr_mincllr(np.array(targets), np.array(nontargets))
    assert (rates.eer, rates.cllr, rates.min_cllr) == pytest.approx(expected, abs=1e-6)
    costs = [naive_cost(targets, nontargets, each, *point) for each in [*targets, *nontargets, math.inf]]
    assert rates.min_dcf == pytest.approx(min(costs))
    assert rates.act_dcf == pytest.approx(naive_cost(targets, nontargets, -Point(*point).log_odds, *point))


@given(TIED, TIED)
def test_no_threshold_brings_the_two_rates_nearer_than_that_of_equal_error(targets, nontargets):
    def gap(threshold):
        return abs(np.mean(np.less(targets, threshold)) - np.mean(np.greater_equal(nontargets, threshold)))

    found = gap(roc_of(*joined(targets, nontargets)).threshold())
    assert found == pytest.approx(min(map(gap, [*targets, *nontargets, math.inf])))


def test_many_scores_match_llreval():
    generator = np.random.default_rng(0)
    targets, nontargets = generator.normal(2, 3, 2000), generator.standard_t(3, 30000) - 2
    rates = error_rates(*joined(targets, nontargets))
    assert (rates.eer, rates.cllr, rates.min_cllr) == pytest.approx(tarnon_2_eer_cllr_mincllr(targets, nontargets))


@pytest.mark.parametrize(
    ("targets", "nontargets", "eer", "min_dcf", "min_cllr"),
    [([1, 2], [-1, 0], 0, 0, 0), ([3, 3], [3, 3, 3], 0.5, 1, 1), ([-1], [1], 0.5, 1, 1)],
)
def test_perfect_constant_and_reversed_systems(targets, nontargets, eer, min_dcf, min_cllr):
    rates = error_rates(*joined(targets, nontargets))
    assert (rates.eer, rates.min_dcf, rates.min_cllr) == pytest.approx((eer, min_dcf, min_cllr))


def test_huge_scores_do_not_overflow():
    assert error_rates(*joined([-1e30, 1e30], [-1e30])).cllr == pytest.approx(1e30 / 4 / math.log(2))


@given(TIED, TIED)
def test_the_bayes_error_curve_is_the_cost_at_each_prior(targets, nontargets):
    scores, labels = joined(targets, nontargets)
    log_odds = np.array([-2.2, 0, 1.3])
    found = bayes_errors(scores, labels, roc_of(scores, labels), log_odds)
    for odds, actual, least in zip(log_odds, *found, strict=True):
        rates = error_rates(scores, labels, Costs("sre08", 1, 1, 1 / (1 + math.exp(-odds))))
        assert (actual, least) == pytest.approx((rates.act_dcf, rates.min_dcf))


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ([], [(10, 1, 0.01)]),
        (["--preset", "sre02"], [(10, 1, 0.01)]),
        (["--preset", "sre10"], [(1, 1, 0.001)]),
        (["--preset", "sre16"], [(1, 1, 0.01), (1, 1, 0.005)]),
        (["--preset", "sre21"], [(1, 1, 0.01), (1, 1, 0.05)]),
        (["--preset", "sre16", "--p-target", 0.2, "--c-fa", 2], [(1, 2, 0.2)]),
    ],
)
def test_presets(sv, tmp_path, options, points):
    generator = np.random.default_rng(1)
    targets, nontargets = generator.normal(6, 3, 60), generator.normal(-2, 3, 900)
    row = evaluate(sv, tmp_path, *joined(targets, nontargets), *options)
    least = [min(naive_cost(targets, nontargets, each, *point) for each in targets) for point in points]
    actual = [naive_cost(targets, nontargets, math.log(fa * (1 - p) / miss / p), miss, fa, p) for miss, fa, p in points]
    assert (row["min_dcf"], row["act_dcf"]) == pytest.approx((np.mean(least), np.mean(actual)))
    assert (row["c_miss"], row["c_fa"]) == points[0][:2]


@pytest.mark.parametrize("preset", PRESETS)
def test_the_operating_point_is_always_printed(sv, tmp_path, preset):
    evaluate(sv, tmp_path, *joined([1], [0]))
    assert (
        f"Ptarget {PRESETS[preset][2][0]}"
        in sv("eval-det", "--preset", preset, tmp_path / "key", tmp_path / "s.txt").out
    )


def test_the_published_costs_of_ru2009(sv, shared, tmp_path):
    with gzip.open(shared / "formats/scores/ru2009/ru.2009.table.gz", "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    scores, targets = (
        np.array([float(row["score"]) for row in rows]),
        np.array([row["target"] == "TRUE" for row in rows]),
    )
    row = evaluate(sv, tmp_path, scores, targets)
    assert (row["act_dcf_raw"], row["min_dcf_raw"]) == pytest.approx((0.035877871754524, 0.034593062385261), abs=1e-13)
    expected = tarnon_2_eer_cllr_mincllr(scores[targets], scores[~targets])
    assert (row["eer"], row["cllr"], row["min_cllr"]) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "counts"), [("dev-1", (28, 451, 31, 495)), ("dev-2", (20, 446, 23, 501))])
def test_the_error_counts_of_bob_measure(sv, shared, tmp_path, name, counts):
    labels, scores = np.loadtxt(shared / f"formats/scores/bob-measure/{name}.txt").T
    assert "not a finite number" in evaluate(sv, tmp_path, scores, labels == 1, status=1)
    scores, targets = scores[~np.isnan(scores)], labels[~np.isnan(scores)] == 1
    accepted = scores >= roc_of(scores, targets).threshold()
    assert ((~accepted & targets).sum(), targets.sum(), (accepted & ~targets).sum(), (~targets).sum()) == counts


def test_conditions_and_missing_trials(sv, tmp_path):
    rows = [("m", "a", 1, "tel"), ("m", "b", 0, "tel", "long"), ("m", "c", 0, "mic"), ("m", "d", 0, "long", "tel")]
    key, scores = toy.write_list(tmp_path / "key", rows), tmp_path / "s.txt"
    toy.write_list(scores, [("m", "a", 1.5), ("m", "b", 0.5), ("m", "c", 2.5)])
    assert "line 4: trial 'm d' has no score" in sv("eval-det", key, scores, status=1).err
    words = ["--skip-missing", "--condition", "tel", "--tsv", tmp_path / "t.tsv", "--plot", tmp_path / "p.svg"]
    head, row = map(str.split, sv("eval-det", *words, key, scores).out.splitlines()[:2])
    assert (head[-1], row[1], row[-3:]) == ("missing", "0.00", ["1", "1", "1"])
    assert next(csv.DictReader((tmp_path / "t.tsv").open(), delimiter="\t"))["missing"] == "1"
    assert "s (1 missing)" in (tmp_path / "p.svg").read_text()
    assert json.loads(sv("compare-systems", "--json", "--skip-missing", key, scores, scores).out)["missing"] == 1
    assert "'long', 'mic', 'tel'" in sv("eval-det", "--condition", "x", key, scores, status=1).err
    assert "left alone" in sv("eval-det", "--tsv", key, key, scores, status=1).err
