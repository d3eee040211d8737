import json

import numpy as np
import pytest
import toy
from scipy.stats import binomtest, norm

from sv.evaluation.rates import error_rates
from sv.evaluation.significance import Resampling, mcnemar, paired_p, resample
from sv.scoring.costs import Costs
from sv.scoring.speakers import Speakers


def population(generator, speakers=20, tests=6, separation=2.5):
    """Every model against every test. Some speakers are harder than others, so trials are not independent."""
    enrolled, tested = np.divmod(np.arange(speakers * speakers).repeat(tests), speakers)
    targets, ease = enrolled == tested, generator.normal(size=speakers)
    scores = generator.normal(size=len(targets)) + targets * (separation + ease[enrolled])
    return scores, targets, Speakers([f"s{k}" for k in range(speakers)], enrolled, tested)


@pytest.mark.parametrize(("one", "other"), [(0, 0), (0, 5), (7, 7), (30, 12), (5000, 5230), (0, 3000)])
def test_mcnemar_is_the_exact_binomial_test(one, other):
    first, second = np.repeat(
        [[True, False], [False, True], [True, True], [False, False]], [one, other, 9, 4], axis=0
    ).T
    assert mcnemar(first, second) == (one, other, pytest.approx(binomtest(one, one + other).pvalue if other else 1))


@pytest.mark.parametrize("digits", [0, 9])
def test_a_draw_is_the_trials_repeated_as_often_as_their_speakers_are(digits):
    scores, targets, speakers = population(np.random.default_rng(0), 8)
    scores, generator, costs = scores.round(digits), np.random.default_rng(5), Costs("sre21")
    for eer, min_dcf in resample(scores, targets, speakers, costs, Resampling(150, seed=5)):
        counts = np.bincount(generator.integers(8, size=8), minlength=8)
        times = counts[speakers.enrolled] * np.where(targets, 1, counts[speakers.tested])
        assert (eer, min_dcf) == pytest.approx(error_rates(scores.repeat(times), targets.repeat(times), costs)[:2])


def test_intervals_cover_the_populations_eer_and_equal_systems_seldom_differ():
    generator, settings = np.random.default_rng(1), Resampling(128)
    # Targets are N(2.5, 2) over all speakers, and non-targets N(0, 1).
    truth = norm.cdf(-2.5 / (1 + 2**0.5))
    covered = differed = 0
    for _ in range(60):
        scores, targets, speakers = population(generator, 30, 4)
        draws = resample(scores, targets, speakers, Costs(), settings)[:, 0]
        low, high = settings.interval(draws, error_rates(scores, targets).eer)
        covered += low <= truth <= high
        noisy = [scores + generator.normal(0, 0.5, len(scores)) for _ in range(2)]
        differed += paired_p(*(resample(each, targets, speakers, Costs(), settings)[:, 0] for each in noisy)) < 0.05
    assert 50 <= covered < 60 and differed <= 5


def test_compare_systems(sv, tmp_path):
    generator = np.random.default_rng(2)
    scores, targets, speakers = population(generator)
    pairs = [(f"m{a}", f"t{b}-{k % 6}") for k, (a, b) in enumerate(zip(*speakers[1:], strict=True))]
    key = toy.write_list(tmp_path / "key", [(*pair, int(same)) for pair, same in zip(pairs, targets, strict=True)])
    systems = {"good": scores, "scaled": 3 * scores - 1, "noisy": scores + generator.normal(0, 2, len(scores))}
    files = [
        toy.write_list(tmp_path / f"{name}.txt", [(*pair, value) for pair, value in zip(pairs, own, strict=True)])
        for name, own in systems.items()
    ]
    done = sv("compare-systems", "--json", key, *files)
    same, worse, _ = map(json.loads, done.out.splitlines())
    assert "connected components" in done.err
    assert (same["eer_difference"], same["eer_p"], same["eer_mcnemar_p"], same["min_dcf_p"]) == (0, 1, 1, 1)
    assert worse["eer_difference"] == pytest.approx(
        error_rates(scores, targets).eer - error_rates(systems["noisy"], targets).eer
    )
    assert worse["eer_low"] < worse["eer_difference"] < worse["eer_high"] < 0
    assert worse["eer_p"] < 0.01 and worse["eer_mcnemar_only_first"] < worse["eer_mcnemar_only_second"]
    assert "good - noisy" in sv("compare-systems", key, *files).out


def test_two_speakers_prove_nothing(sv, tmp_path):
    trials = [(model, f"{speaker}{take}", model == speaker) for model in "ab" for speaker in "ab" for take in range(6)]
    key = toy.write_list(tmp_path / "key", [(*pair, "target" if same else "nontarget") for *pair, same in trials])
    good = toy.write_list(tmp_path / "good", [(*pair, int(same)) for *pair, same in trials])
    poor = toy.write_list(tmp_path / "poor", [(*pair, 0) for *pair, _ in trials])
    row = json.loads(sv("eval-det", "--json", "--intervals", key, good).out)
    assert (row["eer_low"], row["eer_high"]) == (0, 1)
    assert json.loads(sv("compare-systems", "--json", key, good, poor).out)["eer_p"] == 1
    sv("report", key, good, poor, tmp_path / "report.html")
