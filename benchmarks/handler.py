"""The admission benchmark's handler, on the Python SDK."""

import trimtab


def review(request: trimtab.Review) -> trimtab.Allow | trimtab.Deny:
    """Adds a label for the hook `mutate`, and requires one for any other."""
    deployment = request.object or {}
    labels = deployment["metadata"].setdefault("labels", {})
    if request.hook == "mutate":
        labels["trimtab.io/checked"] = "true"
        return trimtab.Allow(deployment)
    return trimtab.Allow() if "team" in labels else trimtab.Deny("a Deployment needs the label team")


if __name__ == "__main__":
    trimtab.serve(review=review)
