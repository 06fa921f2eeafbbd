"""Calls a server as the orchestrator and the admission service do."""

import json

import grpc

from samples import PARENT
from trimtab.admission.v1 import handler_pb2
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

TIMEOUT = 60

_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    # A shared connection would skip the handshake that a test is about.
    ("grpc.use_local_subchannel_pool", 1),
]


def call(address, method="Reconcile", *, credentials=None, parent=PARENT, **fields):
    """Makes one call on a new connection."""
    if method == "Review":
        messages, service = handler_pb2, "admission.v1.Handler"
    else:
        messages, service = pb, "orchestrator.v1.Reconciler"
        fields["parent"] = json.dumps(parent)
    request = getattr(messages, f"{method}Request")(**fields)
    if credentials:
        channel = grpc.secure_channel(address, credentials, _OPTIONS)
    else:
        channel = grpc.insecure_channel(address, _OPTIONS)
    with channel:
        send = channel.unary_unary(f"/trimtab.{service}/{method}")
        reply = send(request.SerializeToString(), timeout=TIMEOUT)
    return getattr(messages, f"{method}Response").FromString(reply)


def failure(*args, **kwargs):
    """Returns the name of the status code, and the message, of a call that must fail."""
    try:
        call(*args, **kwargs)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call succeeded")
