"""Frozen dataclasses that an archive can store, and settings that double as command-line options."""

import math
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

from sv.errors import SettingError

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass. Its tag and its field names are part of the file format."""

    tag: ClassVar[str]
    by_tag: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls, tag: str = "") -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)
        if tag:
            assert tag not in Record.by_tag, f"two records have the tag '{tag}'"
            cls.tag = tag
            Record.by_tag[tag] = cls

    def as_dict(self) -> dict[str, Any]:
        """Return the fields by name."""
        return {each.name: getattr(self, each.name) for each in fields(cast(Any, self))}

    def __repr__(self) -> str:
        shown = (
            f"{name}=<array {value.shape}>" if getattr(value, "ndim", 0) else f"{name}={value!r}"
            for name, value in self.as_dict().items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def setting(
    default: T,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
) -> T:
    """Declare a field of `Settings`: the one place for its default, its range and its help text."""
    limits = {"help": help, "choices": choices, "least": least, "above": above, "most": most}
    return field(default=default, metadata=limits)


def flag(name: str) -> str:
    """Return the command-line spelling of a setting's name."""
    return "--" + name.replace("_", "-")


class Settings(Record):
    """Values that a user chooses. They are checked on creation, whether from Python, options or a file."""

    def __post_init__(self) -> None:
        for each in fields(cast(Any, self)):
            value = getattr(self, each.name)
            if each.default is not MISSING and value is not None:
                for item in value if isinstance(value, tuple) else [value]:
                    _check(each.name, item, each.metadata)
        self.check()

    def check(self) -> None:
        """Refuse values that are each valid but do not go together."""


def _check(name: str, value: Any, limits: Any) -> None:
    if limits["choices"] and value not in limits["choices"]:
        raise SettingError(f"{flag(name)} is '{value}'; choose from {', '.join(limits['choices'])}.")
    if isinstance(value, float) and not math.isfinite(value):
        raise SettingError(f"{flag(name)} is {value}; give a finite number.")
    if limits["least"] is not None and value < limits["least"]:
        raise SettingError(f"{flag(name)} is {value}; it must be at least {limits['least']}.")
    if limits["above"] is not None and value <= limits["above"]:
        raise SettingError(f"{flag(name)} is {value}; it must be above {limits['above']}.")
    if limits["most"] is not None and value > limits["most"]:
        raise SettingError(f"{flag(name)} is {value}; it must be at most {limits['most']}.")
