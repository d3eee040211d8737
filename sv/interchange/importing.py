"""Archives of features, vectors and GMMs from other programs' files."""

import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from sv.archive.files import is_bounded
from sv.archive.output import Output
from sv.archive.tables import LARGEST_VALUE, TableWriter
from sv.arrays import FloatArray, single
from sv.corpus import text
from sv.errors import DataError, SettingError, some
from sv.interchange import htk, npy
from sv.interchange.entries import Entry, id_of
from sv.interchange.kaldi_objects import read_diagonal_gmm
from sv.interchange.kaldi_tables import read_table, specifier
from sv.interchange.streams import files_in, naming, opened
from sv.progress import log
from sv.records import Settings, setting

FORMATS = ("kaldi", "htk", "numpy")
_BY_SUFFIX = (
    {".ark": "kaldi", ".scp": "kaldi"} | dict.fromkeys(htk.SUFFIXES, "htk") | dict.fromkeys(npy.SUFFIXES, "numpy")
)
_LISTS = (".scp", ".list", ".lst", ".txt")


class Consent(Settings):
    allow_commands: bool = setting(False, "Run the shell commands that a Kaldi specifier or scp file holds.")


class Importing(Consent):
    format: str | None = setting(None, "The sources' format.  [default: as their names end]", choices=FORMATS)
    skip_bad: bool = setting(False, "Record the entries that are empty or hold NaN, and go on without them.")


def _format_of(name: str) -> str | None:
    return "kaldi" if specifier(name)[0] else _BY_SUFFIX.get(Path(name).suffix.lower())


def _file(name: str, source: Path, form: str, settings: Importing, ids: Sequence[str] | None) -> Iterator[Entry]:
    path = Path(name)
    if form == "kaldi":
        yield from read_table(name, settings.allow_commands)
    elif form == "htk" and path.suffix.lower() in _LISTS:
        yield from htk.read_script(path)
    elif form == "htk":
        frames, shift = htk.read_file(path)
        yield Entry(id_of(path, source), frames, name, shift)
    elif path.suffix.lower() == ".npz":
        yield from npy.read_npz(path)
    elif ids is not None:
        yield from npy.rows_of(npy.read_npy(path), ids, name)
    else:
        yield Entry(id_of(path, source), npy.read_npy(path), name)


def _folder(folder: Path, settings: Importing) -> Iterator[Entry]:
    files = {path: _format_of(path.name) for path in files_in(folder) if path.suffix.lower() not in _LISTS}
    forms = {settings.format} if settings.format else set(files.values()) - {None}
    if len(forms) != 1:
        raise DataError(f"{folder} holds files of {'several formats' if forms else 'no known format'}. Pass --format.")
    (form,) = forms
    # HTK's files have no settled ending, so where none has a known one, all are taken.
    chosen = [path for path in files if files[path] == form] or list(files)
    if passed := sorted(map(str, files.keys() - set(chosen))):
        log.warning("passing over %s: the name does not end as a %s file's does", some(passed), form)
    for path in chosen:
        yield from _file(str(path), folder, str(form), settings, None)


def read_entries(sources: Sequence[str], settings: Importing, ids: Path | None = None) -> Iterator[Entry]:
    """Yield the entries of files, folders and Kaldi specifiers. `ids` lists the rows of one .npy matrix."""
    if ids and (len(sources) > 1 or not sources[0].lower().endswith(".npy")):
        raise SettingError("--ids names the rows of one .npy file. Give just that file.")
    rows = [fields[0] for _, fields in text.rows(ids, "utterance", optional="...")] if ids else None
    for source in sources:
        if os.path.isdir(source):
            yield from _folder(Path(source), settings)
        elif form := settings.format or _format_of(source):
            yield from _file(source, Path(source), form, settings, rows)
        else:
            raise SettingError(f"the name '{source}' does not tell its format. Pass --format, or write ark:FILE.")


def _shaped(entry: Entry, kind: str) -> FloatArray:
    values = entry.values
    if entry.name.split() != [entry.name] or not entry.name.isprintable():
        raise DataError(f"{entry.place}: the id {entry.name[:80]!r} is empty or holds white space. Rename it.")
    if kind == "vectors" and values.ndim and values.size in (0, max(values.shape)):
        values = values.ravel()
    elif kind == "vectors" or (values.ndim != 2 and values.size):
        wanted, remedy = ("a matrix of frames", "Import it as vectors")
        if kind == "vectors":
            wanted, remedy = (
                "a vector",
                "Import it as features or, if it is a .npy file with a vector per row, pass --ids",
            )
        raise DataError(f"{entry.place}: '{entry.name}' has the shape {values.shape}, and is not {wanted}. {remedy}.")
    return values


def import_table(kind: str, sources: Sequence[str], settings: Importing, ids: Path | None, output: Output) -> None:
    """Write an archive of the kind 'features' or 'vectors'."""
    seen: dict[str, tuple[int, str]] = {}
    first: Entry | None = None
    shifts = set()
    with output.archive(kind, "utterance") as file:
        table = TableWriter(file)
        for entry in read_entries(sources, settings, ids):
            values = _shaped(entry, kind)
            usable = values.size and is_bounded(values, LARGEST_VALUE)
            values = single(values) if usable else values
            check = zlib.crc32(values.tobytes())
            if entry.name in seen:
                if seen[entry.name][0] != check:
                    raise DataError(
                        f"{entry.place}: '{entry.name}' has other content in {seen[entry.name][1]}. Keep only one."
                    )
                continue
            seen[entry.name] = check, entry.place
            if not usable:
                fault = "holds NaN, infinity or absurdly large values" if values.size else "is empty"
                table.skipped[entry.name] = f"{entry.place}: it {fault}"
                continue
            first = first or entry._replace(values=values)
            if values.shape[-1] != first.values.shape[-1]:
                raise DataError(
                    f"{entry.place}: '{entry.name}' has dimension {values.shape[-1]}, but '{first.name}' has "
                    f"{first.values.shape[-1]}. Import one kind of data at a time, with a frame in each row."
                )
            shifts.add(entry.frame_shift)
            table.append(entry.name, **{"frames" if kind == "features" else "vectors": values})
        _report(table, sources, settings.skip_bad)
        if kind == "features" and len(shifts) == 1 and None not in shifts:
            file.attrs["frame_shift"] = shifts.pop()
        table.finish()
    log.info("%d entries", len(table.ids))


def _report(table: TableWriter, sources: Sequence[str], skip_bad: bool) -> None:
    listing = "".join(f"\n  '{name}': {reason}" for name, reason in table.skipped.items())
    count = f"{len(table.skipped)} of {len(table.skipped) + len(table.ids)} entries"
    if not table.ids:
        raise DataError(f"{some(sources)}: there is nothing to import. Check the source.{listing}")
    if table.skipped and not skip_bad:
        raise DataError(f"{count} cannot be used. Mend them, or pass --skip-bad to go on without them.{listing}")
    if table.skipped:
        log.warning("%s are skipped:%s", count, listing)


def import_gmm(source: str, settings: Consent, output: Output) -> None:
    """Write a UBM from Kaldi's diagonal GMM."""
    from sv.gmm.archives import write_gmm
    from sv.gmm.model import Gmm

    with opened(source, settings.allow_commands) as stream, naming(source):
        gmm = Gmm(*read_diagonal_gmm(stream))
    with output.archive("gmm") as file:
        write_gmm(file, gmm)
