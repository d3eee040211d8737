import click

from sv.cli.stage import stage
from sv.jobs.arrays import JobArray
from sv.jobs.local import run_local


@stage(context_settings={"allow_interspersed_args": False})
@click.option("--num-threads", type=click.IntRange(1), default=1, help="CPUs that each job uses.")
@click.option("--max-jobs-run", type=click.IntRange(0), default=0, help="Jobs at a time.  [default: as the CPUs allow]")
@click.option("--mem", help="Accepted for other runners' sake, and not used.")
@click.argument("words", nargs=-1, required=True, metavar="JOB=1:N LOG COMMAND...")
def command(num_threads: int, max_jobs_run: int, mem: str | None, words: tuple[str, ...]) -> None:
    """Run a job array on this machine, called as Kaldi's run.pl is.

    Example: sv run-local JOB=1:4 log/plp.JOB.log sv extract-plp --shard JOB/4 data feats.JOB.h5
    """
    run_local(JobArray.parse(words), num_threads, max_jobs_run)
