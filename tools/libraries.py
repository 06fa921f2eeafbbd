"""Finds the shared libraries that a program takes along when it leaves its conda environment."""

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

# What a program may load from glibc, at start or in order to resolve a name.
GLIBC = (
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libnss_dns.so.2",
    "libnss_files.so.2",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
)


def needed(programs: Iterable[Path]) -> dict[str, Path]:
    """Returns the file for each name that they load, glibc's aside."""
    found = {}
    for program in programs:
        listing = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
        for name, path in re.findall(r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", listing, re.MULTILINE):
            if Path(name).name not in GLIBC:
                found[name] = Path(path).resolve(strict=True)
    return found


def glibc(cxx_prefix: Path) -> dict[str, Path]:
    """Returns the files of the glibc that the programs were linked against, by their path in an image."""
    folder = cxx_prefix / "x86_64-conda-linux-gnu/sysroot/lib64"
    return {f"lib64/{name}": (folder / name).resolve(strict=True) for name in GLIBC}


def credits_for(prefix: Path, files: Iterable[Path]) -> str:
    """Returns a line for each of the environment's packages that one of `files` is from."""
    wanted = {str(file.relative_to(prefix.resolve())) for file in files}
    packages = (json.loads(record.read_text()) for record in sorted(prefix.glob("conda-meta/*.json")))
    return "".join(
        f"{package['name']} {package['version']}: {package['license']}\n"
        for package in packages
        if not wanted.isdisjoint(package["files"])
    )
