"""Kaldi's own programs read what we write, and we read what they write."""

import os
import shutil
import subprocess

import numpy as np
import pytest
import toy


@pytest.fixture(scope="module")
def kaldi():
    path = os.pathsep.join(filter(None, (os.environ.get("SV_KALDI"), os.environ["PATH"])))
    if not shutil.which("copy-feats", path=path):
        pytest.skip("Kaldi's programs are neither on the PATH nor in $SV_KALDI")

    def run(program, *words):
        done = subprocess.run([shutil.which(program, path=path), *map(str, words)], capture_output=True)
        assert done.returncode == 0 and b"WARNING" not in done.stderr, done.stderr
        return done.stdout

    return run


@pytest.fixture
def frames():
    generator = np.random.default_rng(0)
    lengths = {"a/1.wav": 300, "b": 9, "one": 1, "zoë": 8}
    made = {name: generator.normal(3, [1, 5, 0.1], (count, 3)).astype(np.float32) for name, count in lengths.items()}
    return made | {"flat": np.full((20, 3), 2.5, np.float32)}


def as_text(table):
    rows = {name: "\n".join(" ".join(map(repr, row)) for row in each.tolist()) for name, each in table.items()}
    return "".join(f"{name} [\n{body} ]\n" for name, body in rows.items()).encode()


def from_text(output):
    entries = (entry.split("[") for entry in output.decode().split("]")[:-1])
    return {name.strip(): np.loadtxt(body.strip().splitlines(), ndmin=2) for name, body in entries}


def assert_close(found, expected, tolerance=1e-5):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5, atol=tolerance, strict=False)


@pytest.mark.parametrize("method", [None, 1, 2, 3, 5])
@pytest.mark.parametrize("source", ["ark:k.ark", "k.scp"])
def test_we_read_kaldis_matrices_as_kaldi_does(sv, kaldi, frames, tmp_path, monkeypatch, method, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "given").write_bytes(as_text(frames))
    compression = ["--compress", f"--compression-method={method}"] if method else []
    kaldi("copy-feats", *compression, "ark:given", "ark,scp:k.ark,k.scp")
    sv("import-data", "features", source, "feats.h5")
    assert_close(toy.read_features("feats.h5"), from_text(kaldi("copy-feats", "ark:k.ark", "ark,t:-")))


def test_we_read_kaldis_text_and_ranges(sv, kaldi, frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "given").write_bytes(as_text(frames))
    kaldi("copy-feats", "ark:given", "ark,scp,t:k.ark,k.scp")
    sv("import-data", "features", "k.ark", "feats.h5")
    assert_close(toy.read_features("feats.h5"), frames)
    place = (tmp_path / "k.scp").read_text().split()[1]
    (tmp_path / "cut.scp").write_text(f"x {place}[10:19,1:2]\ny {place}[:,0:1]\nz {place}[290:299,0:1]\n")
    sv("import-data", "features", "cut.scp", "cut.h5")
    assert_close(toy.read_features("cut.h5"), from_text(kaldi("copy-feats", "scp:cut.scp", "ark,t:-")))


@pytest.mark.parametrize(("options", "tolerance"), [([], 1e-5), (["--text"], 1e-5), (["--compress"], 0.15)])
def test_kaldi_reads_our_matrices(sv, kaldi, frames, tmp_path, options, tolerance):
    ark, scp = tmp_path / "our feats.ark", tmp_path / "feats.scp"
    sv("export-data", "features", *options, "--scp", scp, toy.write_features(tmp_path / "feats.h5", frames), ark)
    for source in (f"ark,s:{ark}", f"scp:{scp}"):
        found = from_text(kaldi("copy-feats", source, "ark,t:-"))
        assert_close(found, frames, tolerance)
    assert np.abs(found["a/1.wav"] - frames["a/1.wav"])[:, 2].max() < 0.005


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_vectors_pass_through_kaldi(sv, kaldi, tmp_path, form):
    vectors = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    ours = toy.write_archive(tmp_path / "ours.h5", "vectors", "cab", vectors=vectors)
    sv("export-data", "vectors", ours, f"{form}:{tmp_path}/ours")
    kaldi("ivector-normalize-length", "--scaleup=false", f"ark:{tmp_path}/ours", f"{form}:{tmp_path}/unit")
    sv("import-data", "vectors", f"ark:{tmp_path}/unit", tmp_path / "unit.h5")
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert_close(toy.read_rows(tmp_path / "unit.h5", "vectors"), dict(zip("cab", unit, strict=True)))


def likelihoods(gmm, frames):
    weights, means, variances = gmm
    exponents = ((frames[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances)).sum(axis=2)
    return np.log(np.exp(-exponents / 2) @ weights)[None]


@pytest.mark.parametrize("binary", [True, False])
def test_gmms_give_kaldis_likelihoods_in_both_directions(sv, kaldi, world, tmp_path, binary):
    feats, text = f"ark:{tmp_path}/feats.ark", f"--text={not binary}"
    sv("export-data", "features", world.enrol, feats)
    sv("export-data", "gmm", text, world.ubm, tmp_path / "ubm")
    sv("export-data", "gmm", text, "--id", "s16", world.models, tmp_path / "model")
    kaldi(
        "gmm-global-init-from-feats",
        f"--binary={str(binary).lower()}",
        "--num-gauss=4",
        "--num-iters=4",
        "--num-frames=1000",
        feats,
        tmp_path / "theirs",
    )
    sv("import-data", "gmm", tmp_path / "theirs", tmp_path / "theirs.h5")
    weights, _, variances = ubm = toy.read_gmm(world.ubm)
    model = weights, toy.read_rows(world.models, "means")["s16"], variances
    for name, gmm in {"ubm": ubm, "model": model, "theirs": toy.read_gmm(tmp_path / "theirs.h5")}.items():
        found = from_text(kaldi("gmm-global-get-frame-likes", tmp_path / name, feats, "ark,t:-"))
        assert_close(found, {each: likelihoods(gmm, world.frames[each]) for each in world.ids["enrol"]}, 1e-3)


def test_htk_files_pass_through_kaldi(sv, kaldi, frames, tmp_path):
    del frames["a/1.wav"]
    sv("export-data", "features", "--format", "htk", toy.write_features(tmp_path / "a.h5", frames), tmp_path / "ours")
    scp = toy.write_list(tmp_path / "htk.scp", [(name, tmp_path / "ours" / f"{name}.htk") for name in frames])
    (tmp_path / "k.ark").write_bytes(kaldi("copy-feats", "--htk-in", f"scp:{scp}", "ark:-"))
    (tmp_path / "theirs").mkdir()
    kaldi("copy-feats-to-htk", f"--output-dir={tmp_path}/theirs", f"ark:{tmp_path}/k.ark")
    sv("import-data", "features", tmp_path / "theirs", tmp_path / "b.h5")
    assert_close(toy.read_features(tmp_path / "b.h5"), frames)
