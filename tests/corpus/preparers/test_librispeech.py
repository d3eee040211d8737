import hashlib
import io
import shutil
import tarfile
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import releases
import soundfile

from sv.corpus.draws import Heard, draw_trials
from sv.corpus.preparers.librispeech import BACKGROUND_CUTS, NONTARGETS, TEST_CUTS, cuts
from sv.corpus.task import Task

SMALL = ("--background-subsets", "train-clean-5")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return releases.librispeech(tmp_path_factory.mktemp("libri") / "LibriSpeech")


def test_the_protocol(sv, tree, tmp_path):
    sv("prepare", "librispeech", tree.parent, tmp_path / "made")
    task = Task((tmp_path / "made").rename(tmp_path / "moved"))
    assert sv("validate", "--decode", task.path).out == "4 models, 16 target and 32 non-target trials\n"
    assert task.models["0-1"] == ["0-1-000-060"]
    assert task.test.ids[:4] == ["0-0-000-005", "0-0-005-015", "0-0-015-030", "0-0-030-060"]
    assert task.background.ids == [*(f"{s}-{c}-000-018" for s in (10, 11, 12) for c in (0, 1)), "13-0-000-009"]
    file = task.enrol.audio("2-1")
    assert (soundfile.info(file).subtype, soundfile.info(file).samplerate) == ("GSM610", 8000)
    second = soundfile.read(file, frames=32 * 8000)[0][31 * 8000 :]
    assert np.corrcoef(second, releases.speech(2, 3)[:8000])[0, 1] > 0.7


def test_kept_audio_is_made_again_only_where_the_source_changed(sv, tree, tmp_path):
    copy, kept = shutil.copytree(tree, tmp_path / "copy"), tmp_path / "audio"
    sv("prepare", "librispeech", *SMALL, "--keep-audio", kept, copy, tmp_path / "one")
    before = {(each.name, each.stat().st_ino) for each in kept.iterdir()}
    releases.write_audio(copy / "train-clean-5/12/1/12-1-0001.flac", releases.speech(12, 9))
    sv("prepare", "librispeech", *SMALL, "--keep-audio", kept, copy, tmp_path / "two")
    assert [name[:5] for name, _ in {(each.name, each.stat().st_ino) for each in kept.iterdir()} ^ before] == ["12-1-"]
    assert Task(tmp_path / "two").background.ids == ["12-0-000-018", "12-1-000-010"]


def test_the_rules_give_the_segments_and_targets_of_the_measured_copy(shared):
    task = Task(shared / "libri-gsm")
    for data, rule in ((task.test, TEST_CUTS), (task.background, BACKGROUND_CUTS)):
        seconds = {name: soundfile.info(data.audio(name)).frames // 8000 for name in data.recordings}
        ours = {f"{name}-{start:03d}-{end:03d}" for name in seconds for start, end in cuts(seconds[name], *rule)}
        assert ours == set(data.ids)

    def heard(data, name):
        return Heard(data.speakers[name], frozenset([data.sessions[name]]))

    models = {model: heard(task.enrol, names[0]) for model, names in task.models.items()}
    drawn = draw_trials(models, {name: heard(task.test, name) for name in task.test.ids}, task.test.genders, NONTARGETS)
    assert {row for row in drawn if row[2] == "target"} == {row for row in task.trials.rows() if row[2] == "target"}
    assert Counter(row[1:] for row in drawn) == Counter(row[1:] for row in task.trials.rows())


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tree, tmp_path, monkeypatch):
    """Serve two subsets on loopback. Each archive also holds a file that points outside its folder."""
    for subset, resource in (("dev-clean", "12"), ("train-clean-5", "31")):
        path = tmp_path / "served" / resource / f"{subset}.tar.gz"
        path.parent.mkdir(parents=True)
        with tarfile.open(path, "w:gz", compresslevel=0) as archive:
            for name in (subset, "SPEAKERS.TXT"):
                archive.add(tree / name, f"LibriSpeech/{name}")
            archive.addfile(tarfile.TarInfo(f"LibriSpeech/{subset}/../../outside"), io.BytesIO())
        releases.write_lines(
            path.with_name("md5sum.txt"), [f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.name}"]
        )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield ["--mirror", f"http://127.0.0.1:{server.server_port}", *SMALL]
        server.shutdown()


def test_subsets_are_downloaded_only_when_asked_and_only_once(sv, mirror, tmp_path):
    assert "--download" in sv("prepare", "librispeech", *mirror, tmp_path / "new", tmp_path / "one", status=1).err
    sv("prepare", "librispeech", "--download", *mirror, tmp_path / "new", tmp_path / "one")
    assert len(Task(tmp_path / "one").trials) == 48
    assert not list(tmp_path.rglob("outside"))
    shutil.rmtree(tmp_path / "served")
    sv("prepare", "librispeech", "--download", *mirror, tmp_path / "new", tmp_path / "two")


@pytest.mark.parametrize("fault", ["cut", "changed", "absent"])
def test_a_failed_download_leaves_nothing(sv, mirror, tmp_path, fault):
    path = tmp_path / "served/12/dev-clean.tar.gz"
    whole = path.read_bytes()
    path.unlink()
    if fault != "absent":
        path.write_bytes(whole[: len(whole) // 2] if fault == "cut" else whole + b"\0")
    said = sv("prepare", "librispeech", "--download", *mirror, tmp_path / "new", tmp_path / "task", status=1).err
    assert ("checksum" if fault == "changed" else "could not be downloaded") in said
    assert not list((tmp_path / "new").iterdir())
