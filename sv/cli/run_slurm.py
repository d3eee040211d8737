from importlib.resources import files

import click

from sv.cli.options import options
from sv.cli.stage import stage
from sv.jobs.arrays import JobArray
from sv.jobs.slurm import Slurm, run_slurm


@stage(context_settings={"allow_interspersed_args": False}, config=lambda: str(files("sv.conf") / "slurm.conf"))
@options(Slurm)
@click.option("--sbatch", multiple=True, metavar="OPTION", help="Any other option of sbatch. May be repeated.")
@click.argument("words", nargs=-1, required=True, metavar="JOB=1:N LOG COMMAND...")
def command(settings: Slurm, sbatch: tuple[str, ...], words: tuple[str, ...]) -> None:
    """Run a job array on Slurm and wait for it, called as Kaldi's queue.pl is.

    Without --config, the options of conf/slurm.conf apply.

    Example: sv run-slurm --mem 4G JOB=1:4 log/plp.JOB.log sv extract-plp --shard JOB/4 data feats.JOB.h5
    """
    run_slurm(JobArray.parse(words), settings, sbatch)
