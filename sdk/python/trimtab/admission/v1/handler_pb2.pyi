from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReviewRequest(_message.Message):
    __slots__ = ("hook", "operation", "api_version", "kind", "resource", "subresource", "namespace", "name", "user", "object", "old_object", "dry_run", "related")
    HOOK_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    OLD_OBJECT_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    hook: str
    operation: str
    api_version: str
    kind: str
    resource: str
    subresource: str
    namespace: str
    name: str
    user: User
    object: str
    old_object: str
    dry_run: bool
    related: _containers.RepeatedCompositeFieldContainer[RelatedObjects]
    def __init__(self, hook: _Optional[str] = ..., operation: _Optional[str] = ..., api_version: _Optional[str] = ..., kind: _Optional[str] = ..., resource: _Optional[str] = ..., subresource: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., user: _Optional[_Union[User, _Mapping]] = ..., object: _Optional[str] = ..., old_object: _Optional[str] = ..., dry_run: _Optional[bool] = ..., related: _Optional[_Iterable[_Union[RelatedObjects, _Mapping]]] = ...) -> None: ...

class User(_message.Message):
    __slots__ = ("name", "uid", "groups", "extra")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    EXTRA_FIELD_NUMBER: _ClassVar[int]
    name: str
    uid: str
    groups: _containers.RepeatedScalarFieldContainer[str]
    extra: str
    def __init__(self, name: _Optional[str] = ..., uid: _Optional[str] = ..., groups: _Optional[_Iterable[str]] = ..., extra: _Optional[str] = ...) -> None: ...

class RelatedObjects(_message.Message):
    __slots__ = ("name", "objects")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    objects: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., objects: _Optional[_Iterable[str]] = ...) -> None: ...

class ReviewResponse(_message.Message):
    __slots__ = ("verdict", "message", "causes", "warnings", "object", "complete")
    class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        VERDICT_UNSPECIFIED: _ClassVar[ReviewResponse.Verdict]
        VERDICT_ALLOW: _ClassVar[ReviewResponse.Verdict]
        VERDICT_DENY: _ClassVar[ReviewResponse.Verdict]
    VERDICT_UNSPECIFIED: ReviewResponse.Verdict
    VERDICT_ALLOW: ReviewResponse.Verdict
    VERDICT_DENY: ReviewResponse.Verdict
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    verdict: ReviewResponse.Verdict
    message: str
    causes: _containers.RepeatedCompositeFieldContainer[Cause]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    object: str
    complete: bool
    def __init__(self, verdict: _Optional[_Union[ReviewResponse.Verdict, str]] = ..., message: _Optional[str] = ..., causes: _Optional[_Iterable[_Union[Cause, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., object: _Optional[str] = ..., complete: _Optional[bool] = ...) -> None: ...

class Cause(_message.Message):
    __slots__ = ("field", "message")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    field: str
    message: str
    def __init__(self, field: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...
