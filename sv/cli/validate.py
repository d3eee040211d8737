import click

from sv.cli.options import columns, one_input, options
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.corpus.validate import Checks, validate
from sv.errors import DataError
from sv.progress import log


@stage(threads=True)
@click.option("--genders", is_flag=True, help="Print only the genders that the models of the trials have.")
@options(Checks)
@columns
@one_input("TASK|DATA_DIR", "task", "task")
def command(task: Task, genders: bool, settings: Checks) -> None:
    """Report every problem of a task or a data directory, leaks included.

    The leaks are a trial speaker in the background, and a test from the same recording or session as its model or
    as any training data.

    Example: sv validate task
    """
    if genders:
        click.echo(" ".join(sorted({task.model_gender(model) for model in task.trials.models if model in task.models})))
        return
    findings = validate(task, settings)
    for warning in findings.warnings:
        log.warning("%s", warning)
    if len(findings.errors) > 1:
        raise DataError("\n  ".join([f"{task.path} has {len(findings.errors)} problems:", *findings.errors]))
    if findings.errors:
        raise DataError(findings.errors[0])
    click.echo(findings.summary)
