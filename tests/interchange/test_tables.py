"""Features, vectors and GMMs, in and out, without other programs."""

import io
import struct
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sv.interchange.kaldi_objects import compress, read_array

FRAMES = {"a/b.wav": np.arange(6.0).reshape(3, 2) / 7, "é": np.array([[1e-8, -3e7]])}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.write_features("feats.h5", FRAMES)


def put(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def same(path, expected):
    found = toy.read_features(path)
    return found.keys() == expected.keys() and all(np.array_equal(found[k], np.float32(expected[k])) for k in found)


def matrix(rows, columns, form=b"FM "):
    return b"\0B" + form + struct.pack("<bibi", 4, rows, 4, columns)


ROUTES = [
    (["out.ark"], ["out.ark"]),
    (["ark,t,scp:out,out.scp"], ["out.scp"]),
    (["out.npz"], ["out.npz"]),
    (["--format", "numpy", "out"], ["out"]),
    (["--format", "htk", "out"], ["out"]),
]


@pytest.mark.parametrize(("out", "back"), ROUTES)
def test_features_come_back_exactly(sv, out, back):
    sv("export-data", "features", "feats.h5", *out)
    sv("import-data", "features", *back, "back.h5")
    assert same("back.h5", FRAMES)


@pytest.mark.parametrize(("out", "back"), ROUTES)
def test_vectors_come_back_exactly(sv, out, back):
    vectors = np.float32([[0.1, 2, 3], [4, 5, -6e-9]])
    sv("export-data", "vectors", toy.write_archive("vectors.h5", "vectors", ["z/1", "b"], vectors=vectors), *out)
    sv("import-data", "vectors", *back, "back.h5")
    found = toy.read_rows("back.h5", "vectors")
    assert np.array_equal([found["z/1"], found["b"]], vectors)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=st.floats(-1e4, 1e4, width=32)))
def test_compression_errs_by_under_a_hundredth_of_the_range(values):
    found = read_array(io.BufferedReader(io.BytesIO(compress(values))), True)
    assert np.abs(found - values).max() <= 0.01 * np.ptp(values) + 1e-4 * (1 + np.abs(values).max())


def test_numpy_reads_what_we_write_and_we_what_it_writes(sv):
    sv("export-data", "features", "feats.h5", "ours.npz")
    assert same("feats.h5", dict(np.load("ours.npz")))
    np.savez_compressed("theirs.npz", **{name: np.asfortranarray(each.astype(">f8")) for name, each in FRAMES.items()})
    sv("import-data", "features", "theirs.npz", "back.h5")
    assert same("back.h5", FRAMES)
    np.save("rows.npy", [[1, 2], [3, 4]])
    assert "--ids" in sv("import-data", "vectors", "rows.npy", "v.h5", status=1).err
    assert "3 ids" in sv("import-data", "vectors", "--ids", put("ids", "a\nb\nc"), "rows.npy", "v.h5", status=1).err
    sv("import-data", "vectors", "--ids", put("ids", "\ufeffutterance\r\nb\r\n\r\na"), "rows.npy", "v.h5")
    assert toy.read_rows("v.h5", "vectors")["a"].tolist() == [3, 4]


def test_htks_own_file_keeps_its_values_and_its_shift(sv, shared):
    source = shared / "formats/htk/test.wav.plp_htk.1"
    sv("import-data", "features", "--format", "htk", source, "plp.h5")
    sv("export-data", "features", "--format", "htk", "plp.h5", "out")
    theirs, ours = source.read_bytes(), Path("out/test.wav.plp_htk.htk").read_bytes()
    assert (ours[:10], ours[12:]) == (theirs[:10], theirs[12:])


def test_htk_compressed_checksummed_little_endian_and_listed(sv):
    shorts = np.array([[-100, 0], [300, 8], [100, 16]])
    scales = struct.pack(">4f", 100, 4, 200, -8)
    put("d/c c.mfc", struct.pack(">iihH", 7, 50000, 4, 0o12006) + scales + shorts.astype(">i2").tobytes() + b"ck")
    put("d/le.mfc", struct.pack("<iihH2f", 1, 50000, 8, 6, 1, 2))
    put("d/train.scp", "c=c c.mfc\ncut.mfc=c c.mfc[1,2]\r\nle.mfc\nnamed d/le.mfc")
    sv("import-data", "features", "--format", "htk", "d/train.scp", "out.h5")
    whole = np.array([[1, -2], [5, 0], [3, 2]])
    assert same("out.h5", {"c": whole, "cut": whole[1:], "le": [[1, 2]], "named": [[1, 2]]})
    with h5py.File("out.h5") as file:
        assert file.attrs["frame_shift"] == 0.005


@pytest.mark.parametrize(
    "source", ["ark:touch ran; cat a.ark |", "scp:touch ran; cat a.scp |", "commands.scp", "scp:commands.scp"]
)
def test_commands_run_only_with_consent(sv, source):
    put("a.ark", "a [\n1 2 ]\n"), put("a.scp", "a a.ark:2\n"), put("commands.scp", "a touch ran; echo '[ 1 2;]' |\n")
    assert "--allow-commands" in sv("import-data", "features", source, "out.h5", status=1).err
    assert "--allow-commands" in sv("import-data", "gmm", "touch ran |", "out.h5", status=1).err
    assert "ark:-" in sv("export-data", "features", "feats.h5", "ark:| touch ran", status=2).err
    assert not Path("ran").exists()
    sv("import-data", "features", "--allow-commands", source, "out.h5")
    assert Path("ran").exists() and same("out.h5", {"a": [[1, 2]]})


@pytest.mark.parametrize("command", ["cat a.ark; exit 3 |", "head -c 5 a.ark; exit 3 |", "(exit 3) | cat a.ark |"])
def test_a_failing_command_is_an_error_whatever_it_wrote(sv, command):
    put("a.ark", "a [\n1 2 ]\n")
    assert "status 3" in sv("import-data", "features", "--allow-commands", f"ark:{command}", "out.h5", status=1).err
    assert not Path("out.h5").exists()


def test_standard_input_and_output_carry_an_archive():
    text = toy.process("export-data", "features", "feats.h5", "ark,t:-").stdout
    toy.process("import-data", "features", "ark:-", "back.h5", input=text)
    assert same("back.h5", FRAMES)


def npy(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ark", b"a [\n1 ]\nb " + matrix(2, 1) + bytes(4), "id 'b': it ends after 4 of the 8"),
        ("a.ark", b"a [\n1 ]\nb", "id 'b'"),
        ("a.ark", b"a " + matrix(2**31 - 1, 2**31 - 1), "it ends after 0"),
        ("a.ark", b"a " + matrix(-1, 3), "impossible shape"),
        ("a.ark", b"a \0BCM " + struct.pack("<ffii", 0, 1, 2**30, 2**30), "it ends after 0"),
        ("a.ark", b"a 1 2 3\n", "no matrix"),
        ("a.ark", b"a [\n1 2\n3 ]\n", "differ in length"),
        ("a.ark", b"a [\n1 2 ]\nb [\n1 ]\n", "'b' has dimension 1, but 'a' has 2"),
        ("a.ark", b"a [\n1 ]\na [\n2 ]\n", "other content"),
        ("a.ark", b"a [ 1 2 ]\n", "as vectors"),
        ("a.ark", b"", "nothing to import"),
        ("a.scp", b"a gone.ark:2\n", "line 1: there is no file 'gone.ark'"),
        ("a.scp", b"a a.scp:999\n", "beyond its end"),
        ("a.scp", b"x.mfc\n", "--format htk"),
        ("a.htk", struct.pack(">iihH", 2**30, 1, 400, 9), "size"),
        ("a.htk", struct.pack(">iihH", 1, 1, 2, 0) + bytes(2), "samples"),
        ("a b.htk", struct.pack(">iihH", 1, 1, 4, 9) + bytes(4), "white space"),
        ("a.npy", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2000000000, 99999)}"), "it ends after 0"),
        ("a.npy", npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}"), "pickled"),
        ("a.npz", b"PK\3\4", "not a sound .npz"),
    ],
)
def test_bad_sources_are_named_with_their_fault(sv, name, content, message):
    error = sv("import-data", "features", put(name, content), "out.h5", status=1).err
    assert name in error and message in error
    assert not Path("out.h5").exists()


def test_a_zipped_array_that_cannot_fit_is_refused_early(sv):
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(
            "a.npy", npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2000000000, 9999)}") + bytes(2**24)
        )
    assert "GB of memory" in sv("import-data", "features", "a.npz", "out.h5", status=1).err


def test_unusable_entries_are_all_listed_and_can_be_skipped(sv):
    put("a.ark", "a [\n1 ]\nempty [ ]\nnan [\nnan ]\na [\n1 ]\n")
    error = sv("import-data", "features", "a.ark", "out.h5", status=1).err
    assert "'empty'" in error and "'nan'" in error and "--skip-bad" in error
    sv("import-data", "features", "--skip-bad", "a.ark", "out.h5")
    assert same("out.h5", {"a": [[1]]}) and "nan: a.ark: it holds NaN" in sv("show", "out.h5").out


def test_a_list_finds_files_beside_itself_unless_that_is_ambiguous(sv):
    put("d/a.ark", "a [\n1 ]\n"), put("d/a.scp", "\ufeffa\ta.ark:2\r\n\r\n")
    sv("import-data", "features", "d/a.scp", "out.h5")
    put("a.ark", "a [\n2 ]\n")
    assert "two different files" in sv("import-data", "features", "d/a.scp", "out.h5", status=1).err


@pytest.mark.parametrize("name", ["../up", "/root", "a//b", "a/.hidden"])
@pytest.mark.parametrize("out", [["--format", "htk", "d/out"], ["out.npz"]])
def test_an_id_cannot_leave_the_folder(sv, name, out):
    toy.write_features("odd.h5", {name: np.ones((1, 1))})
    assert "cannot be a file's name" in sv("export-data", "features", "odd.h5", *out, status=1).err
    assert sorted(path.name for path in Path().rglob("*")) == ["feats.h5", "odd.h5"]


def test_a_forgotten_output_costs_nothing(sv):
    toy.write_features("more.h5", FRAMES), put("a.ark", "a [\n1 ]\n"), put("b.ark", "b [\n1 ]\n"), put("d/mine", "x")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    sv("export-data", "features", "--format", "kaldi", "--overwrite", "feats.h5", "more.h5", status=1)
    sv("export-data", "features", "--format", "htk", "--overwrite", "feats.h5", "d", status=1)
    sv("export-data", "features", "feats.h5", "a.ark", status=1)
    sv("import-data", "features", "a.ark", "b.ark", status=1)
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    sv("export-data", "features", "--overwrite", "feats.h5", "a.ark")


@pytest.mark.parametrize("options", [[], ["--text"]])
def test_a_gmm_comes_back(sv, world, options):
    sv("export-data", "gmm", *options, world.ubm, "final.dubm")
    sv("import-data", "gmm", "final.dubm", "ubm.h5")
    for found, expected in zip(toy.read_gmm("ubm.h5"), toy.read_gmm(world.ubm), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert "--id" in sv("export-data", "gmm", world.models, "model", status=1).err
    assert "fgmm-global-to-gmm" in sv("import-data", "gmm", put("full", "<FullGMM> "), "x.h5", status=1).err


def test_a_step_notices_a_change_in_the_archive_behind_a_list(sv):
    put("a.ark", "a [\n1 ]\n"), put("a.scp", "a a.ark:2\n")
    first, again = (sv("step", "--work", "w", "import-data", "features", "scp:a.scp").out for _ in range(2))
    put("a.ark", "a [\n22 ]\n")
    changed = sv("step", "--work", "w", "import-data", "features", "scp:a.scp").out
    assert first == again != changed and same(changed.strip(), {"a": [[22]]})


def test_imported_embeddings_make_a_kernel_that_combines_with_fisher(sv, world):
    generator = np.random.default_rng(1)
    voices = {speaker: generator.normal(size=20) for speaker in sorted(set(world.speakers.values()))}
    embeddings = {name: voices[speaker] + generator.normal(0, 0.4, 20) for name, speaker in world.speakers.items()}
    put("x.ark", "".join(f"{name}  [ {' '.join(map(str, each))} ]\n" for name, each in embeddings.items()))
    sv("import-data", "vectors", "x.ark", "x.h5")
    sv("compute-kernel", "vectors", world.task, "x.h5", "kx.h5")
    sv("compute-kernel", "fisher", world.task, world.ubm, *world.feats, "kf.h5")

    def scores(*kernels):
        sv("train-svm", *kernels, "svms.h5")
        sv("score", world.task, "svms.h5", *kernels, "scores.txt")
        return toy.read_scores(Path("scores.txt"))

    alone, fisher, both = scores("kx.h5"), scores("kf.h5"), scores("kx.h5", "kf.h5")
    for found in (alone, both):
        for name in world.ids["test"]:
            assert max(world.enrolment, key=lambda model: found[model, name]) == world.speakers[name]
    assert min(toy.disagreement(both, alone), toy.disagreement(both, fisher)) > 0.05
