"""The gRPC services: who may call, and which status a failure becomes."""

import logging
from collections.abc import Callable
from typing import NoReturn, TypeVar

import grpc

from trimtab._calls import (
    Delegator,
    Finalizer,
    InvalidSpec,
    Reconciler,
    Reviewer,
    call_delegate,
    call_finalize,
    call_reconcile,
    call_review,
)
from trimtab._tls import peer_uris
from trimtab.admission.v1 import handler_pb2
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

_Function = TypeVar("_Function")
_Request = TypeVar("_Request")
_Reply = TypeVar(
    "_Reply", pb.ReconcileResponse, pb.FinalizeResponse, pb.DelegateResponse, handler_pb2.ReviewResponse
)

_log = logging.getLogger("trimtab")

# A status message travels in a trailer, and a client drops trailers that are too large.
_MAX_STATUS_BYTES = 1024

# By function: why a call for it arrives.
_WANTED_BECAUSE = {
    "reconcile": "a Controller names this address",
    "finalize": "the Controller sets spec.finalize",
    "delegate": "the Controller sets spec.delegates",
    "review": "an AdmissionHook names this address",
}


def reconciler_service(
    reconcile: Reconciler | None, finalize: Finalizer | None, delegate: Delegator | None, caller: str | None
) -> grpc.GenericRpcHandler:
    """Answers `caller` alone or, if that is None, whoever can connect."""
    methods = {
        "Reconcile": _method("reconcile", reconcile, call_reconcile, pb.ReconcileRequest.FromString, caller),
        "Finalize": _method("finalize", finalize, call_finalize, pb.FinalizeRequest.FromString, caller),
        "Delegate": _method("delegate", delegate, call_delegate, pb.DelegateRequest.FromString, caller),
    }
    return grpc.method_handlers_generic_handler("trimtab.orchestrator.v1.Reconciler", methods)


def admission_service(review: Reviewer | None, caller: str | None) -> grpc.GenericRpcHandler:
    """Like `reconciler_service`, for the Handler that an AdmissionHook names."""
    methods = {"Review": _method("review", review, call_review, handler_pb2.ReviewRequest.FromString, caller)}
    return grpc.method_handlers_generic_handler("trimtab.admission.v1.Handler", methods)


def _method(
    name: str,
    function: _Function | None,
    call: Callable[[_Function, _Request], _Reply],
    parse: Callable[[bytes], _Request],
    caller: str | None,
) -> grpc.RpcMethodHandler:
    def handle(message: _Request, context: grpc.ServicerContext) -> _Reply:
        if caller is not None:
            _authorize(context, name, caller)
        if function is None:
            _abort(
                context,
                grpc.StatusCode.UNIMPLEMENTED,
                f"{_WANTED_BECAUSE[name]}, but trimtab.serve was given no {name} function",
            )
        return _answer(context, name, lambda: call(function, message))

    return grpc.unary_unary_rpc_method_handler(handle, parse, lambda reply: reply.SerializeToString())


def _authorize(context: grpc.ServicerContext, name: str, caller: str) -> None:
    uris = peer_uris(context)
    if caller not in uris:
        _abort(
            context,
            grpc.StatusCode.PERMISSION_DENIED,
            f"{name} answers only {caller} (TRIMTAB_CALLER), "
            f"but the client certificate holds {', '.join(uris) or 'no URI'}",
        )


def _answer(context: grpc.ServicerContext, name: str, call: Callable[[], _Reply]) -> _Reply:
    try:
        return call()
    except InvalidSpec as error:
        _abort(context, grpc.StatusCode.INVALID_ARGUMENT, str(error))
    # Not just Exception: after SystemExit, gRPC would leave the caller waiting.
    except BaseException as error:  # noqa: BLE001
        _log.exception("%s failed", name)
        _abort(context, grpc.StatusCode.UNKNOWN, f"{type(error).__name__}: {error}")


def _abort(context: grpc.ServicerContext, code: grpc.StatusCode, message: str) -> NoReturn:
    text = message.encode(errors="replace")
    if len(text) > _MAX_STATUS_BYTES:
        text = text[: _MAX_STATUS_BYTES - 3] + b"..."
    context.abort(code, text.decode(errors="ignore"))
    raise AssertionError("abort() returned")  # gRPC ships no types that say it cannot.
