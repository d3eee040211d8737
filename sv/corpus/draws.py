"""Seeded draws that depend on ids alone, and not on the order of any list."""

import random
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from sv.digests import digest


def balanced(speakers: Mapping[str, str], most: int, seed: object = 0) -> list[str]:
    """Return up to `most` utterances, sorted: one of each speaker, then a second of each, and so on."""
    if not most or len(speakers) <= most:
        return sorted(speakers)
    taken: dict[str, int] = {}
    ranked = []
    for draw, name in sorted((digest(seed, name), name) for name in speakers):
        taken[speakers[name]] = taken.get(speakers[name], 0) + 1
        ranked.append((taken[speakers[name]], digest(seed, speakers[name]), draw, name))
    return sorted(name for *_, name in sorted(ranked)[:most])


class Heard(NamedTuple):
    """Who speaks in a model or a test, and in which sessions."""

    speaker: str
    sessions: frozenset[str]


def draw_trials(
    models: Mapping[str, Heard], tests: Mapping[str, Heard], genders: Mapping[str, str], nontargets: int
) -> list[tuple[str, ...]]:
    """Pair each test with its speaker's models from other sessions, and with some models of other speakers.

    Those are of the same gender, if there are any.
    """
    ordered = sorted(models)

    @cache
    def candidates(speaker: str) -> tuple[list[str], list[str]]:
        others = [model for model in ordered if models[model].speaker != speaker]
        alike = [model for model in others if genders.get(models[model].speaker) == genders.get(speaker)]
        return [model for model in ordered if models[model].speaker == speaker], alike or others

    trials: list[tuple[str, ...]] = []
    for test, (speaker, sessions) in tests.items():
        own, others = candidates(speaker)
        trials += [(model, test, "target") for model in own if sessions.isdisjoint(models[model].sessions)]
        drawn = random.Random(test).sample(others, min(nontargets, len(others)))
        trials += [(model, test, "nontarget") for model in drawn]
    return sorted(trials)
