"""Seeded draws that depend on ids alone, and not on the order of any list."""

from collections.abc import Mapping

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
