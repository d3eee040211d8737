import json
import shutil

import naive
import naive_divergences as plain
import numpy as np
import pytest
import toy


def rows_of(sv, *words):
    return [json.loads(line) for line in sv("compare-divergences", "--json", *words).out.splitlines()]


def write_gmm(path, gmm):
    return toy.write_archive(path, "gmm", **dict(zip(("weights", "means", "variances"), gmm, strict=True)))


def test_each_pair_of_plain_gmms(sv, tmp_path):
    generator = np.random.default_rng(0)
    made = [naive.random_gmm(generator, size, 3) for size in (1, 1, 4)]
    gmms = {str(write_gmm(tmp_path / f"{index}.h5", gmm)): gmm for index, gmm in enumerate(made)}
    rows = rows_of(sv, "--pairs", "--samples", 100000, *gmms)
    assert len(rows) == 6
    for row in rows:
        a, b = gmms[row["source"]], gmms[row["target"]]
        assert row["variational"] == pytest.approx(plain.variational(a, b), abs=1e-4)
        assert row["variational-bound"] == pytest.approx(plain.bound(a, b, 1000), rel=2e-3)
        if len(a[0]) == len(b[0]):
            assert row["matched-pair"] == pytest.approx(plain.matched_pair(a, b), rel=1e-4)
            assert row["monte-carlo"] == pytest.approx(row["matched-pair"], rel=0.03)
        else:
            assert row["matched-pair"] is None


def test_the_summary_describes_the_pairs(sv, world, tmp_path):
    other = write_gmm(tmp_path / "other.h5", naive.random_gmm(np.random.default_rng(0), 3, 5))
    words = "--max-gmms", 6, "--samples", 2000, world.gmms, other
    pairs = [row for row in rows_of(sv, "--pairs", *words) if row["ubms"] == "same"]
    summary = {(row["method"], row["ubms"]): row for row in rows_of(sv, *words)}
    assert ("matched-pair", "different") not in summary
    assert summary["variational", "different"]["pairs"] == 10
    assert summary["variational", "same"]["pairs"] == len(pairs) == 20
    deviation = np.median([abs(row["variational"] / row["monte-carlo"] - 1) for row in pairs])
    assert summary["variational", "same"]["deviation_50"] == pytest.approx(deviation)
    table = sv("compare-divergences", "--plot", tmp_path / "plot.svg", *words).out
    assert f"{100 * deviation:.1f}" in table
    assert "variational-bound" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


def test_refusals(sv, world, tmp_path):
    assert "two GMMs" in sv("compare-divergences", world.ubm, status=1).err
    assert "no pair" in sv("compare-divergences", "--max-gmms", 1, world.gmms, status=2).err
    narrow = write_gmm(tmp_path / "narrow.h5", naive.random_gmm(np.random.default_rng(0), 3, 2))
    assert "dimensions 2 and 5" in sv("compare-divergences", narrow, world.ubm, status=1).err
    copy = shutil.copy(world.ubm, tmp_path / "copy.h5")
    assert "alike" in sv("compare-divergences", "--plot", tmp_path / "a.png", copy, world.ubm, status=1).err
