"""The manual's examples run, its links lead somewhere, and what is generated is up to date."""

import re
import runpy
from pathlib import Path

import pytest

from sv.cli.main import STAGES
from sv.kernels import catalogue

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_generated_files_are_current():
    page = runpy.run_path(str(ROOT / "docs" / "generate.py"))["page"]()
    assert page == (ROOT / "docs" / "stages.md").read_text(encoding="utf-8"), "run make docs"
    assert page.count("Usage:") <= page.count("Example")
    assert sorted(path.name for path in (ROOT / "bin").glob("[!.]*")) == sorted(STAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_example_kernel(scored, world, monkeypatch):
    exec(blocks("architecture.md", "python")[0], {"__name__": __name__})
    monkeypatch.setitem(catalogue.MODULES, "spread", "sv.kernels.explicit")
    assert scored("spread", "--floor", 0.1, *world.feats).keys() == world.trials.keys()
