from collections import Counter
from itertools import combinations

import naive
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from sv.kernels.base import Examples, Fitting
from sv.kernels.prosody import Prosody
from sv.kernels.tokens import Tokens


def fitted(texts, **settings):
    items = {str(index): list(text) for index, text in enumerate(texts)}
    fitting = Fitting(Examples(items), list(items), list(items))
    return Tokens(**settings).fit(fitting), fitting.points


def counts(text, order, gaps=0, decay=1):
    found = Counter()
    for places in combinations(range(len(text)), order) if gaps else (range(k, k + order) for k in range(len(text))):
        if places[-1] < len(text) and (span := places[-1] - places[0] + 1) <= order + gaps:
            found[tuple(text[place] for place in places)] += decay**span
    return found


def dense(tables):
    keys = sorted({key for table in tables for key in table})
    return np.array([[table[key] for key in keys] for table in tables], float)


def weighted(world, sequences, weighting, least=2):
    """Return centred features of orders 1 and 2, given each utterance's streams."""
    parts, pool = [], np.isin(list(sequences), world.ids["background"])
    for order in (1, 2):
        table = dense([sum((counts(each, order) for each in own), Counter()) for own in sequences.values()])
        shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
        kept = (table[pool] > 0).sum(axis=0) >= least
        background = table[pool].sum(axis=0)[kept] / table[pool].sum()
        forms = {"counts": table, "binary": table > 0, "frequencies": shares}
        forms |= {
            "tfllr": shares[:, kept] / np.sqrt(background),
            "tflog": shares[:, kept] * (np.log(1 / background) + 1),
        }
        parts.append(forms[weighting])
    vectors = np.hstack(parts)
    return naive.linear(dict(zip(sequences, vectors - vectors[pool].mean(axis=0), strict=True)))


def with_text(world, folder, texts):
    return world.variant(folder, **{f"{part}/text": [(n, *texts[n]) for n in ids] for part, ids in world.ids.items()})


def test_the_gappy_kernel_gives_the_table_of_ran_rat_can_and_cat():
    rho = 0.7
    two, three = rho**2, rho**3
    table = np.array(
        [
            [two, two, 0, 0],  # r-a
            [two, 0, two, 0],  # a-n
            [three, 0, 0, 0],  # r-n
            [0, three, 0, 0],  # r-t
            [0, two, 0, two],  # a-t
            [0, 0, two, two],  # c-a
            [0, 0, 0, three],  # c-t
            [0, 0, three, 0],  # c-n
        ]
    )
    kernel, points = fitted(["ran", "rat", "can", "cat"], orders=(2,), gaps=1, decay=rho, weighting="counts")
    found = dense([Counter(dict(zip(each.keys, each.values, strict=True))) for each in points]).T
    np.testing.assert_allclose(sorted(found.tolist()), sorted(table.tolist()), rtol=1e-6)
    np.testing.assert_allclose(kernel.gram(points), table.T @ table, rtol=1e-6)


@given(st.lists(st.text("abc", max_size=9), min_size=1, max_size=5), st.integers(1, 3), st.integers(0, 7))
def test_n_grams_match_an_enumeration(texts, order, gaps):
    texts = ["abc", *texts]
    kernel, points = fitted(texts, orders=(order,), gaps=gaps, weighting="counts")
    table = dense([counts(text, order, gaps, 0.5 if gaps else 1) for text in texts])
    expected, every = table @ table.T, np.arange(len(texts))
    np.testing.assert_allclose(kernel.gram(points[1:], points), expected[1:], rtol=1e-5)
    np.testing.assert_allclose(kernel.diagonal(points), expected.diagonal(), rtol=1e-5)
    np.testing.assert_allclose(
        kernel.pairs(points, points, every, every[::-1]), expected[every, every[::-1]], rtol=1e-5
    )


def test_rare_and_common_words_add_up():
    texts = np.random.default_rng(0).zipf(1.3, (80, 40)).astype(str).tolist()
    kernel, points = fitted(texts, orders=(1,), weighting="counts")
    table = dense([counts(text, 1) for text in texts])
    np.testing.assert_array_equal(kernel.gram(points), table @ table.T)


def test_repeats_merge():
    kernel, points = fitted(["aabbba", "aba", ""], weighting="counts", merge_repeats=True)
    assert kernel.gram(points).tolist() == [[7, 7, 0], [7, 7, 0], [0, 0, 0]]


@pytest.mark.parametrize("order", [1, 2])
def test_marginalised_counts_are_of_states_and_symbols_together(order):
    texts = ["abcabbbca", "ccabab", "bbbac", "a"]
    kernel, points = fitted(texts, orders=(order,), states=3, weighting="counts")
    states, tables = kernel.counter.states, []
    for text in texts:
        symbols = np.searchsorted(states.tokens, kernel.tokeniser.streams(text)[0])
        tables.append(Counter())
        for (start, path), posterior in np.ndenumerate(states.hmm.paths(symbols, order)):
            tables[-1][text[start : start + order], path] += posterior
    np.testing.assert_allclose(kernel.gram(points), dense(tables) @ dense(tables).T, rtol=1e-5)
    assert kernel.point(["a", "unseen", "b"]).values.sum() == pytest.approx(4 - order)


@pytest.mark.parametrize("weighting", ["counts", "binary", "frequencies", "tfllr", "tflog"])
def test_scores_from_text(scored, world, tmp_path, weighting):
    generator = np.random.default_rng(0)
    texts = {name: [f"wörd{k % 40}" for k in generator.zipf(1.4, generator.integers(5, 30))] for name in world.frames}
    texts[world.ids["test"][0]] = []
    expected = naive.svm_scores(world, weighted(world, {name: [text] for name, text in texts.items()}, weighting))
    found = scored("tokens", "--weighting", weighting, task=with_text(world, tmp_path / "task", texts))
    assert toy.disagreement(found, expected) < 0.01


def test_scores_from_the_ubm(scored, world):
    ubm = toy.read_gmm(world.ubm)
    best = {name: [naive.log_joint(ubm, frames).argmax(axis=1).tolist()] for name, frames in world.frames.items()}
    expected = naive.svm_scores(world, weighted(world, best, "tfllr"))
    assert toy.disagreement(scored("tokens", world.ubm, *world.feats), expected) < 0.01


def test_prosodic_bins_have_equal_mass_and_a_stream_for_each_feature(scored, world, tmp_path):
    rows = {name: frames[:40, :3] for name, frames in world.frames.items()}
    pool = np.concatenate([rows[name] for name in world.ids["background"]])
    kernel = Prosody(bins=4).fit(Fitting(Examples(rows), world.ids["background"], world.ids["background"]))
    assert np.bincount(kernel.tokeniser.streams(pool).ravel()).tolist() == [len(pool) // 4] * 12
    edges = np.quantile(pool, [0.25, 0.5, 0.75], axis=0)
    streams = {n: [[(k, int((v > edges[:, k]).sum())) for v in x[:, k]] for k in range(3)] for n, x in rows.items()}
    found = scored("prosody", "--bins", 4, toy.write_features(tmp_path / "rows.h5", rows))
    assert toy.disagreement(found, naive.svm_scores(world, weighted(world, streams, "tfllr"))) < 0.01


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--orders", "1,1"], 2, "each once"),
        (["--orders", 5, "--gaps", 30], 2, "256 is the most"),
        (["--states", 2, "--gaps", 1], 2, "--states"),
        (["--orders", 3], 1, "no N-gram"),
    ],
)
def test_refusals(sv, world, tmp_path, words, status, message):
    task = with_text(world, tmp_path / "task", dict.fromkeys(world.frames, ("two", "words")))
    assert message in sv("compute-kernel", "tokens", *words, task, tmp_path / "kernel.h5", status=status).err


def test_a_task_without_text_is_refused(sv, world, tmp_path):
    assert "no text file" in sv("compute-kernel", "tokens", world.task, tmp_path / "kernel.h5", status=1).err
