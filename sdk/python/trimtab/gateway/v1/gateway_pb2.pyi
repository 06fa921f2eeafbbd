from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Kind(_message.Message):
    __slots__ = ("api_version", "kind")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ...) -> None: ...

class Account(_message.Message):
    __slots__ = ("namespace", "name")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("kind", "namespace", "label_selector", "field_selector", "fields")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    LABEL_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    FIELD_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    namespace: str
    label_selector: str
    field_selector: str
    fields: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., namespace: _Optional[str] = ..., label_selector: _Optional[str] = ..., field_selector: _Optional[str] = ..., fields: _Optional[_Iterable[str]] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("query", "resume_token", "act_as", "pace_milliseconds", "cluster")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ACT_AS_FIELD_NUMBER: _ClassVar[int]
    PACE_MILLISECONDS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    query: Query
    resume_token: str
    act_as: Account
    pace_milliseconds: int
    cluster: str
    def __init__(self, query: _Optional[_Union[Query, _Mapping]] = ..., resume_token: _Optional[str] = ..., act_as: _Optional[_Union[Account, _Mapping]] = ..., pace_milliseconds: _Optional[int] = ..., cluster: _Optional[str] = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("state", "message", "start_over", "events", "synced", "resume_token", "revision")
    class StartOver(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        START_OVER_UNSPECIFIED: _ClassVar[WatchResponse.StartOver]
        START_OVER_NEW: _ClassVar[WatchResponse.StartOver]
        START_OVER_HISTORY_GONE: _ClassVar[WatchResponse.StartOver]
        START_OVER_TOO_SLOW: _ClassVar[WatchResponse.StartOver]
        START_OVER_RESTORED: _ClassVar[WatchResponse.StartOver]
    START_OVER_UNSPECIFIED: WatchResponse.StartOver
    START_OVER_NEW: WatchResponse.StartOver
    START_OVER_HISTORY_GONE: WatchResponse.StartOver
    START_OVER_TOO_SLOW: WatchResponse.StartOver
    START_OVER_RESTORED: WatchResponse.StartOver
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[WatchResponse.State]
        STATE_SERVING: _ClassVar[WatchResponse.State]
        STATE_FORBIDDEN: _ClassVar[WatchResponse.State]
        STATE_KIND_NOT_SERVED: _ClassVar[WatchResponse.State]
        STATE_UNREACHABLE: _ClassVar[WatchResponse.State]
    STATE_UNSPECIFIED: WatchResponse.State
    STATE_SERVING: WatchResponse.State
    STATE_FORBIDDEN: WatchResponse.State
    STATE_KIND_NOT_SERVED: WatchResponse.State
    STATE_UNREACHABLE: WatchResponse.State
    STATE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    START_OVER_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SYNCED_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    state: WatchResponse.State
    message: str
    start_over: WatchResponse.StartOver
    events: _containers.RepeatedCompositeFieldContainer[Event]
    synced: bool
    resume_token: str
    revision: int
    def __init__(self, state: _Optional[_Union[WatchResponse.State, str]] = ..., message: _Optional[str] = ..., start_over: _Optional[_Union[WatchResponse.StartOver, str]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., synced: _Optional[bool] = ..., resume_token: _Optional[str] = ..., revision: _Optional[int] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("type", "namespace", "name", "object")
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TYPE_UNSPECIFIED: _ClassVar[Event.Type]
        TYPE_ADDED: _ClassVar[Event.Type]
        TYPE_MODIFIED: _ClassVar[Event.Type]
        TYPE_DELETED: _ClassVar[Event.Type]
        TYPE_LEFT: _ClassVar[Event.Type]
    TYPE_UNSPECIFIED: Event.Type
    TYPE_ADDED: Event.Type
    TYPE_MODIFIED: Event.Type
    TYPE_DELETED: Event.Type
    TYPE_LEFT: Event.Type
    TYPE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    type: Event.Type
    namespace: str
    name: str
    object: str
    def __init__(self, type: _Optional[_Union[Event.Type, str]] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., object: _Optional[str] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("kind", "namespace", "name", "allow_cached", "act_as", "cluster")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALLOW_CACHED_FIELD_NUMBER: _ClassVar[int]
    ACT_AS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    namespace: str
    name: str
    allow_cached: bool
    act_as: Account
    cluster: str
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., allow_cached: _Optional[bool] = ..., act_as: _Optional[_Union[Account, _Mapping]] = ..., cluster: _Optional[str] = ...) -> None: ...

class GetResponse(_message.Message):
    __slots__ = ("object",)
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    object: str
    def __init__(self, object: _Optional[str] = ...) -> None: ...

class IndexLookup(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("query", "page_size", "page_token", "allow_cached", "index", "act_as", "cluster")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ALLOW_CACHED_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    ACT_AS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    query: Query
    page_size: int
    page_token: str
    allow_cached: bool
    index: IndexLookup
    act_as: Account
    cluster: str
    def __init__(self, query: _Optional[_Union[Query, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., allow_cached: _Optional[bool] = ..., index: _Optional[_Union[IndexLookup, _Mapping]] = ..., act_as: _Optional[_Union[Account, _Mapping]] = ..., cluster: _Optional[str] = ...) -> None: ...

class ListResponse(_message.Message):
    __slots__ = ("objects", "next_page_token")
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    objects: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, objects: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ("writes", "act_as", "cluster")
    WRITES_FIELD_NUMBER: _ClassVar[int]
    ACT_AS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    writes: _containers.RepeatedCompositeFieldContainer[Write]
    act_as: Account
    cluster: str
    def __init__(self, writes: _Optional[_Iterable[_Union[Write, _Mapping]]] = ..., act_as: _Optional[_Union[Account, _Mapping]] = ..., cluster: _Optional[str] = ...) -> None: ...

class Write(_message.Message):
    __slots__ = ("verb", "kind", "namespace", "name", "subresource", "body", "field_manager", "force", "dry_run", "preconditions", "propagation", "discard_result")
    class Verb(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        VERB_UNSPECIFIED: _ClassVar[Write.Verb]
        VERB_APPLY: _ClassVar[Write.Verb]
        VERB_CREATE: _ClassVar[Write.Verb]
        VERB_MERGE_PATCH: _ClassVar[Write.Verb]
        VERB_JSON_PATCH: _ClassVar[Write.Verb]
        VERB_DELETE: _ClassVar[Write.Verb]
        VERB_UPDATE: _ClassVar[Write.Verb]
    VERB_UNSPECIFIED: Write.Verb
    VERB_APPLY: Write.Verb
    VERB_CREATE: Write.Verb
    VERB_MERGE_PATCH: Write.Verb
    VERB_JSON_PATCH: Write.Verb
    VERB_DELETE: Write.Verb
    VERB_UPDATE: Write.Verb
    class Propagation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PROPAGATION_UNSPECIFIED: _ClassVar[Write.Propagation]
        PROPAGATION_FOREGROUND: _ClassVar[Write.Propagation]
        PROPAGATION_ORPHAN: _ClassVar[Write.Propagation]
    PROPAGATION_UNSPECIFIED: Write.Propagation
    PROPAGATION_FOREGROUND: Write.Propagation
    PROPAGATION_ORPHAN: Write.Propagation
    VERB_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    FIELD_MANAGER_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    PRECONDITIONS_FIELD_NUMBER: _ClassVar[int]
    PROPAGATION_FIELD_NUMBER: _ClassVar[int]
    DISCARD_RESULT_FIELD_NUMBER: _ClassVar[int]
    verb: Write.Verb
    kind: Kind
    namespace: str
    name: str
    subresource: str
    body: str
    field_manager: str
    force: bool
    dry_run: bool
    preconditions: Preconditions
    propagation: Write.Propagation
    discard_result: bool
    def __init__(self, verb: _Optional[_Union[Write.Verb, str]] = ..., kind: _Optional[_Union[Kind, _Mapping]] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., subresource: _Optional[str] = ..., body: _Optional[str] = ..., field_manager: _Optional[str] = ..., force: _Optional[bool] = ..., dry_run: _Optional[bool] = ..., preconditions: _Optional[_Union[Preconditions, _Mapping]] = ..., propagation: _Optional[_Union[Write.Propagation, str]] = ..., discard_result: _Optional[bool] = ...) -> None: ...

class Preconditions(_message.Message):
    __slots__ = ("uid", "resource_version", "absent")
    UID_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_VERSION_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    uid: str
    resource_version: str
    absent: bool
    def __init__(self, uid: _Optional[str] = ..., resource_version: _Optional[str] = ..., absent: _Optional[bool] = ...) -> None: ...

class WriteResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[WriteResult]
    def __init__(self, results: _Optional[_Iterable[_Union[WriteResult, _Mapping]]] = ...) -> None: ...

class WriteResult(_message.Message):
    __slots__ = ("code", "message", "object")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    object: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., object: _Optional[str] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("kind", "cluster")
    KIND_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    cluster: str
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., cluster: _Optional[str] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("resource", "namespaced", "subresources")
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACED_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCES_FIELD_NUMBER: _ClassVar[int]
    resource: str
    namespaced: bool
    subresources: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, resource: _Optional[str] = ..., namespaced: _Optional[bool] = ..., subresources: _Optional[_Iterable[str]] = ...) -> None: ...

class AbandonRequest(_message.Message):
    __slots__ = ("kind", "namespace", "finalizer", "names", "label_selector")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    FINALIZER_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    LABEL_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    namespace: str
    finalizer: str
    names: _containers.RepeatedScalarFieldContainer[str]
    label_selector: str
    def __init__(self, kind: _Optional[_Union[Kind, _Mapping]] = ..., namespace: _Optional[str] = ..., finalizer: _Optional[str] = ..., names: _Optional[_Iterable[str]] = ..., label_selector: _Optional[str] = ...) -> None: ...

class AbandonResponse(_message.Message):
    __slots__ = ("held",)
    HELD_FIELD_NUMBER: _ClassVar[int]
    held: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, held: _Optional[_Iterable[str]] = ...) -> None: ...

class ProbeRequest(_message.Message):
    __slots__ = ("cluster",)
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    def __init__(self, cluster: _Optional[str] = ...) -> None: ...

class ProbeResponse(_message.Message):
    __slots__ = ("health", "message", "kubernetes_version", "cluster_id")
    class Health(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        HEALTH_UNSPECIFIED: _ClassVar[ProbeResponse.Health]
        HEALTH_READY: _ClassVar[ProbeResponse.Health]
        HEALTH_UNREACHABLE: _ClassVar[ProbeResponse.Health]
        HEALTH_MISCONFIGURED: _ClassVar[ProbeResponse.Health]
    HEALTH_UNSPECIFIED: ProbeResponse.Health
    HEALTH_READY: ProbeResponse.Health
    HEALTH_UNREACHABLE: ProbeResponse.Health
    HEALTH_MISCONFIGURED: ProbeResponse.Health
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    KUBERNETES_VERSION_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    health: ProbeResponse.Health
    message: str
    kubernetes_version: str
    cluster_id: str
    def __init__(self, health: _Optional[_Union[ProbeResponse.Health, str]] = ..., message: _Optional[str] = ..., kubernetes_version: _Optional[str] = ..., cluster_id: _Optional[str] = ...) -> None: ...

class SurveyRequest(_message.Message):
    __slots__ = ("cluster", "kind", "namespace", "name")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    kind: Kind
    namespace: str
    name: str
    def __init__(self, cluster: _Optional[str] = ..., kind: _Optional[_Union[Kind, _Mapping]] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class SurveyResponse(_message.Message):
    __slots__ = ("objects", "failures")
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    objects: _containers.RepeatedScalarFieldContainer[str]
    failures: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, objects: _Optional[_Iterable[str]] = ..., failures: _Optional[_Iterable[str]] = ...) -> None: ...
