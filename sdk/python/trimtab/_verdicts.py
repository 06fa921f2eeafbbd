"""What an admission hook returns."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from trimtab._objects import Object


@dataclass(frozen=True)
class Allow:
    """The request may go on. `Allow()` changes nothing.

    Attributes:
        object: For a mutating hook, the whole object as it should be: what is left out is removed.
        warnings: For whoever made the request. The first 16 are shown, cut at 256 bytes.
    """

    object: Object | None = None
    _: KW_ONLY
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Deny:
    """The request is refused. Whoever made it sees all of this.

    Attributes:
        message: Why. Cut at 1 KiB.
        causes: What is wrong with each field, as {"spec.replicas": "must be odd"} or as pairs,
            which may repeat a field. The first 32 are shown.
        warnings: As for `Allow`.
    """

    message: str = ""
    _: KW_ONLY
    causes: Mapping[str, str] | Sequence[tuple[str, str]] = ()
    warnings: Sequence[str] = ()
