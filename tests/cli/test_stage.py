"""What every stage shares: --config, provenance and `show`, and the protection of existing files."""

import shutil
from pathlib import Path

import pytest
import toy


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "--tau=3\n--adapt=means,weights\n--skip-missing=true\n",
        '\ufeff# mine\r\n\r\n  --TAU = 3  # why\r\n--adapt "means,weights"\r\n--skip_missing',
    ],
)
def test_a_config_file_sets_options_and_the_command_line_overrides_it(sv, world, text):
    Path("my.conf").write_text(text + "\n--iterations=3", newline="")
    sv("map-adapt", "--iterations", 1, "--config", "my.conf", world.ubm, world.enrol, "out.h5")
    shown = sv("show", "out.h5").out.split()
    assert {"--tau=3.0", "--adapt=means,weights", "--skip-missing=True", "--iterations=1"} <= set(shown)


@pytest.mark.parametrize("line", ["--tua=3", "--tau=much", "--tau", "--models", "--config=my.conf", "=", "tau=3"])
def test_a_bad_config_line_is_named(sv, world, line):
    Path("my.conf").write_text(f"# mine\n{line}\n")
    assert "my.conf, line 2" in sv("map-adapt", "--config", "my.conf", world.ubm, world.enrol, "out.h5", status=2).err


def test_the_shipped_slurm_options_are_all_real(sv, monkeypatch):
    text = (Path(__file__).parents[2] / "conf/slurm.conf").read_text()
    Path("all.conf").write_text(text.replace("# --", "--"))
    monkeypatch.setenv("PATH", "")
    for options in ([], ["--config", "all.conf"]):
        assert "sbatch is not on the PATH" in sv("run-slurm", *options, "log", "true", status=2).err


def test_show_gives_kind_sizes_and_making(sv, world):
    shown = sv("show", world.models).out
    for expected in ("kind: adapted-gmms", "level: model", "means: 6 × 8 × 5", "made by: sv map-adapt --models"):
        assert expected in shown
    assert sv("show", "--ids", world.models).out.split() == list(world.enrolment)
    sv("compute-kernel", "fisher", world.task, world.ubm, *world.feats, "kernel.h5")
    assert f"tests: {len(world.trials)} trials" in sv("show", "kernel.h5").out
    assert "frames:" in sv("show", world.enrol).out
    assert "has no ids" in sv("show", "--ids", world.ubm, status=1).err
    assert "not an HDF5 archive" in sv("show", world.key, status=1).err


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train-ubm a.h5 b.h5", "output argument missing"),
        ("train-ubm --overwrite a.h5 b.h5", "output argument missing"),
        ("map-adapt ubm.h5 a.h5 b.h5", "output argument missing"),
        ("score task models.h5 a.h5 b.h5", "output argument missing"),
        ("fuse one.txt two.txt", "--overwrite"),
        ("merge one.txt two.txt", "--overwrite"),
        ("warp a.h5 b.h5", "--overwrite"),
        ("fuse --overwrite one.txt two.txt key", "output argument missing"),
        ("train-ubm a.h5 notes", "output argument missing"),
        ("train-ubm a.h5 task", "output argument missing"),
        ("warp --overwrite a.h5 a.h5", "both an input and the output"),
        ("warp --overwrite a.h5 link.h5", "both an input and the output"),
        ("fuse --overwrite one.txt two.txt task/../one.txt", "both an input and the output"),
        ("score task models.h5 a.h5 task/models", "both an input and the output"),
        ("score task models.h5 a.h5 task/trials", "both an input and the output"),
    ],
)
def test_a_forgotten_or_mistaken_output_costs_nothing(sv, world, line, message):
    for source, name in {
        world.enrol: "a.h5",
        world.test: "b.h5",
        world.ubm: "ubm.h5",
        world.models: "models.h5",
    }.items():
        shutil.copy(source, name)
    shutil.copytree(world.task, "task")
    Path("link.h5").symlink_to("a.h5")
    for name, last in {"one.txt": 0.5, "two.txt": 1.5, "key": 1, "notes": "words", "task/models": 17}.items():
        toy.write_list(Path(name), [("m", 16, last)])
    before = contents()
    assert message in sv(*line.split(), status=1).err
    assert contents() == before


def test_a_stage_replaces_its_own_kind(sv, world):
    for components in (2, 3):
        sv("train-ubm", "--components", components, world.enrol, "new folder/ubm.h5")
    assert len(toy.read_gmm("new folder/ubm.h5")[0]) == 3
    shutil.copy(world.test, "out.h5")
    sv("warp", "--overwrite", world.enrol, "out.h5")
    assert list(toy.read_features("out.h5")) == world.ids["enrol"]
