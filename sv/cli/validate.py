import click

from sv.cli.options import task_argument
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.progress import log


@stage()
@click.option("--genders", is_flag=True, help="Print only the genders that the models of the trials have.")
@task_argument
def command(task: Task, genders: bool) -> None:
    """Check a task.

    Example: sv validate task
    """
    from sv.corpus.validate import validate_task

    if genders:
        click.echo(" ".join(sorted({task.model_gender(model) for model in task.trials.models if model in task.models})))
        return
    findings = validate_task(task)
    for warning in findings.warnings:
        log.warning("%s", warning)
    click.echo(findings.summary)
