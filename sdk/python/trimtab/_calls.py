"""One call of a user's function, from message to message. The server and `testing` share it."""

from collections.abc import Callable
from typing import TypeVar

from trimtab._encoding import encode_account, encode_cleanup, encode_desired
from trimtab._replies import Account, Desired, Done, NotYet
from trimtab._request import Request
from trimtab._review import Review
from trimtab._verdict_encoding import encode_verdict
from trimtab._verdicts import Allow, Deny
from trimtab.admission.v1 import handler_pb2
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

Reconciler = Callable[[Request], Desired]
Finalizer = Callable[[Request], Done | NotYet]
Delegator = Callable[[Request], Account | None]
Reviewer = Callable[[Review], Allow | Deny]

_Reply = TypeVar("_Reply", pb.ReconcileResponse, pb.FinalizeResponse, pb.DelegateResponse)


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


def call_delegate(function: Delegator, message: pb.DelegateRequest) -> pb.DelegateResponse:
    """Raises whatever `function` does."""
    request = Request(message)
    return _call(request, lambda: encode_account(function(request), request.namespace), pb.DelegateResponse)


def call_review(function: Reviewer, message: handler_pb2.ReviewRequest) -> handler_pb2.ReviewResponse:
    """Raises whatever `function` does, and ValueError if a change that it made would be lost."""
    review = Review(message)
    verdict = function(review)
    if isinstance(verdict, Allow) and verdict.object is None and review._object_changed():
        raise ValueError(
            "review changed review.object but did not return it: "
            "return trimtab.Allow(review.object), or change a copy"
        )
    return encode_verdict(verdict)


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
