import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, inputs, json_flag, one_input, options, output
from sv.cli.stage import stage
from sv.errors import DataError, SettingError
from sv.progress import log
from sv.records import Settings, setting
from sv.scoring.costs import Costs
from sv.verifier.recordings import BadRecording
from sv.verifier.verifier import Verdict, Verifier


class Hearing(Settings):
    channel: str | None = setting(None, "Channel to take from files that have several: a number from 0, or 'mix'.")
    allow_upsampling: bool = setting(False, "Accept audio whose sample rate is too low for the band.")


gender_option = click.option("--gender", type=click.Choice(["f", "m"], False), help="For a gender-dependent system.")
handset_option = click.option("--handset", help="For a system with H-norm: the audio's label, as in utt2channel.")
together_flag = click.option("--together", is_flag=True, help="Take all the files as one test, and not one each.")


@click.group()
def command() -> None:
    """Pack a trained system into one file, and use it on new recordings.

    \b
    Example: sv verifier pack exp fisher voices.h5
             sv verifier enrol voices.h5 speaker-1 first.wav second.wav
             sv verifier verify voices.h5 speaker-1 new.wav
    """


def _show(as_json: bool, row: dict[str, Any], line: str) -> None:
    click.echo(json.dumps(row) if as_json else line)
    for warning in [] if as_json else row.get("warnings", []):
        click.echo(f"  note: {warning}")


def _report(as_json: bool, costs: Costs, tests: Iterable[Any], judge: Callable[..., list[Verdict]]) -> int:
    """Print each test's verdicts. One that has none does not stop the others, but sets the exit status."""
    status = 0
    for test in tests:
        try:
            verdicts = judge(*test)
        except BadRecording as error:
            log.error("no verdict: %s", error)
            if as_json:
                click.echo(
                    json.dumps(
                        {"audio": " + ".join(map(str, test)), "llr": None, "decision": None, "reason": str(error)}
                    )
                )
            status = 1
            continue
        for rank, each in enumerate(verdicts, 1):
            decision = "accept" if each.accept else "reject"
            who = f"{each.audio}" + (f" as {each.speaker}" if each.speaker else "")
            line = f"{who}: {decision}, log-likelihood ratio {each.llr:.2f} (threshold {each.threshold:.2f} at {costs})"
            _show(as_json, each._asdict() | {"decision": decision, "rank": rank}, line)
    return status


def _tests(paths: tuple[Path, ...], together: bool) -> list[tuple[Path, ...]]:
    return [paths] if together else [(path,) for path in paths]


@stage("verifier", threads=True)
@json_flag
@click.option("--key", type=Input(), metavar="TRIALS", help="Calibrate on these labelled trials of the task.")
@click.argument("work")
@click.argument("system")
@output("VERIFIER")
def pack(work: str, system: str, key: Path | None, as_json: bool, output: Any) -> None:
    """Write one file with all that a system of a work folder needs, and calibrate it.

    It is calibrated on the task's labelled trials or, without labels, on held-out background speakers.

    Example: sv verifier pack exp fisher voices.h5
    """
    import subprocess

    from sv.verifier import pack as packing

    def held_out() -> list[str]:
        recipe = [sys.executable, "-P", "-m", "sv", "run", "held-out", "--", work, system]
        done = subprocess.run(recipe, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            raise DataError("there are no held-out speakers to calibrate on; see above. Give labelled trials as --key.")
        return done.stdout.splitlines()

    found = packing.pack(Path(work), system, key, held_out, click.get_current_context().params["overwrite"], output)
    row = {
        "verifier": str(output.path),
        "calibrated_on": found.source,
        "lowest": found.lowest,
        "highest": found.highest,
    }
    bounds = f"log-likelihood ratios from {found.lowest:.2f} to {found.highest:.2f}"
    _show(as_json, row, f"{output.path}: calibrated on {found.source}, which support {bounds}")


@stage(threads=True)
@json_flag
@gender_option
@click.option("--replace", is_flag=True, help="Replace a speaker of this name.")
@options(Hearing, "hearing")
@one_input("VERIFIER")
@click.argument("name")
@inputs("AUDIO...")
def enrol(
    path: Path, name: str, paths: tuple[Path, ...], gender: str | None, replace: bool, hearing: Hearing, as_json: bool
) -> None:
    """Add a speaker, from one or more recordings.

    Example: sv verifier enrol voices.h5 speaker-1 first.wav second.wav
    """
    if Path(name).suffix and os.path.isfile(name):
        raise SettingError(f"{name} is a file, where the speaker's name belongs. Give the name before the audio.")
    verifier = Verifier(path, **hearing.as_dict())
    warnings = verifier.enrol(name, *paths, gender=gender, replace=replace)
    seconds = verifier.speaker(name).seconds
    row = {"speaker": name, "speech_seconds": seconds, "warnings": warnings}
    _show(as_json, row, f"enrolled {name} on {seconds:.1f} s of speech")


@stage()
@json_flag
@one_input("VERIFIER")
def list_speakers(path: Path, as_json: bool) -> None:
    """List the enrolled speakers.

    Example: sv verifier list voices.h5
    """
    verifier = Verifier(path)
    for name in verifier.speakers:
        each = verifier.speaker(name)
        row = {"speaker": name, "speech_seconds": each.seconds, "recordings": each.recordings, "gender": each.gender}
        _show(as_json, row, f"{name}\t{each.seconds:.1f} s of speech\trecordings: {each.recordings}")


@stage()
@json_flag
@one_input("VERIFIER")
@click.argument("name")
def remove(path: Path, name: str, as_json: bool) -> None:
    """Remove an enrolled speaker.

    Example: sv verifier remove voices.h5 speaker-1
    """
    Verifier(path).remove(name)
    _show(as_json, {"removed": name}, f"removed {name}")


@stage(threads=True)
@json_flag
@together_flag
@handset_option
@options(Costs, "costs")
@options(Hearing, "hearing")
@one_input("VERIFIER")
@click.argument("name")
@inputs("AUDIO...")
def verify(
    path: Path,
    name: str,
    paths: tuple[Path, ...],
    together: bool,
    handset: str | None,
    costs: Costs,
    hearing: Hearing,
    as_json: bool,
) -> int:
    """Print, for each file, the log-likelihood ratio that it is an enrolled speaker's, and the decision.

    The ratio is a natural logarithm. The exit status is 0 whether it accepts or rejects, and 1 with no verdict.

    Example: sv verifier verify voices.h5 speaker-1 new.wav
    """
    verifier = Verifier(path, costs, **hearing.as_dict())
    return _report(
        as_json, costs, _tests(paths, together), lambda *test: [verifier.verify(name, *test, handset=handset)]
    )


@stage(threads=True)
@json_flag
@together_flag
@handset_option
@options(Costs, "costs")
@options(Hearing, "hearing")
@one_input("VERIFIER")
@inputs("AUDIO...")
def identify(
    path: Path,
    paths: tuple[Path, ...],
    together: bool,
    handset: str | None,
    costs: Costs,
    hearing: Hearing,
    as_json: bool,
) -> int:
    """Rank the enrolled speakers for each file, the likeliest first.

    Example: sv verifier identify voices.h5 new.wav
    """
    verifier = Verifier(path, costs, **hearing.as_dict())
    return _report(as_json, costs, _tests(paths, together), lambda *test: verifier.identify(*test, handset=handset))


@stage(threads=True)
@json_flag
@gender_option
@handset_option
@options(Costs, "costs")
@options(Hearing, "hearing")
@one_input("VERIFIER")
@one_input("A", "first")
@one_input("B", "second")
def compare(
    path: Path,
    first: Path,
    second: Path,
    gender: str | None,
    handset: str | None,
    costs: Costs,
    hearing: Hearing,
    as_json: bool,
) -> int:
    """Print the log-likelihood ratio that two recordings have one speaker. Their order does not matter.

    Example: sv verifier compare voices.h5 known.wav questioned.wav
    """
    verifier = Verifier(path, costs, **hearing.as_dict())
    return _report(as_json, costs, [(first, second)], lambda a, b: [verifier.compare(a, b, gender, handset)])


for each_name, each_stage in {
    "pack": pack,
    "enrol": enrol,
    "list": list_speakers,
    "remove": remove,
    "verify": verify,
    "identify": identify,
    "compare": compare,
}.items():
    command.add_command(each_stage, each_name)
