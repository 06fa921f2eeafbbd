from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Bundle(_message.Message):
    __slots__ = ("epoch", "certificates", "digest", "signer", "lineage")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SIGNER_FIELD_NUMBER: _ClassVar[int]
    LINEAGE_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    certificates: str
    digest: str
    signer: str
    lineage: str
    def __init__(self, epoch: _Optional[int] = ..., certificates: _Optional[str] = ..., digest: _Optional[str] = ..., signer: _Optional[str] = ..., lineage: _Optional[str] = ...) -> None: ...

class IssueRequest(_message.Message):
    __slots__ = ("authority", "csr", "epoch")
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    CSR_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    authority: str
    csr: str
    epoch: int
    def __init__(self, authority: _Optional[str] = ..., csr: _Optional[str] = ..., epoch: _Optional[int] = ...) -> None: ...

class IssueResponse(_message.Message):
    __slots__ = ("chain", "bundle", "renew_after_seconds")
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    RENEW_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    chain: str
    bundle: Bundle
    renew_after_seconds: float
    def __init__(self, chain: _Optional[str] = ..., bundle: _Optional[_Union[Bundle, _Mapping]] = ..., renew_after_seconds: _Optional[float] = ...) -> None: ...

class WatchBundleRequest(_message.Message):
    __slots__ = ("authority",)
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    authority: str
    def __init__(self, authority: _Optional[str] = ...) -> None: ...

class WatchBundleResponse(_message.Message):
    __slots__ = ("bundle",)
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    bundle: Bundle
    def __init__(self, bundle: _Optional[_Union[Bundle, _Mapping]] = ...) -> None: ...

class AcknowledgeRequest(_message.Message):
    __slots__ = ("authority", "instance", "epoch", "digest", "signer", "leave")
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SIGNER_FIELD_NUMBER: _ClassVar[int]
    LEAVE_FIELD_NUMBER: _ClassVar[int]
    authority: str
    instance: str
    epoch: int
    digest: str
    signer: str
    leave: bool
    def __init__(self, authority: _Optional[str] = ..., instance: _Optional[str] = ..., epoch: _Optional[int] = ..., digest: _Optional[str] = ..., signer: _Optional[str] = ..., leave: _Optional[bool] = ...) -> None: ...

class AcknowledgeResponse(_message.Message):
    __slots__ = ("bundle", "repeat_after_seconds")
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    REPEAT_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    bundle: Bundle
    repeat_after_seconds: float
    def __init__(self, bundle: _Optional[_Union[Bundle, _Mapping]] = ..., repeat_after_seconds: _Optional[float] = ...) -> None: ...

class RotateRequest(_message.Message):
    __slots__ = ("authority",)
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    authority: str
    def __init__(self, authority: _Optional[str] = ...) -> None: ...

class RotateResponse(_message.Message):
    __slots__ = ("token",)
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    token: str
    def __init__(self, token: _Optional[str] = ...) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ("object",)
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    object: str
    def __init__(self, object: _Optional[str] = ...) -> None: ...

class ValidateResponse(_message.Message):
    __slots__ = ("warnings",)
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, warnings: _Optional[_Iterable[str]] = ...) -> None: ...
