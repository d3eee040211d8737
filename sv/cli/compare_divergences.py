import json
from pathlib import Path

import click

from sv.cli.options import PlotFile, inputs, json_flag, options
from sv.cli.stage import stage
from sv.evaluation.divergences import (
    Comparing,
    compare_divergences,
    pair_rows,
    plot_deviations,
    rows_text,
    summary_rows,
)


@stage(threads=True)
@json_flag
@click.option("--plot", type=PlotFile(), metavar="FILE", multiple=True, help="Draw the deviations' distributions.")
@click.option("--pairs", is_flag=True, help="Print each pair's divergences in place of the summary.")
@options(Comparing)
@inputs("GMMS...")
def command(paths: tuple[Path, ...], as_json: bool, plot: tuple[Path, ...], pairs: bool, settings: Comparing) -> None:
    """Compare approximations of the KL divergence between GMMs with a Monte Carlo estimate.

    A deviation is |KL - estimate| / estimate, and the table gives its percentiles over the ordered pairs of GMMs.
    monte-carlo-tenth has a tenth of the samples, and shows how far the estimate itself can be trusted.

    Example: sv compare-divergences --plot deviations.png gmms-f.h5 gmms-m.h5
    """
    found = compare_divergences(paths, settings)
    rows = list(pair_rows(found) if pairs else summary_rows(found))
    click.echo("\n".join(map(json.dumps, rows)) if as_json else rows_text(rows))
    if plot:
        plot_deviations(found, plot)
