"""Checks what an admission hook returned and turns it into the reply message."""

from collections.abc import Mapping, Sequence

from trimtab._encoding import checked_list
from trimtab._objects import Object, to_json
from trimtab._verdicts import Allow, Deny
from trimtab.admission.v1 import handler_pb2 as pb


def encode_verdict(verdict: object) -> pb.ReviewResponse:
    """Raises TypeError or ValueError rather than guess: a wrong guess could admit anything."""
    if not isinstance(verdict, Allow | Deny):
        raise TypeError(f"review must return trimtab.Allow() or trimtab.Deny(), not {type(verdict).__name__}")
    warnings = checked_list(verdict.warnings, "warnings", str)
    if isinstance(verdict, Allow):
        return pb.ReviewResponse(
            verdict=pb.ReviewResponse.VERDICT_ALLOW,
            warnings=warnings,
            object="" if verdict.object is None else _whole_object(verdict.object),
            complete=verdict.object is not None,
        )
    if not isinstance(verdict.message, str):
        raise TypeError(f"message must be str, not {type(verdict.message).__name__}")
    return pb.ReviewResponse(
        verdict=pb.ReviewResponse.VERDICT_DENY,
        message=verdict.message,
        causes=_causes(verdict.causes),
        warnings=warnings,
    )


def _whole_object(obj: Object) -> str:
    text = to_json(obj, "the allowed object")
    # A fragment that was meant as a patch would remove everything else.
    if not (obj.get("apiVersion") and obj.get("kind")):
        raise ValueError("the allowed object needs apiVersion and kind: return all of it, not a patch")
    return text


def _causes(causes: Mapping[str, str] | Sequence[tuple[str, str]]) -> list[pb.Cause]:
    pairs = list(causes.items()) if isinstance(causes, Mapping) else causes
    for index, pair in enumerate(checked_list(pairs, "causes", tuple, list)):
        if len(checked_list(pair, f"causes[{index}]", str)) != 2:
            raise ValueError(f"causes[{index}] must be a field and a message")
    return [pb.Cause(field=field, message=message) for field, message in pairs]
