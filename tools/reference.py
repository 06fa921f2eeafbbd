"""Writes the reference pages from the chart, the protos and the programs' own help.

Usage, where the built programs are: python -m tools.reference PROTO_FOLDER OUTPUT_FOLDER
`./dev generate` does that.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from google.protobuf import descriptor_pb2 as descriptors

NOTICE = "`./dev generate` writes this page from {}, and a test fails when they differ."


def run(*command: str | Path) -> str:
    """Returns what it prints."""
    # Some defaults come from the environment.
    env = {"PATH": os.environ["PATH"], "HOME": "~"}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def table(header: str, rows: list[list[str]]) -> str:
    """Cells become one line each."""
    lines = [header.split(", "), ["---"] * len(header.split(", ")), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in line) + " |"
        for line in lines
    )


def fields_of(schema: dict[str, Any], path: str) -> Iterator[list[str]]:
    """A row for each field below `path`."""
    for name, field in schema.get("properties", {}).items():
        if not path and name not in ("spec", "status"):
            continue
        inner = field.get("items", field)
        facts = [f"list of {inner.get('type', 'any')}" if "items" in field else field.get("type", "any")]
        facts += ["required"] * (name in schema.get("required", ()))
        facts += [" or ".join(f"`{each}`" for each in inner["enum"])] if "enum" in inner else []
        facts += [f"default `{field['default']}`"] if field.get("default", {}) != {} else []
        yield [f"`{path}{name}`", ", ".join(facts), field.get("description", "")]
        if name != "conditions":
            yield from fields_of(inner, f"{path}{name}{'[]' * ('items' in field)}.")


def kinds() -> Iterator[str]:
    """The blocks of the page on Trimtab's own kinds."""
    yield "# Kinds\n\nAll are in `trimtab.io/v1alpha1`. " + NOTICE.format("the chart")
    rendered = yaml.safe_load_all(run("helm", "template", "charts/trimtab", "--set=workloads=false"))
    specs = [each["spec"] for each in rendered if each and each["kind"] == "CustomResourceDefinition"]
    for spec in sorted(specs, key=lambda it: it["names"]["kind"]):
        schema = spec["versions"][0]["schema"]["openAPIV3Schema"]
        scope = "Cluster-scoped" if spec["scope"] == "Cluster" else "Namespaced"
        yield f"## {spec['names']['kind']}"
        yield f"{schema['description']} {scope}; `{spec['names']['shortNames'][0]}` for short."
        yield table("Field, Type, Meaning", list(fields_of(schema, "")))


def type_name(field: descriptors.FieldDescriptorProto) -> str:
    """As it is written in a .proto file."""
    name = field.type_name.rpartition(".")[2] or field.Type.Name(field.type).removeprefix("TYPE_").lower()
    return f"repeated {name}" if field.label == field.LABEL_REPEATED else name


def api(file: descriptors.FileDescriptorProto) -> Iterator[str]:
    """The services and the messages of one file. The numbers in a path are those of descriptor.proto."""
    comments = {tuple(each.path): each.leading_comments for each in file.source_code_info.location}

    def about(*path: int) -> str:
        return re.sub(r"(?m)^ ", "", comments.get(path, "")).strip()

    yield f"## {file.name}"
    for number, service in enumerate(file.service):
        yield f"### Service {file.package}.{service.name}\n\n{about(6, number)}"
        rows = [
            [
                f"`{method.name}`",
                method.input_type.rpartition(".")[2],
                "stream " * method.server_streaming + method.output_type.rpartition(".")[2],
                about(6, number, 2, index),
            ]
            for index, method in enumerate(service.method)
        ]
        yield table("Call, Takes, Gives, Meaning", rows)
    for number, message in enumerate(file.message_type):
        yield f"### {message.name}\n\n{about(4, number)}"
        rows = [
            [f"`{field.name}`", type_name(field), about(4, number, 2, index)]
            for index, field in enumerate(message.field)
        ]
        rows += [
            [f"`{value.name}`", f"a value of {enum.name}", about(4, number, 4, outer, 2, index)]
            for outer, enum in enumerate(message.enum_type)
            for index, value in enumerate(enum.value)
        ]
        if rows:
            yield table("Field, Type, Meaning", rows)


def rpcs(protos: Path) -> Iterator[str]:
    """The blocks of the page on the gRPC APIs."""
    yield "# gRPC APIs\n\n" + NOTICE.format("[the protos](../../proto/trimtab)")
    names = sorted(str(file.relative_to(protos)) for file in protos.glob("trimtab/*/v1/*.proto"))
    with tempfile.NamedTemporaryFile() as output:
        options = (f"-I{protos}", "--include_source_info", f"--descriptor_set_out={output.name}")
        run(sys.executable, "-m", "grpc_tools.protoc", *options, *names)
        for file in descriptors.FileDescriptorSet.FromString(Path(output.name).read_bytes()).file:
            yield from api(file)


def usage(title: str, program: str | Path, *words: str) -> Iterator[str]:
    """The help of one command, and of those below it."""
    inner = run(program, "__complete", *words, "").split() if title == "trimtab" else []
    if not inner:
        text = run(program, *words, "--help").replace(str(program), title)
        yield f"## {' '.join((title, *words))}"
        yield "```text\n" + re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m) +$", "", text)).strip() + "\n```"
    for word in inner:
        yield from usage(title, program, *words, word)


def flags() -> Iterator[str]:
    """The blocks of the page on commands and flags."""
    yield "# Commands and flags\n\n" + NOTICE.format("each program's `--help`")
    yield from usage("trimtab", "cli/trimtab")
    for service in sorted(Path("services").iterdir()):
        yield from usage(service.name, service / service.name)


def main(protos: str, output: str) -> None:
    """Writes the three pages."""
    Path(output).mkdir(exist_ok=True)
    for name, blocks in (("kinds", kinds()), ("rpcs", rpcs(Path(protos))), ("flags", flags())):
        Path(output, f"{name}.md").write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
