"""The Reconciler gRPC service: who may call, and which status a failure becomes."""

import logging
from collections.abc import Callable
from typing import NoReturn, TypeVar

import grpc

from trimtab._calls import Finalizer, InvalidSpec, Reconciler, call_finalize, call_reconcile
from trimtab._tls import peer_uris
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

_Reply = TypeVar("_Reply")

_log = logging.getLogger("trimtab")

# A status message travels in a trailer, and a client drops trailers that are too large.
_MAX_STATUS_BYTES = 1024


class Service:
    """Answers `caller` alone or, if that is None, whoever can connect."""

    def __init__(self, reconcile: Reconciler, finalize: Finalizer | None, caller: str | None) -> None:
        self._reconciler = reconcile
        self._finalizer = finalize
        self._caller = caller

    def handler(self) -> grpc.GenericRpcHandler:
        """Returns what a gRPC server needs to route calls here."""
        methods = {
            "Reconcile": grpc.unary_unary_rpc_method_handler(
                self._reconcile, pb.ReconcileRequest.FromString, pb.ReconcileResponse.SerializeToString
            ),
            "Finalize": grpc.unary_unary_rpc_method_handler(
                self._finalize, pb.FinalizeRequest.FromString, pb.FinalizeResponse.SerializeToString
            ),
        }
        return grpc.method_handlers_generic_handler("trimtab.orchestrator.v1.Reconciler", methods)

    def _reconcile(self, message: pb.ReconcileRequest, context: grpc.ServicerContext) -> pb.ReconcileResponse:
        self._authorize(context)
        return _answer(context, "reconcile", lambda: call_reconcile(self._reconciler, message))

    def _finalize(self, message: pb.FinalizeRequest, context: grpc.ServicerContext) -> pb.FinalizeResponse:
        self._authorize(context)
        finalizer = self._finalizer
        if finalizer is None:
            _abort(
                context,
                grpc.StatusCode.UNIMPLEMENTED,
                "the Controller sets spec.finalize, but trimtab.serve was given no finalize function",
            )
        return _answer(context, "finalize", lambda: call_finalize(finalizer, message))

    def _authorize(self, context: grpc.ServicerContext) -> None:
        if self._caller is None:
            return
        uris = peer_uris(context)
        if self._caller not in uris:
            _abort(
                context,
                grpc.StatusCode.PERMISSION_DENIED,
                f"this reconciler answers only {self._caller} (TRIMTAB_CALLER), "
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
