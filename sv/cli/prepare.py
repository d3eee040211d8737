from pathlib import Path
from typing import Any

import click

from sv.cli.options import Commas, Decorator, options, output
from sv.cli.stage import stage
from sv.corpus.preparers.folder import Folder, prepare_folder
from sv.corpus.preparers.librispeech import LibriSpeech, prepare_librispeech
from sv.corpus.preparers.nist import prepare_nist
from sv.corpus.preparers.nist_release import EDITIONS, Edition, Paths
from sv.corpus.preparers.polycost import prepare_polycost
from sv.corpus.preparers.synthetic import Synthetic, prepare_synthetic
from sv.corpus.preparers.voxceleb import LISTS, prepare_voxceleb

PATH = click.Path(path_type=Path, readable=False)
Many = tuple[Path, ...]


@click.group(subcommand_metavar="CORPUS [OPTIONS] ... TASK")
def command() -> None:
    """Build a task from a corpus.

    \b
    Example: sv prepare folder recordings task
    """


def _paths(name: str, meaning: str, metavar: str = "FILE", *variable: str) -> Decorator:
    return click.option(name, *variable, type=PATH, multiple=True, metavar=metavar, help=f"{meaning} May be repeated.")


def _from_corpus(function: Any) -> Any:
    """--background, CORPUS and TASK."""
    meaning = "A data directory, a NIST release as in sre04=FOLDER, or 'enrol'. May be repeated."
    background = click.option("--background", multiple=True, metavar="SOURCE", help=meaning)
    return background(click.argument("corpus", type=PATH)(output("TASK")(function)))


_kept_audio = click.option(
    "--keep-audio", type=PATH, metavar="DIR", help="Where to write and reuse converted audio.  [default: TASK/audio]"
)


@stage("task", threads=True)
@options(Synthetic)
@output("TASK")
def synthetic(settings: Synthetic, output: Any) -> None:
    """Seeded synthetic voices, with their audio.

    Example: sv prepare synthetic task
    """
    prepare_synthetic(settings, output.path)


@stage("task", threads=True)
@options(Folder)
@click.option(
    "--genders", type=PATH, metavar="FILE", help="Lines of a speaker and m or f.  [default: CORPUS/spk2gender]"
)
@_from_corpus
def folder(corpus: Path, settings: Folder, genders: Path | None, background: tuple[str, ...], output: Any) -> None:
    """Your own recordings, as CORPUS/SPEAKER/RECORDING.wav or in other formats.

    Example: sv prepare folder recordings task
    """
    prepare_folder(corpus, settings, genders, background, output.path)


@stage("task", threads=True)
@options(LibriSpeech)
@_kept_audio
@_from_corpus
def librispeech(
    corpus: Path, settings: LibriSpeech, keep_audio: Path | None, background: tuple[str, ...], output: Any
) -> None:
    """The libri-gsm protocol, from LibriSpeech.

    Example: sv prepare librispeech --download LibriSpeech task
    """
    prepare_librispeech(corpus, settings, background, keep_audio, output.path)


@stage("task")
@click.option(
    "--protocol",
    type=click.Choice(list(LISTS), case_sensitive=False),
    default="o",
    show_default=True,
    help="The original, extended or hard list of VoxCeleb1.",
)
@click.option("--trials", type=PATH, metavar="FILE", help="The trial list, if it is not under CORPUS.")
@_paths("--metadata", "The speakers' genders, in place of vox1_meta.csv.")
@_from_corpus
def voxceleb(
    corpus: Path, protocol: str, trials: Path | None, metadata: Many, background: tuple[str, ...], output: Any
) -> None:
    """VoxCeleb, with a standard trial list.

    Example: sv prepare voxceleb --trials veri_test2.txt voxceleb1 task
    """
    prepare_voxceleb(corpus, protocol, trials, metadata, background, output.path)


@stage("task")
@click.option("--experiment", default="be1", show_default=True, help="Use the .exp files with this in their path.")
@_paths("--list", "An experiment specification, in place of those.", "FILE", "lists")
@_kept_audio
@_from_corpus
def polycost(
    corpus: Path, experiment: str, lists: Many, keep_audio: Path | None, background: tuple[str, ...], output: Any
) -> None:
    """A baseline experiment of POLYCOST.

    Example: sv prepare polycost --list be1.exp polycost task
    """
    prepare_polycost(corpus, experiment, lists, background, keep_audio, output.path)


def _nist_stage(year: str, edition: Edition) -> Any:
    example = f"sv prepare {year} --background data/background {year.upper()} task"

    @stage("task", help=f"The NIST speaker recognition evaluation of 20{year[3:]}.\n\nExample: {example}")
    @click.option("--train", default=edition.train, show_default=True, help="The training condition.")
    @click.option("--test", default=edition.test, show_default=True, help="The test condition.")
    @click.option("--condition", help="Keep only the trials of one condition, such as det6 or female.")
    @_paths("--models", "A model list.")
    @_paths("--index", "An index file, which lists the trials.")
    @_paths("--key", "A key of trials or of segments, or 'none' for the whole index without labels.")
    @click.option(
        "--key-columns", type=Commas(str), default="", help="A segment key's columns: segment,-,side,speaker."
    )
    @_paths("--speakers", "A key that names each model's speaker.")
    @_paths("--metadata", "A table of segments, calls or speakers, as in 2016.")
    @_paths("--audio", "A folder to search for audio, in place of CORPUS.", "DIR")
    @_from_corpus
    def run(corpus: Path, condition: str | None, background: tuple[str, ...], output: Any, **paths: Any) -> None:
        prepare_nist(year, corpus, Paths(**paths), condition, background, output.path)

    return run


for each in (folder, librispeech, voxceleb, polycost, synthetic):
    command.add_command(each)
for name, edition in EDITIONS.items():
    command.add_command(_nist_stage(name, edition), name)
