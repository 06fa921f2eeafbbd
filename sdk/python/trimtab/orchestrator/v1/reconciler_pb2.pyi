from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReconcileRequest(_message.Message):
    __slots__ = ("controller", "parent", "children", "related", "dry_run", "delegate", "input", "desired")
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    CHILDREN_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    DELEGATE_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    DESIRED_FIELD_NUMBER: _ClassVar[int]
    controller: str
    parent: str
    children: _containers.RepeatedScalarFieldContainer[str]
    related: _containers.RepeatedCompositeFieldContainer[Related]
    dry_run: bool
    delegate: Account
    input: str
    desired: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, controller: _Optional[str] = ..., parent: _Optional[str] = ..., children: _Optional[_Iterable[str]] = ..., related: _Optional[_Iterable[_Union[Related, _Mapping]]] = ..., dry_run: _Optional[bool] = ..., delegate: _Optional[_Union[Account, _Mapping]] = ..., input: _Optional[str] = ..., desired: _Optional[_Iterable[str]] = ...) -> None: ...

class ReconcileResponse(_message.Message):
    __slots__ = ("children", "complete", "status", "conditions", "events", "requeue_after_seconds", "needs", "patches", "pending", "provisional", "reads_status", "delete_parent")
    CHILDREN_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    REQUEUE_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    PROVISIONAL_FIELD_NUMBER: _ClassVar[int]
    READS_STATUS_FIELD_NUMBER: _ClassVar[int]
    DELETE_PARENT_FIELD_NUMBER: _ClassVar[int]
    children: _containers.RepeatedCompositeFieldContainer[Child]
    complete: bool
    status: str
    conditions: _containers.RepeatedCompositeFieldContainer[Condition]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    requeue_after_seconds: float
    needs: _containers.RepeatedCompositeFieldContainer[Need]
    patches: _containers.RepeatedCompositeFieldContainer[Patch]
    pending: bool
    provisional: bool
    reads_status: bool
    delete_parent: bool
    def __init__(self, children: _Optional[_Iterable[_Union[Child, _Mapping]]] = ..., complete: _Optional[bool] = ..., status: _Optional[str] = ..., conditions: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., requeue_after_seconds: _Optional[float] = ..., needs: _Optional[_Iterable[_Union[Need, _Mapping]]] = ..., patches: _Optional[_Iterable[_Union[Patch, _Mapping]]] = ..., pending: _Optional[bool] = ..., provisional: _Optional[bool] = ..., reads_status: _Optional[bool] = ..., delete_parent: _Optional[bool] = ...) -> None: ...

class Need(_message.Message):
    __slots__ = ("api_version", "kind", "namespace", "name", "label_selector")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    namespace: str
    name: str
    label_selector: str
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., label_selector: _Optional[str] = ...) -> None: ...

class Related(_message.Message):
    __slots__ = ("need", "objects")
    NEED_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    need: Need
    objects: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, need: _Optional[_Union[Need, _Mapping]] = ..., objects: _Optional[_Iterable[str]] = ...) -> None: ...

class Child(_message.Message):
    __slots__ = ("object", "update", "retain", "after", "irreplaceable", "protect")
    class Update(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UPDATE_UNSPECIFIED: _ClassVar[Child.Update]
        UPDATE_CREATE_ONLY: _ClassVar[Child.Update]
        UPDATE_RECREATE: _ClassVar[Child.Update]
        UPDATE_KEEP: _ClassVar[Child.Update]
    UPDATE_UNSPECIFIED: Child.Update
    UPDATE_CREATE_ONLY: Child.Update
    UPDATE_RECREATE: Child.Update
    UPDATE_KEEP: Child.Update
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    RETAIN_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    IRREPLACEABLE_FIELD_NUMBER: _ClassVar[int]
    PROTECT_FIELD_NUMBER: _ClassVar[int]
    object: str
    update: Child.Update
    retain: bool
    after: _containers.RepeatedCompositeFieldContainer[Reference]
    irreplaceable: bool
    protect: bool
    def __init__(self, object: _Optional[str] = ..., update: _Optional[_Union[Child.Update, str]] = ..., retain: _Optional[bool] = ..., after: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ..., irreplaceable: _Optional[bool] = ..., protect: _Optional[bool] = ...) -> None: ...

class Reference(_message.Message):
    __slots__ = ("api_version", "kind", "namespace", "name")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    namespace: str
    name: str
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Patch(_message.Message):
    __slots__ = ("target", "merge_patch", "subresource")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    MERGE_PATCH_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    target: Reference
    merge_patch: str
    subresource: str
    def __init__(self, target: _Optional[_Union[Reference, _Mapping]] = ..., merge_patch: _Optional[str] = ..., subresource: _Optional[str] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("type", "status", "reason", "message")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATUS_UNSPECIFIED: _ClassVar[Condition.Status]
        STATUS_TRUE: _ClassVar[Condition.Status]
        STATUS_FALSE: _ClassVar[Condition.Status]
    STATUS_UNSPECIFIED: Condition.Status
    STATUS_TRUE: Condition.Status
    STATUS_FALSE: Condition.Status
    TYPE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    type: str
    status: Condition.Status
    reason: str
    message: str
    def __init__(self, type: _Optional[str] = ..., status: _Optional[_Union[Condition.Status, str]] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("warning", "reason", "message")
    WARNING_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    warning: bool
    reason: str
    message: str
    def __init__(self, warning: _Optional[bool] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class FinalizeRequest(_message.Message):
    __slots__ = ("controller", "parent", "children", "related", "dry_run", "delegate", "input")
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    CHILDREN_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    DELEGATE_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    controller: str
    parent: str
    children: _containers.RepeatedScalarFieldContainer[str]
    related: _containers.RepeatedCompositeFieldContainer[Related]
    dry_run: bool
    delegate: Account
    input: str
    def __init__(self, controller: _Optional[str] = ..., parent: _Optional[str] = ..., children: _Optional[_Iterable[str]] = ..., related: _Optional[_Iterable[_Union[Related, _Mapping]]] = ..., dry_run: _Optional[bool] = ..., delegate: _Optional[_Union[Account, _Mapping]] = ..., input: _Optional[str] = ...) -> None: ...

class FinalizeResponse(_message.Message):
    __slots__ = ("done", "message", "requeue_after_seconds", "needs", "patches", "pending")
    DONE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REQUEUE_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    done: bool
    message: str
    requeue_after_seconds: float
    needs: _containers.RepeatedCompositeFieldContainer[Need]
    patches: _containers.RepeatedCompositeFieldContainer[Patch]
    pending: bool
    def __init__(self, done: _Optional[bool] = ..., message: _Optional[str] = ..., requeue_after_seconds: _Optional[float] = ..., needs: _Optional[_Iterable[_Union[Need, _Mapping]]] = ..., patches: _Optional[_Iterable[_Union[Patch, _Mapping]]] = ..., pending: _Optional[bool] = ...) -> None: ...

class DelegateRequest(_message.Message):
    __slots__ = ("controller", "parent", "related")
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    controller: str
    parent: str
    related: _containers.RepeatedCompositeFieldContainer[Related]
    def __init__(self, controller: _Optional[str] = ..., parent: _Optional[str] = ..., related: _Optional[_Iterable[_Union[Related, _Mapping]]] = ...) -> None: ...

class DelegateResponse(_message.Message):
    __slots__ = ("account", "needs")
    ACCOUNT_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    account: Account
    needs: _containers.RepeatedCompositeFieldContainer[Need]
    def __init__(self, account: _Optional[_Union[Account, _Mapping]] = ..., needs: _Optional[_Iterable[_Union[Need, _Mapping]]] = ...) -> None: ...

class Account(_message.Message):
    __slots__ = ("namespace", "name")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...
