"""Kubernetes objects as plain dicts: their identity and their JSON text."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

Object = dict[str, Any]


class Identity(NamedTuple):
    """What tells one object from another."""

    api_version: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}{'/' if self.namespace else ''}{self.name}"


def manifest(api_version: str, kind: str, name: str, **fields: object) -> Object:
    """Returns an object with these top-level fields. A `metadata` among them is added to the name."""
    metadata = fields.pop("metadata", {})
    if not isinstance(metadata, dict):
        raise TypeError(f"metadata must be a dict, not {type(metadata).__name__}")
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, **fields}


def namespace_of(obj: Object) -> str:
    """Returns "" for an object that names no namespace."""
    return obj.get("metadata", {}).get("namespace") or ""


def identify(obj: object, role: str, default_namespace: str = "") -> Identity:
    """Returns the identity of `obj`, or raises an error that calls it `role`."""
    if not isinstance(obj, dict):
        raise TypeError(f"{role} must be a dict, not {type(obj).__name__}")
    metadata = obj.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    required = {"apiVersion": obj.get("apiVersion"), "kind": obj.get("kind"), "metadata.name": name}
    for path, value in required.items():
        if not isinstance(value, str) or not value:
            raise ValueError(f"{role} needs {path}, a string that is not empty")
    return Identity(obj["apiVersion"], obj["kind"], namespace_of(obj) or default_namespace, str(name))


def find(
    objects: Iterable[Object], kind: str, name: str, namespace: str, api_version: str = ""
) -> Object | None:
    """Returns the one match, if any. An empty namespace, on either side, matches every other."""
    matches = [
        obj
        for obj in objects
        if obj["kind"] == kind
        and obj["metadata"]["name"] == name
        and api_version in ("", obj["apiVersion"])
        and (not namespace or namespace_of(obj) in ("", namespace))
    ]
    if len(matches) > 1:
        raise LookupError(f"more than one {kind} is named {name}: give its namespace or api_version")
    return matches[0] if matches else None


def to_json(obj: object, role: str) -> str:
    """Returns the JSON text of a dict. Errors quote no value, since it may be Secret data."""
    if not isinstance(obj, dict):
        raise TypeError(f"{role} must be a dict, not {type(obj).__name__}")
    try:
        return json.dumps(obj, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except TypeError as error:
        raise TypeError(f"{role} is not JSON: {error}") from None
    except ValueError:
        raise ValueError(f"{role} is not JSON: it holds NaN, an infinity or itself") from None
