"""An admission hook that lets no two Ingresses share a host."""

import trimtab


def review(request: trimtab.Review) -> trimtab.Allow | trimtab.Deny:
    """Denies each host that is new to this Ingress and that another one has."""
    owners: dict[str, str] = {}
    for other in request.related["same-host"]:
        metadata = other["metadata"]
        for host in hosts(other):
            if metadata["namespace"] == request.namespace:
                owners[host] = f"Ingress {metadata['name']}"
            else:
                # The user may have no right to know what other namespaces hold.
                owners.setdefault(host, "an Ingress in another namespace")

    had = set(hosts(request.old_object))
    causes, warnings = {}, []
    for index, host in enumerate(hosts(request.object)):
        field = f"spec.rules[{index}].host"
        if not host:
            warnings.append(f"{field}: not set, so the rule matches every host")
        elif host in owners and host in had:
            # A denial would block every edit of an Ingress that is older than this hook.
            warnings.append(f"{field}: {host} is also used by {owners[host]}")
        elif host in owners:
            causes[field] = f"{host} is already used by {owners[host]}"
    if causes:
        return trimtab.Deny("no two Ingresses may share a host", causes=causes, warnings=warnings)
    return trimtab.Allow(warnings=warnings)


def hosts(ingress: trimtab.Object | None) -> list[str]:
    """Returns the host of each rule, or "" for a rule that has none."""
    return [rule.get("host", "") for rule in (ingress or {}).get("spec", {}).get("rules", [])]


if __name__ == "__main__":
    trimtab.serve(review=review)
