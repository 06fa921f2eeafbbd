"""Counts the test cases of Bazel runs, whose own summary counts only targets.

Exits with 1 if any failed or none passed.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

Event = dict[str, Any]

_GOOD_STATUSES = ("PASSED", "FLAKY")


def _read_events(path: Path) -> Iterator[Event]:
    """Stops at a missing file or a torn line; the run then lacks its `finished` event."""
    try:
        with path.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)
    except (OSError, ValueError) as error:
        print(f"cannot read {path}: {error}", file=sys.stderr)


def _outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    # GoogleTest marks a disabled test with an attribute alone.
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def _count_cases(result: Event) -> Counter[str]:
    """Counts one execution of a test. Without a report there is no evidence, which is a failure."""
    uris = {output["name"]: output.get("uri", "") for output in result.get("testActionOutput", [])}
    try:
        report = ElementTree.parse(unquote(urlparse(uris["test.xml"]).path))
    except (KeyError, OSError, ElementTree.ParseError) as error:
        print(f"cannot read a test report: {error}", file=sys.stderr)
        return Counter(failed=1)
    counts = Counter(map(_outcome, report.iter("testcase")))
    # A leak check, for one, fails a test after it has written a clean report.
    if result.get("status") not in _GOOD_STATUSES:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def _reports_failure(event: Event) -> bool:
    if "aborted" in event:
        return bool(event["aborted"].get("reason") != "SKIPPED")
    if "completed" in event:
        return not event["completed"].get("success")
    return "testSummary" in event and event["testSummary"].get("overallStatus") not in _GOOD_STATUSES


def _count_run(path: Path) -> dict[str, Counter[str]]:
    """Returns the counts of each target in one build event file."""
    results: dict[tuple[str, int, int], Event] = {}
    broken: set[str] = set()
    succeeded = False
    for event in _read_events(path):
        (subject,) = event["id"].values()
        if "testResult" in event:
            # A later attempt replaces an earlier one.
            results[subject["label"], subject.get("run", 1), subject.get("shard", 1)] = event["testResult"]
        elif "finished" in event:
            succeeded = not event["finished"].get("exitCode", {}).get("code")
        elif "label" in subject and _reports_failure(event):
            broken.add(subject["label"])

    targets: dict[str, Counter[str]] = defaultdict(Counter)
    for (label, _, _), result in results.items():
        targets[label] += _count_cases(result)
    for label in broken:
        targets[label]["failed"] = max(targets[label]["failed"], 1)
    if not succeeded and not any(counts["failed"] for counts in targets.values()):
        targets["Bazel itself"]["failed"] = 1
    return targets


def main() -> int:
    """Prints the targets that failed, then the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", nargs="+", type=Path, help="a file from --build_event_json_file")
    total: Counter[str] = Counter()
    for path in parser.parse_args().events:
        for label, counts in sorted(_count_run(path).items()):
            total += counts
            if counts["failed"]:
                print(f"FAILED {label} ({path.name})")
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
