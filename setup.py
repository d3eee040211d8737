"""Builds the Cython extensions, and ships recipes/ and conf/ inside the package."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Not -ffast-math, which would switch denormals off for the whole process.
FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "binding": False,
    "auto_pickle": False,
}
# A module that uses vectors is built once per instruction set, and sv.compiled picks one at run time.
INSTRUCTION_SETS: dict[str, list[str]] = {"baseline": []}
if platform.machine().lower() in ("x86_64", "amd64"):
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma", "-mbmi", "-mpopcnt"]
    INSTRUCTION_SETS["avx512"] = [*INSTRUCTION_SETS["avx2"], "-mavx512f"]
BUILD = Path("build/cython")


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(name, [str(source)], include_dirs=["sv"], depends=["sv/_simd.h"], extra_compile_args=FLAGS + flags)


extensions = [Extension("sv._cython", [str(BUILD / "_cython.c")], extra_compile_args=["-O1", "-g0"])]
BUILD.mkdir(parents=True, exist_ok=True)
for source in sorted(Path("sv").rglob("*.pyx")):
    name = ".".join(source.with_suffix("").parts)
    if "sv._simd" not in source.read_text(encoding="utf-8"):
        extensions.append(extension(name, source, []))
        continue
    for instruction_set, flags in INSTRUCTION_SETS.items():
        stub = BUILD / f"{name.replace('.', '_')}_{instruction_set}.pyx"
        if not stub.exists():
            stub.write_text(f'include "{source.as_posix()}"\n')
        extensions.append(extension(f"{name}_{instruction_set}", stub, flags))

setup(
    packages=[*find_packages(include=["sv", "sv.*"]), "sv.recipes", "sv.conf"],
    package_dir={"sv": "sv", "sv.recipes": "recipes", "sv.conf": "conf"},
    package_data={
        "": ["*.pyx", "*.pxd", "*.h", "*.css", "*.html", "py.typed"],
        "sv.recipes": ["*/*.sh", "*/*.toml"],
        "sv.conf": ["*.conf", "*/*.conf"],
    },
    include_package_data=False,
    ext_modules=cythonize(
        extensions,
        compiler_directives=DIRECTIVES,
        include_path=["."],
        build_dir=str(BUILD),
        shared_utility_qualified_name="sv._cython",
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
