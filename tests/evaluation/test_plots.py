import numpy as np
import pytest
import toy
from scipy.stats import norm

from sv.evaluation import canvas, plots
from sv.evaluation.rates import Curve
from sv.scoring.costs import Costs
from sv.scoring.roc import roc_of


def gaussian(separation, count=100000):
    quantiles = norm.ppf((np.arange(count) + 0.5) / count)
    return np.concatenate([quantiles + separation, quantiles]), np.arange(2 * count) < count


def drawn(panel):
    return canvas.figure([panel]).axes[0]


def test_the_det_curve_of_two_gaussians_is_straight_with_its_least_cost_marked():
    axes = drawn(*plots.trade_offs([Curve("a", roc_of(*gaussian(3)))], Costs()))
    x, y = axes.lines[1].get_data()
    inside = (np.abs(x) < 3) & (np.abs(y) < 3)
    assert inside.sum() > 100 and len(x) < 1100
    assert x[inside] + y[inside] == pytest.approx(-3, abs=0.01)
    threshold = 1.5 + np.log(9.9) / 3
    assert axes.lines[2].get_xydata()[0] == pytest.approx([-threshold, threshold - 3], abs=0.03)
    assert axes.get_xticks() == pytest.approx(
        norm.ppf([float(each.get_text()) / 100 for each in axes.get_xticklabels()]), abs=1e-4
    )


def test_tied_scores_are_straight_in_the_roc():
    axes = drawn(*plots.trade_offs([Curve("a", roc_of(np.zeros(4), np.arange(4) < 2))], Costs(), "roc"))
    assert axes.lines[1].get_xdata() == pytest.approx(axes.lines[1].get_ydata())


def test_a_perfect_system_stays_in_view():
    axes = drawn(*plots.trade_offs([Curve("a", roc_of(*gaussian(20, 50)))], Costs()))
    assert axes.lines[1].get_xydata().min() > axes.get_xlim()[0]
    assert axes.lines[2].get_xydata()[0] == pytest.approx(norm.ppf([0.001, 0.001]), abs=1e-4)


def test_each_of_thirty_systems_is_named_once_with_a_dash_and_a_marker_of_its_own():
    roc = roc_of(*gaussian(2, 20))
    panels = plots.trade_offs([Curve(str(k), roc) for k in range(30)], Costs())
    assert [name for panel in panels for name, _ in panel.legend] == [str(k) for k in range(30)]
    for panel in panels:
        assert all(len({style[key] for _, style in panel.legend}) == 6 for key in ("linestyle", "marker"))


def test_the_tippett_plot_gives_the_share_above_each_ratio():
    x, y = drawn(plots.tippett("a", *gaussian(2, 2000))).lines[0].get_data()
    assert y == pytest.approx(100 * norm.sf(x * np.log(10) - 2), abs=0.1)


def test_eval_det_writes_each_format(sv, tmp_path):
    key = toy.write_list(tmp_path / "key", [("a", "x", "target"), ("a", "y", "nontarget")])
    scores = toy.write_list(tmp_path / "s.txt", [("a", "x", 0.5), ("a", "y", 0.25)])
    sv(
        "eval-det",
        "--plot",
        tmp_path / "a.png",
        "--plot",
        tmp_path / "a.pdf",
        "--roc-plot",
        tmp_path / "a.svg",
        key,
        scores,
    )
    starts = [(tmp_path / f"a.{ending}").read_bytes()[:4] for ending in ("png", "pdf", "svg")]
    assert starts == [b"\x89PNG", b"%PDF", b"<?xm"]
    assert "must end in" in sv("eval-det", "--plot", key, scores, scores, status=2).err
