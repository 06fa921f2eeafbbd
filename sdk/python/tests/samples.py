"""Objects for tests to reconcile."""


def make(kind, name, *, namespace=None, labels=None, api_version="v1", **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


PARENT = make("Shop", "corner", namespace="town", api_version="example.com/v1", spec={"size": 2})
