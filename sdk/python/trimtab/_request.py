"""What a reconciler is given."""

import builtins
import json
from functools import cached_property

from trimtab._needs import Ledger, Need
from trimtab._objects import Object, find, namespace_of
from trimtab.orchestrator.v1 import reconciler_pb2 as pb


class Request:
    """What is. The dicts belong to this call: changing them changes nothing in the cluster.

    `get`, `list` and `fetch` end the function when the request lacks the answer. The
    orchestrator then calls it again with the answer, so ask before causing any effect.

    Attributes:
        parent: The object to reconcile.
        name: The parent's name.
        namespace: The parent's namespace; "" if it is cluster-scoped.
        controller: The Controller's name.
        dry_run: The reply will only be shown to someone: cause no effect outside.
        input: In a Composition's pipeline, the step's input; otherwise empty.
    """

    def __init__(self, message: pb.ReconcileRequest | pb.FinalizeRequest | pb.DelegateRequest) -> None:
        self.parent: Object = json.loads(message.parent)
        self.name: str = self.parent["metadata"]["name"]
        self.namespace: str = namespace_of(self.parent)
        self.controller: str = message.controller
        # The earlier and the later calls of a pass have fewer fields.
        self.dry_run: bool = getattr(message, "dry_run", False)
        self.input: Object = json.loads(getattr(message, "input", "") or "{}")
        self._children = getattr(message, "children", ())
        self._desired = getattr(message, "desired", ())
        self._ledger = Ledger(message.related, self.namespace)

    @property
    def spec(self) -> Object:
        """The parent's spec; empty if it has none."""
        return self.parent.get("spec") or {}

    @property
    def status(self) -> Object:
        """The parent's status; empty if it has none."""
        return self.parent.get("status") or {}

    @cached_property
    def children(self) -> builtins.list[Object]:
        """The children that exist, including every write of the previous pass."""
        return [json.loads(text) for text in self._children]

    @cached_property
    def desired(self) -> builtins.list[Object]:
        """In a Composition's pipeline, what earlier steps have asked for. Return one to replace it."""
        return [json.loads(text) for text in self._desired]

    def child(self, kind: str, name: str, *, namespace: str = "", api_version: str = "") -> Object | None:
        """Returns an existing child, by default from the parent's namespace, or None."""
        return find(self.children, kind, name, namespace or self.namespace, api_version)

    def get(self, api_version: str, kind: str, name: str, *, namespace: str = "") -> Object | None:
        """Returns a related object, or None if it does not exist."""
        if not name:
            # On the wire, no name means any name.
            raise ValueError(f"the name of the {kind} to get is empty")
        (objects,) = self.fetch(Need(api_version, kind, name, namespace=namespace))
        return find(objects, kind, name, namespace)

    def list(
        self, api_version: str, kind: str, *, label_selector: str = "", namespace: str = ""
    ) -> builtins.list[Object]:
        """Returns the related objects that match a selector written as for `kubectl --selector`."""
        (objects,) = self.fetch(Need(api_version, kind, namespace=namespace, label_selector=label_selector))
        return objects

    def fetch(self, *needs: Need) -> builtins.list[builtins.list[Object]]:
        """Returns the matches of each need, at the cost of one repeated call for all of them."""
        return self._ledger.look_up(needs)
