"""Write a Kubernetes operator as one function from "what is" to "what should be".

Pass a function from `Request` to `Desired` to `serve`, and test it with `trimtab.testing`.
"""

from trimtab._calls import InvalidSpec
from trimtab._credentials import Credentials
from trimtab._identity import Identity
from trimtab._needs import Need
from trimtab._objects import Object
from trimtab._replies import Child, Condition, Desired, Done, Event, NotYet, Patch
from trimtab._request import Request
from trimtab._server import Server, serve
from trimtab._tls import TlsError

__all__ = [
    "Child",
    "Condition",
    "Credentials",
    "Desired",
    "Done",
    "Event",
    "Identity",
    "InvalidSpec",
    "Need",
    "NotYet",
    "Object",
    "Patch",
    "Request",
    "Server",
    "TlsError",
    "serve",
]
