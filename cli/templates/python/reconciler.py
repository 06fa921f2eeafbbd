"""Says what each Sample consists of. Trimtab creates, repairs and deletes to match."""

import trimtab


def reconcile(request: trimtab.Request) -> trimtab.Desired:
    """Returns the complete set of children: any other is deleted."""
    message = request.spec["message"]
    config = trimtab.manifest("v1", "ConfigMap", request.name, data={"message": message})
    return trimtab.Desired([config], status={"configMap": request.name})


if __name__ == "__main__":
    trimtab.serve(reconcile)
