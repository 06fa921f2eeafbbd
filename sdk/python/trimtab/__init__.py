"""Write a Kubernetes operator as one function from "what is" to "what should be".

Pass a function from `Request` to `Desired` to `serve`, and test it with `trimtab.testing`.
An admission hook is a function from `Review` to `Allow` or `Deny`, served and tested the same way.
"""

from trimtab._calls import InvalidSpec
from trimtab._credentials import Credentials
from trimtab._identity import Identity
from trimtab._needs import Need
from trimtab._objects import Object, manifest
from trimtab._replies import Account, Child, Condition, Desired, Done, Event, NotYet, Patch
from trimtab._request import Request
from trimtab._review import Review, User
from trimtab._server import Server, serve
from trimtab._tls import TlsError
from trimtab._verdicts import Allow, Deny
from trimtab._watch import Update, watch

__all__ = [
    "Account",
    "Allow",
    "Child",
    "Condition",
    "Credentials",
    "Deny",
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
    "Review",
    "Server",
    "TlsError",
    "Update",
    "User",
    "manifest",
    "serve",
    "watch",
]
