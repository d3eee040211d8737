import base64
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
import toy

HOSTILE = ["<b>x</b>", "=1+1", '"><script>alert(1)</script>', "$\\frac$"]


class Page(HTMLParser):
    """The tags, the images, and the rows of the tables under each heading."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.images, self.rows, self.text, self.open = set(), [], {}, {}, "", None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        self.links += [given[name] for name in ("src", "href") if name in given]
        if tag == "img":
            drawing = ElementTree.fromstring(base64.b64decode(given["src"].partition(",")[2]))
            self.images[given["alt"]] = "".join(drawing.itertext())
        elif tag in ("h2", "h3", "td"):
            self.open = ""
        elif tag == "tr":
            self.row = []

    def handle_data(self, data):
        self.text += data
        if self.open is not None:
            self.open += data

    def handle_endtag(self, tag):
        if tag in ("h2", "h3"):
            self.section = self.rows[self.open] = []
        elif tag == "td":
            self.row.append(self.open)
        elif tag == "tr" and self.row:
            self.section.append(self.row)


def write_scores(path, trials, separation, seed=0, scale=1):
    """True log-likelihood ratios, unless they are scaled."""
    noise = np.random.default_rng(seed).normal(size=len(trials))
    values = [
        separation * (each + separation * (same - 0.5)) for each, same in zip(noise, trials.values(), strict=True)
    ]
    return toy.write_list(path, [(*pair, scale * value) for pair, value in zip(trials, values, strict=True)])


@pytest.fixture(scope="module")
def made(sv, tmp_path_factory):
    """A task of 12 speakers with genders, durations, conditions and names, and a report on two systems."""
    folder = tmp_path_factory.mktemp("report")
    task, speakers = folder / "task", [f"s{k}" for k in range(12)]
    tests = {f"{speaker}-{take}": speaker for speaker in speakers for take in range(8)}
    trials = {(speaker, name): speaker == own for speaker in speakers for name, own in tests.items()}
    toy.write_list(task / "enrol/utt2spk", [(f"{each}-e", each) for each in speakers])
    toy.write_list(task / "enrol/spk2gender", [(each, "fm"[k % 2]) for k, each in enumerate(speakers)])
    toy.write_list(task / "test/segments", [(name, name, 1, 6 if int(name[-1]) < 2 else 31) for name in tests])
    toy.write_list(task / "names", [(f"{each}\t{HOSTILE[k % 4]} Ann",) for k, each in enumerate(speakers)])
    rows = [(*pair, "target" if same else "nontarget", HOSTILE[int(pair[1][-1]) % 2]) for pair, same in trials.items()]
    key = toy.write_list(task / "trials", rows)
    files = [write_scores(folder / "_<i>$a$.txt", trials, 0.7, 1, 20), write_scores(folder / "=1+1.txt", trials, 3)]
    call = ["report", "--resamples", 100, "--task", task, "--plots", folder / "plots", key, *files, folder / "r.html"]
    sv(*call)
    return {"task": task, "key": key, "files": files, "trials": trials, "call": call, "page": Page(call[-1])}


def test_the_table_agrees_with_eval_det_and_names_the_better_system(sv, made):
    out = sv("eval-det", "--json", "--resamples", 100, "--task", made["task"], made["key"], *made["files"]).out
    for cells, row in zip(made["page"].rows["Systems"], map(json.loads, out.splitlines()), strict=True):
        interval = f"{100 * row['eer_low']:.2f}–{100 * row['eer_high']:.2f}"
        assert cells[:4] == [row["system"], f"{100 * row['eer']:.2f}", interval, f"{row['min_dcf']:.3f}"]
    assert [cells[5].startswith("(") for cells in made["page"].rows["Systems"]] == [True, False]
    assert made["page"].rows["EER, in points"][0][-1] == "second better"
    assert [name for name in made["page"].images if "Tippett" in name] == ["Tippett plot of =1+1"]


def test_each_group_has_the_error_rate_of_its_own_trials(sv, made, tmp_path):
    for title, column, belongs in [
        ("By gender", 2, lambda model, test: int(model[1:]) % 2),
        ("By test duration", 1, lambda model, test: int(test[-1]) < 2),
        ("By condition", 1, lambda model, test: int(test[-1]) % 2 == 0),
    ]:
        rows = [(*pair, int(same)) for pair, same in made["trials"].items() if belongs(*pair)]
        row = json.loads(sv("eval-det", "--json", toy.write_list(tmp_path / "key", rows), made["files"][0]).out)
        assert made["page"].rows[title][0][column] == f"{100 * row['eer']:.2f} {row['min_dcf']:.3f}"


def test_the_worst_trials_are_those_of_the_best_system(made):
    scores, rows = toy.read_scores(made["files"][1]), made["page"].rows
    worst = min((pair for pair, same in made["trials"].items() if same), key=scores.get)
    assert rows["Targets that scored lowest"][0][1:3] == [worst[1], f"{scores[worst]:.4g}"]
    worst = max((pair for pair, same in made["trials"].items() if not same), key=scores.get)
    assert rows["Non-targets that scored highest"][0][:2] == [f"{HOSTILE[int(worst[0][1:]) % 4]} Ann", worst[1]]
    shares = [float(cells[-1]) for cells in rows["Speakers"]]
    assert shares == sorted(shares, reverse=True) and 80 < sum(shares) < 101


def test_names_stay_text_and_the_page_needs_nothing_else(sv, made, tmp_path):
    page = made["page"]
    assert not page.tags & {"script", "i"}
    assert all(name in page.text for name in HOSTILE)
    assert "_<i>$a$" in page.images["DET curves"]
    assert all(link.startswith(("data:", "#")) for link in page.links)
    sv("eval-det", "--tsv", tmp_path / "results.tsv", made["key"], *made["files"])
    assert [line.split("\t")[0] for line in (tmp_path / "results.tsv").open()] == ["system", "_<i>$a$", "'=1+1"]


def test_a_report_is_made_again_only_when_something_has_changed(sv, made):
    plots = made["call"][-1].parent / "plots"
    assert len(list(plots.glob("*.pdf"))) == len(list(plots.glob("*.svg"))) == len(made["page"].images)
    assert "up to date" in sv(*made["call"]).err
    before, others = (plots / "det.pdf").read_bytes(), {each: each.stat().st_ino for each in plots.glob("[!d]*")}
    (plots / "det.pdf").unlink()
    assert "up to date" not in sv(*made["call"]).err
    assert before.startswith(b"%PDF") and (plots / "det.pdf").read_bytes() == before
    assert others == {each: each.stat().st_ino for each in others}
    with (made["task"] / "names").open("a") as file:
        file.write("s1-1\tanother name\n")
    assert "up to date" not in sv(*made["call"]).err


def test_no_other_file_is_replaced(sv, made, tmp_path):
    assert "must end in .html" in sv("report", made["key"], *made["files"], status=2).err
    (tmp_path / "mine.html").write_text("<p>notes")
    assert "left alone" in sv("report", made["key"], *made["files"], tmp_path / "mine.html", status=1).err
    assert (tmp_path / "mine.html").read_text() == "<p>notes"


def test_without_labels_it_lists_each_tests_best_model(sv, made, tmp_path):
    sv("report", toy.write_list(tmp_path / "trials", made["trials"]), made["files"][1], tmp_path / "r.html")
    page, scores = Page(tmp_path / "r.html"), toy.read_scores(made["files"][1])
    assert "Systems" not in page.rows and len(page.rows["Best matches"]) == 96
    for test, first, second, *_ in page.rows["Best matches"]:
        ranked = sorted((pair for pair in scores if pair[1] == test), key=scores.get, reverse=True)
        assert ranked[:2] == [(first, test), (second, test)]


def test_trials_without_a_score_or_a_label_are_counted(sv, made, tmp_path):
    rows = [(*pair, int(same)) if k % 100 else pair for k, (pair, same) in enumerate(made["trials"].items())]
    toy.write_list(tmp_path / "key", rows)
    (tmp_path / "part.txt").write_text("".join(made["files"][0].read_text().splitlines(True)[:-7]))
    words = [tmp_path / "key", tmp_path / "part.txt", tmp_path / "r.html"]
    assert "--skip-missing" in sv("report", *words, status=1).err
    sv("report", "--skip-missing", "--resamples", 20, *words)
    page = Page(tmp_path / "r.html")
    assert page.rows["Systems"][0][-1] == "7" and "12 unlabelled" in page.text
    assert "part (7 missing)" in page.images["DET curves"]
    assert "Tippett plot of part, once calibrated" in page.images


def test_many_systems_get_several_panels_and_a_matrix(sv, made, tmp_path):
    files = [write_scores(tmp_path / f"s{k}.txt", made["trials"], 0.2 + 2 * k, k, 0.01) for k in range(7)]
    sv("report", "--resamples", 100, "--focus", "s0", made["key"], *files, tmp_path / "r.html")
    rows = Page(tmp_path / "r.html").rows["EER, in points"]
    assert [cells[0] for cells in rows[:6]] == ["s0"] * 6
    assert rows[-1] == ["7. s0", *"○" * 6, "–"] and rows[6][-1] == "●"
    assert (tmp_path / "r.html").read_text().count('alt="DET curves"') == 2


def test_two_trials_with_equal_scores_make_a_report(sv, tmp_path):
    key = toy.write_list(tmp_path / "key", [("a", "x", "target"), ("a", "y", "nontarget")])
    sv("report", key, toy.write_list(tmp_path / "s.txt", [("a", "x", 0.5), ("a", "y", 0.5)]), tmp_path / "r.html")
    assert Page(tmp_path / "r.html").rows["Systems"][0][1] == "50.00"


def test_a_work_folder_adds_weights_costs_and_commands(sv, world, tmp_path):
    work = tmp_path / "work"

    def step(*words):
        return toy.process("step", "--work", work, *words).stdout.strip()

    kernels = [step("compute-kernel", "fisher", world.task, world.ubm, *world.feats)]
    kernels.append(step("compute-kernel", "parametric", world.task, world.gmms))
    weights = step("train-mkl", *kernels)
    scores = step("score", world.task, step("train-svm", weights, *kernels), *kernels)
    (work / "systems/mkl").mkdir(parents=True)
    (work / "systems/mkl/scores.txt").symlink_to(scores)
    files = [shutil.copy(scores, tmp_path / "mkl.txt"), write_scores(tmp_path / "other.txt", world.trials, 1)]
    sv("report", "--resamples", 20, "--work", work, world.key, *files, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    shown = [(cells[1].split()[0], float(cells[2])) for cells in page.rows["Learnt kernel weights"]]
    learnt = toy.read_rows(weights, "weights")["*"]
    assert shown == [
        (name, pytest.approx(w, abs=1e-3)) for name, w in zip(("fisher", "parametric"), learnt, strict=True)
    ]
    assert [cells[:2] for cells in page.rows["Time and memory"][-2:]] == [["All", "5"], ["mkl", "5"]]
    assert "no record of the scores of: other" in page.text
    assert re.search(r"sv train-mkl steps/compute-kernel-fisher.*sv train-svm.*sv score.*sv report", page.text)
