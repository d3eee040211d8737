"""Features for every utterance of a data directory."""

import math
from pathlib import Path
from typing import Protocol

import numpy as np

from sv.archive.output import Output
from sv.archive.tables import TableWriter
from sv.arrays import FloatArray
from sv.corpus.audio import Audio, one_channel, read_audio, resample
from sv.corpus.data_dir import OVERSHOOT, DataDir, Segment, is_command
from sv.errors import DataError
from sv.frontend.cepstra import Extracted
from sv.frontend.settings import Reading
from sv.progress import log, progress
from sv.threads import ordered_map


class Analysis(Protocol):
    """Anything that turns a signal into rows of features."""

    @property
    def sample_rate(self) -> int: ...
    @property
    def highest_frequency(self) -> float: ...
    @property
    def frame_shift(self) -> float: ...
    def signature(self) -> str: ...
    def __call__(self, samples: FloatArray) -> Extracted: ...


def signal_of(audio: Audio, channel: int | None, analysis: Analysis, reading: Reading) -> FloatArray:
    """Return one channel of a recording at the rate that the analysis wants."""
    if audio.rate / 2 < analysis.highest_frequency and not reading.allow_upsampling:
        raise DataError(
            f"its rate of {audio.rate} Hz cannot carry the band up to {analysis.highest_frequency:g} Hz. "
            "Lower --high-freq, or pass --allow-upsampling"
        )
    chosen: int | str | None = channel
    if channel is None and reading.channel is not None and audio.samples.shape[1] > 1:
        chosen = reading.channel if reading.channel == "mix" else int(reading.channel)
    return resample(one_channel(audio.samples, chosen), audio.rate, analysis.sample_rate)


def _cut(signal: FloatArray, segment: Segment, rate: int) -> FloatArray:
    duration = len(signal) / rate
    if segment.end > duration + OVERSHOOT or segment.start > duration:
        raise DataError(
            f"the segment reaches {max(segment.start, segment.end):g} s, but the audio ends at {duration:g} s"
        )
    return signal[round(segment.start * rate) : None if segment.end == -1 else round(segment.end * rate)]


def _recording(
    data: DataDir, names: list[str], analysis: Analysis, reading: Reading
) -> list[tuple[str, tuple[Extracted, float] | str]]:
    """Decode a recording once, and return each of its utterances' features and duration, or its fault."""
    segments = [data.segments[name] for name in names]
    source: Path | str = data.recordings[segments[0].recording]
    try:
        source = data.audio(segments[0].recording)
        # A second to spare, so that resampling does not see the cut.
        audio = read_audio(source, max(math.inf if each.end == -1 else each.end + 1 for each in segments))
    except DataError as error:
        return [(name, f"{source}: {error}") for name in names]
    signals: dict[int | None, FloatArray] = {}
    results: list[tuple[str, tuple[Extracted, float] | str]] = []
    for name, segment in zip(names, segments, strict=True):
        try:
            if segment.channel not in signals:
                signals[segment.channel] = signal_of(audio, segment.channel, analysis, reading)
            samples = _cut(signals[segment.channel], segment, analysis.sample_rate)
            results.append((name, (analysis(samples), len(samples) / analysis.sample_rate)))
        except DataError as error:
            results.append((name, f"{source}: {error}"))
    return results


def extract_features(data: DataDir, analysis: Analysis, reading: Reading, output: Output) -> None:
    """Write the features of a data directory, or of one shard of its recordings."""
    by_recording: dict[str, list[str]] = {}
    for name in data.ids:
        by_recording.setdefault(data.segments[name].recording, []).append(name)
    commands = [recording for recording in by_recording if is_command(data.recordings[recording])]
    if commands and not reading.allow_commands:
        raise DataError(
            f"{data.path / 'wav.scp'}: the entry of '{commands[0]}' is a shell command ({len(commands)} are). "
            "If you trust this list, pass --allow-commands."
        )
    work = output.shard.of([names for _, names in sorted(by_recording.items())])
    with output.archive("features", "utterance", frontend=analysis.signature()) as file:
        file.attrs["frame_shift"] = analysis.frame_shift
        table = TableWriter(file)
        recordings = ordered_map(lambda names: _recording(data, names, analysis, reading), work)
        for results in progress(recordings, len(work), "recordings"):
            for name, result in results:
                if isinstance(result, str):
                    table.skipped[name] = result
                else:
                    table.append(name, **result[0]._asdict(), durations=np.float32(result[1]))
        if table.skipped:
            listing = "".join(f"\n  utterance '{name}': {reason}" for name, reason in table.skipped.items())
            count = f"{data.path}: {len(table.skipped)} of {len(table.skipped) + len(table.ids)} utterances"
            if len(table.skipped) == len(data.ids):
                raise DataError(f"{count} cannot be used. Mend them, or correct wav.scp.{listing}")
            if not reading.skip_bad:
                raise DataError(
                    f"{count} cannot be used. Mend them, or pass --skip-bad to go on without them.{listing}"
                )
            log.warning("%s are skipped:%s", count, listing)
        table.finish()
    log.info("%d utterances, %d frames", len(table.ids), sum(table.lengths))
