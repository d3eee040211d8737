from importlib.resources import files

import numpy as np
import pytest
import toy

from sv.evaluation.plan import Plan, Selection

THESIS = files("sv.recipes") / "thesis" / "experiments.toml"
PLAN = """
source = "a paper"
[[table]]
name = "1"
title = "Sizes"
system = "fisher:components=8"
columns = { small = "", large = "components=64" }
rows = [["plain", "", 9.5, 8.25], ["other", "parametric:tau=2", "-", "?"]]
[[claim]]
table = "1"
text = "Size helps"
better = "fisher:components=64"
worse = "fisher:components=8"
[[figure]]
name = "2"
table = "1"
parameter = "components"
values = [8, 64]
curves = { fisher = "fisher" }
"""


def test_tables_claims_and_figures(sv, world, tmp_path):
    (plan := tmp_path / "plan.toml").write_text(PLAN)
    systems = sv("tabulate", "--list", "all", "--shrink", 3, plan).out.strip().split(",")
    assert systems == ["fisher:components=3", "fisher:components=22", "parametric:components=22:tau=2"]
    for system, sign in zip(systems, (0, 1, 1), strict=True):
        toy.write_list(tmp_path / f"{system}.txt", [(*pair, sign * same) for pair, same in world.trials.items()])
    text = sv(
        "tabulate", "--shrink", 3, "--task", world.task, "--scores", tmp_path, "--into", tmp_path / "out", plan
    ).out
    assert "| plain | 50.00 (9.50) | 0.00 (8.25) |\n| other |  | 0.00 (?) |" in text
    assert "| Size helps | 0.00 against 50.00 | yes, significant |" in text
    assert (tmp_path / "out" / "figure-2.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("text", ["", "table = 3", PLAN.replace("9.5, ", ""), "not toml"])
def test_a_broken_plan_is_named(sv, tmp_path, text):
    (plan := tmp_path / "plan.toml").write_text(text)
    assert "plan.toml" in sv("tabulate", "--list", "all", plan, status=1).err


def test_every_claim_of_the_thesis_compares_cells_of_its_tables():
    plan = Plan(THESIS, Selection())
    cells = {cell.system for table in plan.tables for _, row in table.rows for cell in row if cell}
    assert {system for claim in plan.claims for system in claim[1:]} <= cells


def test_the_thesis_recipe(voices, tmp_path):
    toy.process("run", "thesis", "--tables", "8.8", "--shrink", 256, voices, tmp_path)
    assert "| variance |" in (tmp_path / "thesis" / "tables.md").read_text()
    assert (tmp_path / "report.html").exists()
    scores = [list(toy.read_scores(path).values()) for path in (tmp_path / "scores").iterdir()]
    assert len(np.unique(scores, axis=0)) == 3
