"""Features, vectors and GMMs in other programs' files."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from sv import memory
from sv.archive.features import Features, Vectors
from sv.archive.files import Archives, attribute, damaged
from sv.archive.output import STANDARD_OUTPUT, protect_foreign
from sv.arrays import FloatArray
from sv.errors import DataError, SettingError, some
from sv.files import replacing
from sv.interchange import htk, npy
from sv.interchange.entries import require_file_names
from sv.interchange.importing import FORMATS
from sv.interchange.kaldi_objects import encode_diagonal_gmm
from sv.interchange.kaldi_tables import specifier, write_ark
from sv.progress import log, progress
from sv.records import Settings, setting

USUAL_SHIFT = 0.01


class KaldiForm(Settings):
    text: bool = setting(False, "Write Kaldi's text form, and not its binary one.")


class Exporting(KaldiForm):
    format: str | None = setting(None, "The format to write.  [default: as OUT ends, .ark or .npz]", choices=FORMATS)
    compress: bool = setting(False, "Write Kaldi's compressed matrices, at about one byte a value. It loses precision.")


@contextmanager
def _stream(path: Path) -> Iterator[IO[bytes]]:
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
    else:
        with replacing(path) as temporary, temporary.open("wb") as file:
            yield file


def _entries(table: Features | Vectors) -> Iterator[tuple[str, FloatArray]]:
    # Kaldi wants ids in the order of their bytes, which for UTF-8 is that of their code points.
    return progress(((name, table[name]) for name in sorted(table)), len(table), "entries")


def _to_kaldi(table: Features | Vectors, ark: Path, scp: Path | None, binary: bool, compress: bool) -> None:
    if compress and (not binary or isinstance(table, Vectors)):
        raise SettingError("--compress is for features in binary. Leave it out.")
    if scp and (ark == STANDARD_OUTPUT or scp.resolve() == ark.resolve()):
        raise SettingError("an scp file points into an archive, which must be a file of its own.")
    # The archive takes its name first, so that no new list ever points into an old archive.
    with ExitStack() as stack:
        listing = stack.enter_context(_stream(scp)) if scp else None
        offsets = write_ark(_entries(table), stack.enter_context(_stream(ark)), binary, compress)
        if listing:
            place = bytes(ark.absolute())
            listing.writelines(b"%s %s:%d\n" % (name.encode(), place, offset) for name, offset in offsets.items())
            listing.flush()


def _to_npz(table: Features | Vectors, path: Path) -> None:
    with _stream(path) as file:
        if isinstance(table, Features):
            require_file_names(table, ".npy")
            npy.write_npz(_entries(table), file)
            return
        memory.require(4 * len(table) * table.dim, "one matrix of these vectors", "Export them to a folder.")
        vectors = np.fromiter((row for _, row in _entries(table)), (np.float32, (table.dim,)), len(table))
        npy.write_npz([("ids", np.array(sorted(table))), ("vectors", vectors)], file)


def _to_folder(table: Features | Vectors, folder: Path, form: str) -> None:
    suffix = ".htk" if form == "htk" else ".npy"
    require_file_names(table, suffix)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DataError(f"{folder} exists already. Name a new folder, or delete this one first.")
    shifts = {part: attribute(part.file, "frame_shift", USUAL_SHIFT) for part in table.parts}
    for part, shift in shifts.items():
        if not 0 < shift < 200:
            raise damaged(part.file, "'frame_shift' must be the seconds between frames")
    with replacing(folder) as temporary:
        for name, values in _entries(table):
            path = temporary / f"{name}{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            # Where the file system ignores case, two ids must not share a file unnoticed.
            with path.open("xb") as file:
                if form == "htk":
                    file.write(htk.encode(np.atleast_2d(values), shifts[table.places[name][0]]))
                else:
                    np.save(file, values)


def export_table(
    kind: str, paths: Sequence[Path], settings: Exporting, target: str, scp: Path | None, overwrite: bool
) -> None:
    """Write archives of the kind 'features' or 'vectors' to a file, a folder or a Kaldi wspecifier."""
    options, name = specifier(target)
    if name.lstrip().startswith("|") or (options and "ark" not in options):
        raise SettingError(f"'{target}' is not ark:FILE or ark,scp:FILE,FILE. To feed a command, pipe it from ark:-.")
    if "scp" in options:
        if name.count(",") != 1 or options.index("scp") < options.index("ark"):
            raise SettingError(f"'{target}' is not ark,scp:ARCHIVE,LIST. If a name holds a comma, use --scp.")
        name, scp = name.split(",")[0], Path(name.split(",")[1])
    path = Path(name)
    for each in filter(None, (path, scp)):
        protect_foreign(each, paths, overwrite)
    form = settings.format or ("kaldi" if options else {".ark": "kaldi", ".npz": "numpy"}.get(path.suffix.lower()))
    if form is None:
        raise SettingError(f"the name '{target}' does not tell the format. Pass --format, or end it in .ark or .npz.")
    if form != "kaldi" and (options or scp or settings.text or settings.compress or path == STANDARD_OUTPUT):
        raise SettingError("specifiers, standard output, --scp, --text and --compress are for --format kaldi.")
    table = (Features if kind == "features" else Vectors)(Archives(paths, kind).all)
    if not table:
        raise DataError(f"{table.name} is empty, so there is nothing to export. Check the input.")
    if form == "kaldi":
        _to_kaldi(table, path, scp, not (settings.text or "t" in options), settings.compress)
    elif form == "numpy" and path.suffix.lower() == ".npz":
        _to_npz(table, path)
    else:
        _to_folder(table, path, form)
    if table.skipped:
        log.warning("not exported, because they were skipped as bad: %s", some(list(table.skipped)))


def export_gmm(paths: Sequence[Path], name: str | None, settings: KaldiForm, target: Path, overwrite: bool) -> None:
    """Write a UBM, or the adapted GMM of one id, as Kaldi's diagonal GMM."""
    from sv.gmm.archives import AdaptedGmms, read_gmm

    protect_foreign(target, paths, overwrite)
    inputs = Archives(paths, "gmm", "adapted-gmms")
    if name is None and not inputs.of("adapted-gmms"):
        gmm = read_gmm(inputs.one("gmm").files[0])
    elif name in (gmms := AdaptedGmms(inputs.some("adapted-gmms"))):
        gmm = gmms[str(name)]
    else:
        raise DataError(f"{gmms.name} holds the GMMs of {some(list(gmms))}. Choose one with --id.")
    with _stream(target) as file:
        file.write(encode_diagonal_gmm(gmm.weights, gmm.means, gmm.variances, not settings.text))
