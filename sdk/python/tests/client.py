"""Calls a reconciler as the orchestrator does."""

import json

import grpc

from samples import PARENT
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
    request = getattr(pb, f"{method}Request")(parent=json.dumps(parent), **fields)
    if credentials:
        channel = grpc.secure_channel(address, credentials, _OPTIONS)
    else:
        channel = grpc.insecure_channel(address, _OPTIONS)
    with channel:
        send = channel.unary_unary(f"/trimtab.orchestrator.v1.Reconciler/{method}")
        reply = send(request.SerializeToString(), timeout=TIMEOUT)
    return getattr(pb, f"{method}Response").FromString(reply)


def failure(*args, **kwargs):
    """Returns the name of the status code, and the message, of a call that must fail."""
    try:
        call(*args, **kwargs)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call succeeded")
