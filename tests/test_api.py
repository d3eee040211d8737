import re
from pathlib import Path

import numpy as np
import pytest
import toy

from sv import api


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["verifier"].speakers == ["speaker-1", "speaker-2"]


@pytest.mark.parametrize("kind", ["fisher", "parametric", "derivative", "variational"])
def test_machines_give_the_stages_scores(scored, world, kind):
    inputs = {"fisher": [world.ubm, *world.feats], "derivative": [world.models, *world.feats]}.get(kind, [world.gmms])
    impostors, speakers = (
        [table[name] for name in world.ids["background"]] for table in (world.frames, world.speakers)
    )
    ubm = api.Gmm(*toy.read_gmm(world.ubm))
    kernel = api.Kernel(kind, ubm, impostors, speakers, 10 if kind == "derivative" else 1, 2)
    machines = {model: kernel.train(*map(world.frames.get, own)) for model, own in world.enrolment.items()}
    found = {(model, name): machines[model].score(world.frames[name]) for model, name in world.trials}
    assert toy.disagreement(found, scored(kind, *inputs)) < 5e-3


@pytest.mark.parametrize("frames", [np.zeros((0, 5)), np.zeros(5), np.zeros((9, 4)), np.full((9, 5), np.nan)])
def test_bad_frames_are_refused(world, frames):
    with pytest.raises(api.DataError, match="frames"):
        api.adapt(api.Gmm(*toy.read_gmm(world.ubm)), frames)


@pytest.mark.parametrize("samples", [np.ones(9000, np.int64), np.ones((2, 9000)), np.full(9000, np.inf)])
def test_samples_of_unknown_scale_or_layout_are_refused(samples):
    with pytest.raises(api.DataError, match="samples"):
        api.features((samples, 8000))
