"""Prints which images the cluster's Deployments run, whenever that changes. It needs list and watch."""

import collections
import json
import sys

import trimtab


def main() -> None:
    """Follows the gateway's shared watch, and is sent only the fields that it names."""
    print("listening on the gateway", file=sys.stderr)
    before = None
    for update in trimtab.watch("apps/v1", "Deployment", fields=["/spec/template/spec/containers"]):
        images = collections.Counter(
            container["image"]
            for deployment in update.objects.values()
            for container in deployment["spec"]["template"]["spec"]["containers"]
        )
        report = {"images": images, "stale": update.stale}
        if report != before:
            print(json.dumps(report, sort_keys=True), flush=True)
        before = report


if __name__ == "__main__":
    main()
