"""Makes the image, the chart archive, the wheel and the tarball. `./dev package` runs it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import archives, libraries

ROOT = Path(__file__).resolve().parent.parent
CHART = ROOT / "charts/trimtab"
SERVICES = ("admission", "certificates", "federation", "gateway", "orchestrator")
EXAMPLE = "examples/website/reconciler"
# By its path in the package, that among Bazel's outputs.
PROGRAMS = {"bin/trimtab": "cli/trimtab", EXAMPLE: EXAMPLE} | {
    f"services/{name}/{name}": f"services/{name}/{name}" for name in SERVICES
}
USER = 65532


def run(*command: str | Path) -> bytes:
    """Returns what it prints."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def relocate(sources: dict[str, Path], cxx: Path, stage: Path) -> dict[str, Path]:
    """Returns stripped copies that find their libraries in the package's own lib/."""
    copies = {}
    for name, source in sources.items():
        copy = copies[name] = stage / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        run(cxx / "bin/x86_64-conda-linux-gnu-strip", "--strip-unneeded", copy)
        run("patchelf", "--set-rpath", "$ORIGIN/" + os.path.relpath(stage / "lib", copy.parent), copy)
    return copies


def make_tarball(files: archives.Files, top: str) -> bytes:
    """Adds the profiles, and what `trimtab sandbox up` reads, with the chart rendered: it needs no Helm."""
    examples = [
        *ROOT.glob("examples/website/*.yaml"),
        *ROOT.glob("examples/propagation/*.yaml"),
        *ROOT.glob("profiles/*.yaml"),
    ]
    chart = run("helm", "template", "trimtab", CHART, "--set=workloads=false", "--namespace=trimtab-system")
    whole = {
        **files,
        **{str(file.relative_to(ROOT)): file for file in examples},
        "bin/kubectl-trimtab": "trimtab",
        "bin/kubectl_complete-trimtab": "trimtab",
        "charts/sandbox.yaml": chart,
    }
    return archives.compressed(archives.tar({f"{top}/{name}": source for name, source in whole.items()}))


def make_image(files: archives.Files, base: archives.Files, version: str) -> bytes:
    """The libraries have a layer of their own, which most releases share."""
    own = {f"opt/trimtab/{name}": source for name, source in files.items() if name != EXAMPLE}
    shared = {name: source for name, source in own.items() if name.startswith("opt/trimtab/lib/")}
    config = {
        "User": f"{USER}:{USER}",
        "Env": ["PATH=/opt/trimtab/bin"],
        "Entrypoint": ["/opt/trimtab/bin/trimtab"],
        "Labels": {"org.opencontainers.image.title": "Trimtab", "org.opencontainers.image.version": version},
    }
    accounts = {
        "etc/passwd": f"trimtab:x:{USER}:{USER}::/:/none\n".encode(),
        "etc/nsswitch.conf": b"hosts: files dns\n",
    }
    programs = {name: source for name, source in own.items() if name not in shared}
    return archives.image(f"localhost/trimtab:{version}", config, [{**base, **accounts, **shared}, programs])


def make_wheel(stage: Path, output: Path) -> None:
    """Builds from a copy, since setuptools writes beside the source."""
    source = shutil.copytree(ROOT / "sdk/python", stage / "sdk")
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "-w",
        output,
        source,
    )


def main() -> None:
    """Prints each file with its size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--built", type=Path, required=True, help="Bazel's output folder")
    parser.add_argument("--cxx", type=Path, required=True, help="the environment that they were built with")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    output: Path = options.output
    output.mkdir(parents=True, exist_ok=True)
    version = re.findall(r"^appVersion: (\S+)$", (CHART / "Chart.yaml").read_text(), re.MULTILINE)[0]

    programs = {name: options.built / built for name, built in PROGRAMS.items()}
    shared = {f"lib/{name}": file for name, file in libraries.needed(programs.values()).items()}
    base = libraries.glibc(options.cxx) | {
        "etc/ssl/certs/ca-certificates.crt": (options.cxx / "ssl/cacert.pem").resolve()
    }
    credits_text = libraries.credits_for(options.cxx, [*shared.values(), *base.values()]).encode()
    with tempfile.TemporaryDirectory() as folder:
        files: archives.Files = {
            **relocate(programs | shared, options.cxx, Path(folder)),
            "THIRD-PARTY.txt": credits_text,
        }
        top = f"trimtab-{version}-linux-amd64"
        (output / f"{top}.tar.gz").write_bytes(make_tarball(files, top))
        (output / f"trimtab-{version}-image.tar").write_bytes(make_image(files, base, version))
        make_wheel(Path(folder), output)
    run("helm", "package", CHART, "--destination", output)
    for file in sorted(output.glob(f"trimtab-{version}*")):
        print(f"{file.stat().st_size / 2**20:6.1f} MiB  {file}")


if __name__ == "__main__":
    main()
