"""A task of synthetic voices, for the demo and the tests. It is not speech, and its error rates mean nothing."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from sv.arrays import FloatArray
from sv.corpus.data_dir import Segment
from sv.corpus.listing import TaskListing, Utterance
from sv.files import replacing
from sv.records import Settings, setting
from sv.threads import ordered_map

RATE, HOP, SIZE = 8000, 128, 256
HERTZ = np.fft.rfftfreq(SIZE, 1 / RATE)
# Four resonances for each of eight vowel-like sounds and two noisy ones, in Hz.
SOUNDS = np.array(
    [
        [280, 2250, 2900, 3500],
        [400, 1950, 2550, 3400],
        [550, 1750, 2500, 3400],
        [700, 1650, 2400, 3350],
        [720, 1100, 2500, 3400],
        [570, 850, 2450, 3300],
        [320, 900, 2250, 3300],
        [480, 1350, 1700, 3300],
        [1500, 2400, 3000, 3600],
        [900, 1900, 2700, 3700],
    ],
    float,
)
VOICED = 8


class Voice(NamedTuple):
    resonances: FloatArray
    bandwidths: FloatArray
    pitch: float
    tilt: float


def _voice(generator: np.random.Generator, gender: str) -> Voice:
    tract = (1.06 if gender == "f" else 0.94) * np.exp(generator.normal(0, 0.03))
    pitch = (200 if gender == "f" else 115) * np.exp(generator.normal(0, 0.1))
    resonances = SOUNDS * tract * np.exp(generator.normal(0, 0.03, SOUNDS.shape))
    return Voice(
        resonances,
        np.array([90, 120, 170, 220]) * np.exp(generator.normal(0, 0.15, 4)),
        pitch,
        generator.normal(0.6, 0.1),
    )


def _speak(voice: Voice, seconds: float, generator: np.random.Generator) -> FloatArray:
    """Filter a pulse train or noise through moving resonances and one recording's channel, and add its noise."""
    frames = int(seconds * RATE / HOP)
    syllable = np.repeat(np.arange(frames), generator.integers(5, 14, frames))[:frames]
    sound = generator.integers(len(SOUNDS), size=frames)[syllable]
    loudness = (np.exp(generator.normal(0, 0.3, frames)) * (generator.random(frames) > 0.12))[syllable]
    session = voice.resonances * np.exp(generator.normal(0, 0.018, SOUNDS.shape))
    tracks = session[sound] * np.exp(generator.normal(0, 0.035, (frames, 4)))[syllable]
    tracks = (tracks + np.roll(tracks, 1, axis=0) + np.roll(tracks, 2, axis=0)) / 3
    peaks = 1 / np.hypot(1, (HERTZ - tracks[:, :, None]) / (voice.bandwidths[:, None] / 2)) ** 2
    channel = np.exp(generator.normal(0, 0.3, 5) @ np.cos(np.outer(np.arange(1, 6), np.pi * HERTZ / HERTZ[-1])))
    envelope = (peaks.sum(axis=1) + 0.01) * (1 + HERTZ / 500) ** -voice.tilt * channel * loudness[:, None]

    length = (frames + 1) * HOP
    melody = np.interp(
        np.arange(length), np.linspace(0, length, frames // 12 + 2), generator.normal(0, 0.08, frames // 12 + 2)
    )
    pitch = voice.pitch * np.exp(generator.normal(0, 0.05) + melody)
    pulses = np.diff(np.floor(np.cumsum(pitch / RATE)), prepend=0) * np.sqrt(RATE / pitch)
    places = np.arange(frames)[:, None] * HOP + np.arange(SIZE)
    breath = generator.normal(size=length)[places]
    source = np.where(sound[:, None] < VOICED, pulses[places] + 0.1 * breath, 0.5 * breath)
    pieces = np.fft.irfft(np.fft.rfft(source * np.hanning(SIZE)) * envelope)
    signal = (pieces[1:, :HOP] + pieces[:-1, HOP:]).ravel()
    return 0.05 * (signal / signal.std() + 10 ** (-generator.uniform(20, 35) / 20) * generator.normal(size=len(signal)))


class Synthetic(Settings):
    background_speakers: int = setting(60, "Background speakers, with three recordings each.", least=2)
    speakers: int = setting(30, "Enrolled speakers, with one enrolment and six test recordings each.", least=4)
    seconds: float = setting(8.0, "Length of a training recording; a test is half as long.", least=1, most=600)
    seed: int = setting(0, "Seed of the voices.", least=0)


def prepare_synthetic(settings: Synthetic, path: Path) -> None:
    """Write a task, with its audio, of voices that differ in vocal tract and pitch and are heard over many channels."""

    def record(number: int) -> list[tuple[str, Utterance]]:
        generator = np.random.default_rng([settings.seed, number])
        gender, speaker = "fm"[number % 2], f"voice{number:03d}"
        voice, made = _voice(generator, gender), []
        for take, part in enumerate(["enrol", *["test"] * 6] if number < settings.speakers else ["background"] * 3):
            name = f"{speaker}-{take}"
            signal = _speak(voice, settings.seconds / (2 if part == "test" else 1), generator)
            soundfile.write(folder / "audio" / f"{name}.wav", signal.clip(-1, 1), RATE, "PCM_16")
            made.append((part, Utterance(name, speaker, Segment(name), f"../audio/{name}.wav", gender)))
        return made

    with replacing(path) as folder:
        (folder / "audio").mkdir(parents=True)
        parts: dict[str, list[Utterance]] = {"background": [], "enrol": [], "test": []}
        for made in ordered_map(record, range(settings.speakers + settings.background_speakers)):
            for part, utterance in made:
                parts[part].append(utterance)
        trials: list[tuple[str, ...]] = [
            (str(model.speaker), test.name, "target" if model.speaker == test.speaker else "nontarget")
            for model in parts["enrol"]
            for test in parts["test"]
            if model.gender == test.gender
        ]
        TaskListing(parts, {str(each.speaker): [each.name] for each in parts["enrol"]}, trials).write_into(folder)
