import h5py
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from sv.archive import records
from sv.classifiers.frame_svm import FrameBackground, FrameSvm, draw_background, thinned
from sv.classifiers.platt import fit_sigmoid
from sv.corpus.trials import make_trials
from sv.scoring.frame_svm import score_frames

SMALL = ["--speakers", 6, "--frames", 150, "--width", 0.1]


@given(st.integers(1, 60), st.integers(1, 60), st.floats(0, 8), st.integers(0, 99))
def test_the_sigmoid_minimises_platts_loss_at_equal_priors(positives, negatives, gap, seed):
    generator = np.random.default_rng(seed)
    high, low = generator.normal(gap, 1, positives), generator.normal(0, 1, negatives)

    def loss(line):
        parts = ((high, (positives + 1) / (positives + 2)), (low, 1 / (negatives + 2)))
        odds = ((line[0] * values + line[1], target) for values, target in parts)
        return sum(np.mean(target * np.logaddexp(0, -a) + (1 - target) * np.logaddexp(0, a)) for a, target in odds)

    assert loss(fit_sigmoid(high, low)) <= minimize(loss, [0, 0]).fun + 1e-8


def test_the_sigmoid_gives_the_likelihood_ratio_of_two_gaussians_and_copes_with_constants():
    generator = np.random.default_rng(0)
    found = fit_sigmoid(generator.normal(2, 1, 5000), generator.normal(0, 1, 30000))
    np.testing.assert_allclose(found, [2, -2], atol=0.1)
    assert sum(fit_sigmoid(np.ones(5), np.ones(5))) == pytest.approx(0, abs=1e-6)


def test_thinning_spans_the_frames():
    assert thinned(np.arange(10), 5).tolist() == [1, 3, 5, 7, 9]
    assert len(thinned(np.arange(10), 0)) == len(thinned(np.arange(10), 11)) == 10


def test_the_score_is_the_mean_log_odds_of_scikit_learns_svms():
    generator = np.random.default_rng(1)
    own, test, *others = (generator.normal(k / 2, [1, 5, 2], (70 + 60 * k, 3)) for k in (0, 4, 1, 2))
    settings = FrameSvm(frames=300, width=0.5, cost=2, folds=3)
    background = draw_background({"a": [others[0]], "b": [others[1][:9], others[1][9:]]}, settings)
    spread, expected = np.concatenate(others).std(axis=0), []

    def decisions(frames, labels, on):
        weights = {1: (labels < 0).sum() / (labels > 0).sum(), -1: 1}
        svm = SVC(C=2, kernel=lambda a, b: rbf_kernel(a / spread, b / spread, 1 / 3), class_weight=weights)
        return svm.fit(frames, labels).decision_function(on)

    for other in others:
        frames, labels = np.concatenate([own, other]), np.repeat([1, -1], [len(own), len(other)])
        fold, held = np.concatenate([np.arange(len(x)) * 60 // len(x) % 3 for x in (own, other)]), np.zeros(len(labels))
        for k in range(3):
            held[fold == k] = decisions(frames[fold != k], labels[fold != k], frames[fold == k])
        slope, offset = fit_sigmoid(held[labels > 0], held[labels < 0])
        expected.append(slope * decisions(frames, labels, test).mean() + offset)
    (score,) = score_frames(background, {"m": [own]}, {"t": test}, make_trials([("m", "t")]))
    assert score == pytest.approx(np.mean(expected), abs=0.01)
    without_a = background.averaged(background.train("m", [own], {"a"}))
    assert background.scores([without_a], test)[0] == pytest.approx(expected[1], abs=0.01)


def test_speakers_who_differ_only_in_the_shape_of_their_frames_are_told_apart():
    generator = np.random.default_rng(2)

    def voice(angle):
        return generator.normal(0, [1, 0.2], (200, 2)) @ [
            [np.cos(angle), np.sin(angle)],
            [-np.sin(angle), np.cos(angle)],
        ]

    background = draw_background({f"{angle}": [voice(angle)] for angle in (0.4, 1.2, 2.0, 2.8)}, FrameSvm())
    angles = {"a": 0, "b": 0.8, "c": 1.6}
    models, tests = {k: [voice(angle)] for k, angle in angles.items()}, {k: voice(angle) for k, angle in angles.items()}
    scores = score_frames(background, models, tests, make_trials((m, t) for m in angles for t in angles)).reshape(3, 3)
    assert scores.diagonal().min() > 0.5 + scores[~np.eye(3, dtype=bool)].max()


@pytest.fixture(scope="module")
def trained(sv, world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    sv("train-frame-svm", *SMALL, world.task, world.background, world.enrol, folder / "svms.h5")
    sv("score", world.task, folder / "svms.h5", world.test, folder / "scores.txt")
    return folder / "svms.h5", toy.read_scores(folder / "scores.txt")


def test_the_stored_state_alone_gives_the_scores_of_the_stages(world, trained):
    path, scores = trained
    with h5py.File(path) as file:
        background = records.load(file, "state", FrameBackground)
    assert background.frames.shape == (6, 150, 5)
    enrolment = {model: [world.frames[name] for name in names] for model, names in world.enrolment.items()}
    again = score_frames(background, enrolment, world.frames, make_trials(scores))
    np.testing.assert_allclose(again, list(scores.values()), atol=1e-5)


def test_shards_merge_into_the_whole(sv, world, trained, tmp_path):
    shards = [tmp_path / f"{number}.h5" for number in range(1, 8)]
    for number, path in enumerate(shards, 1):
        sv("train-frame-svm", *SMALL, "--shard", f"{number}/7", world.task, *world.feats, path)
    sv("merge", *shards, tmp_path / "all.h5")
    sv("score", world.task, tmp_path / "all.h5", world.test, tmp_path / "scores.txt")
    assert toy.disagreement(toy.read_scores(tmp_path / "scores.txt"), trained[1]) < 1e-5


def test_a_model_never_trains_against_its_own_speaker(sv, world, tmp_path):
    rows = [(name, "s16" if name < "s08" else "other") for name in world.ids["background"]]
    task = world.variant(tmp_path / "task", **{"background/utt2spk": rows})
    sv("train-frame-svm", "--frames", 20, task, *world.feats, tmp_path / "svms.h5")
    usable = toy.read_rows(tmp_path / "svms.h5", "usable")
    assert usable["s16"].tolist() == [True, False] and usable["s17"].all()
    toy.write_list(task / "background/utt2spk", [(name, "s16") for name, _ in rows])
    assert "its own speaker" in sv("train-frame-svm", task, *world.feats, tmp_path / "svms.h5", status=1).err


def test_features_of_another_dimension_are_refused(sv, world, trained, tmp_path):
    other = toy.write_features(tmp_path / "other.h5", {name: np.ones((9, 2)) for name in world.ids["test"]})
    assert "dimension 2" in sv("score", world.task, trained[0], other, tmp_path / "scores.txt", status=1).err
