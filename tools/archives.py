"""Writes tar files and container images whose bytes depend on their content alone."""

import gzip
import hashlib
import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

# By path in the archive: a file to copy, its content, or as text the target of a link.
Files = Mapping[str, Path | bytes | str]


def tar(files: Files) -> bytes:
    """Everything is root's, and readable by all."""
    output = io.BytesIO()
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name in sorted(folders | files.keys()):
            entry = tarfile.TarInfo(name)
            source = files.get(name)
            if source is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(entry)
                continue
            if isinstance(source, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, source
                archive.addfile(entry)
                continue
            content = source if isinstance(source, bytes) else source.read_bytes()
            entry.size = len(content)
            entry.mode = 0o755 if content.startswith(b"\x7fELF") else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return output.getvalue()


def compressed(content: bytes) -> bytes:
    """Returns it as gzip."""
    return gzip.compress(content, compresslevel=6, mtime=0)


def image(name: str, config: Mapping[str, Any], layers: list[Files]) -> bytes:
    """Returns an OCI image layout for linux/amd64 as a tar file, which `docker load` reads too."""
    blobs: dict[str, Path | bytes] = {}

    def digest(content: bytes) -> str:
        return "sha256:" + hashlib.sha256(content).hexdigest()

    def path(descriptor: Mapping[str, Any]) -> str:
        return "blobs/" + str(descriptor["digest"]).replace(":", "/")

    def store(media_type: str, content: bytes) -> dict[str, Any]:
        descriptor = {
            "mediaType": "application/vnd.oci.image." + media_type,
            "digest": digest(content),
            "size": len(content),
        }
        blobs[path(descriptor)] = content
        return descriptor

    def text(value: object) -> bytes:
        return json.dumps(value, sort_keys=True).encode()

    plain = [tar(layer) for layer in layers]
    stored = [store("layer.v1.tar+gzip", compressed(layer)) for layer in plain]
    rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in plain]}
    settings = store(
        "config.v1+json", text({"architecture": "amd64", "os": "linux", "config": config, "rootfs": rootfs})
    )
    manifest = store(
        "manifest.v1+json",
        text(
            {
                "schemaVersion": 2,
                "mediaType": "application/vnd.oci.image.manifest.v1+json",
                "config": settings,
                "layers": stored,
            }
        ),
    )
    manifest["annotations"] = {
        "io.containerd.image.name": name,
        "org.opencontainers.image.ref.name": name.rpartition(":")[2],
    }
    blobs["oci-layout"] = text({"imageLayoutVersion": "1.0.0"})
    blobs["index.json"] = text({"schemaVersion": 2, "manifests": [manifest]})
    blobs["manifest.json"] = text(
        [{"Config": path(settings), "RepoTags": [name], "Layers": [path(layer) for layer in stored]}]
    )
    return tar(blobs)
