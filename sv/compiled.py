"""Choosing, at run time, the build of a vectorised extension that suits this CPU."""

import os
from importlib import import_module
from typing import Any

from sv._cpu import SUPPORTED
from sv.errors import SettingError

INSTRUCTION_SET = os.environ.get("SV_INSTRUCTION_SET") or SUPPORTED[-1]


def load(name: str) -> Any:
    """Import the extension `name`, built for the widest vectors available or for SV_INSTRUCTION_SET."""
    if INSTRUCTION_SET not in SUPPORTED:
        raise SettingError(f"SV_INSTRUCTION_SET is '{INSTRUCTION_SET}', but this CPU runs {', '.join(SUPPORTED)}.")
    return import_module(f"{name}_{INSTRUCTION_SET}")
