"""One call of a user's function, from message to message. The server and `testing` share it."""

from collections.abc import Callable
from typing import TypeVar

from trimtab._encoding import encode_cleanup, encode_desired
from trimtab._replies import Desired, Done, NotYet
from trimtab._request import Request
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

Reconciler = Callable[[Request], Desired]
Finalizer = Callable[[Request], Done | NotYet]

_Reply = TypeVar("_Reply", pb.ReconcileResponse, pb.FinalizeResponse)


class InvalidSpec(Exception):
    """Raise this when a retry cannot help. The parent shows the message and waits for a change."""


def call_reconcile(function: Reconciler, message: pb.ReconcileRequest) -> pb.ReconcileResponse:
    """Raises whatever `function` does."""
    request = Request(message)
    return _call(request, lambda: encode_desired(function(request), request.namespace), pb.ReconcileResponse)


def call_finalize(function: Finalizer, message: pb.FinalizeRequest) -> pb.FinalizeResponse:
    """Raises whatever `function` does."""
    request = Request(message)
    return _call(request, lambda: encode_cleanup(function(request)), pb.FinalizeResponse)


def _call(request: Request, run: Callable[[], _Reply], reply_type: type[_Reply]) -> _Reply:
    # The ledger decides, not the exception: a bare `except` may have swallowed or replaced it,
    # and what the function did next rests on an object that it never saw.
    ledger = request._ledger
    try:
        reply = run()
    except BaseException:
        if not ledger.unanswered():
            raise
    if ledger.unanswered():
        reply = reply_type()
    reply.needs.extend(ledger.needs())
    return reply
