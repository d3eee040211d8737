"""The errors that a user can act on. Each message names the place, the cause and the remedy."""

from collections.abc import Sequence


class DataError(Exception):
    """The input is wrong, or does not belong together."""


class SettingError(ValueError):
    """The options are wrong, whatever the input."""


def some(names: Sequence[str], most: int = 3) -> str:
    """Quote the first few names, and count the rest."""
    quoted = ", ".join(f"'{name}'" for name in names[:most])
    return quoted if len(names) <= most else f"{quoted} and {len(names) - most} more"
