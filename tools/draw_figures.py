"""Redraws docs/performance.svg, and the tables in docs/performance.md, from benchmark results.

Usage: ./dev bench --json FILE && python tools/draw_figures.py FILE...
"""

import html
import json
import math
import pathlib
import re
import sys
from typing import Any

Row = dict[str, Any]

DOCS = pathlib.Path(__file__).resolve().parent.parent / "docs"
SECTION = r"(?s)<!-- (\w+) -->(.*?)<!-- end -->"
# Each bar is Trimtab's cost as a multiple of a peer's: its title, benchmark, figure, and both sides.
BARS = [
    ("Cache memory, pods", "cache, 50000 pods", "memory, bytes/object", "gateway", "peer"),
    (
        "Cache memory, custom resources",
        "cache, 50000 custom resources",
        "memory, bytes/object",
        "gateway",
        "peer",
    ),
    ("CPU to sync, pods", "cache, 50000 pods", "own CPU to sync, us/object", "gateway", "peer"),
    (
        "CPU to sync, custom resources",
        "cache, 50000 custom resources",
        "own CPU to sync, us/object",
        "gateway",
        "peer",
    ),
    ("Memory of 20 operators", "operators, 20 on 10000 pods", "resident MiB", "trimtab", "peer"),
    ("p99 delay, 100 watchers", "fanout, 100 subscribers", "p99 delay, ms", "trimtab", "direct"),
    ("Time per new parent, usual peer", "reconcile, 2000 parents", "create, parents/s", "usual", "trimtab"),
    (
        "Time per new parent, comparing peer",
        "reconcile, 2000 parents",
        "create, parents/s",
        "compare",
        "trimtab",
    ),
    (
        "CPU per new parent, usual peer",
        "reconcile, 2000 parents",
        "create, own CPU ms/parent",
        "trimtab",
        "usual",
    ),
    (
        "CPU per new parent, comparing peer",
        "reconcile, 2000 parents",
        "create, own CPU ms/parent",
        "trimtab",
        "compare",
    ),
    ("CPU per signed request", "certificates, the Issue call", "calls per core-second", "peer", "trimtab"),
    ("CPU per 2 KB review", "admission, validate 2 KB", "requests per core-second", "peer", "trimtab"),
    ("CPU per 200 KB review", "admission, validate 200 KB", "requests per core-second", "peer", "trimtab"),
]


def number(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(rows: list[list[str]]) -> str:
    """Markdown; the first row is the header."""
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def section(figures: list[Row], targets: list[Row]) -> str:
    """The figures and the targets of one benchmark, with a column for each input and side."""
    medians = {(row["work"], row["side"], row["figure"]): row["median"] for row in figures}
    sides = list(dict.fromkeys(row["side"] for row in figures))
    rows = [["Input", "Figure", *sides]]
    for work, figure in dict.fromkeys((row["work"], row["figure"]) for row in figures):
        rows.append(
            [work.split(", ")[1], figure, *(number(medians.get((work, side, figure))) for side in sides)]
        )

    works = list(dict.fromkeys(row["work"] for row in targets))
    verdicts = [["Target", "Bound", *(work.split(", ")[1] for work in works)]]
    bounds = [
        f"≥ {number(row['atLeast'])}" if "atLeast" in row else f"≤ {number(row['atMost'])}" for row in targets
    ]
    cells = {
        (row["what"], bound, row["work"]): number(row["value"]) + ("" if row["met"] else " **missed**")
        for row, bound in zip(targets, bounds, strict=True)
    }
    for what, bound in dict.fromkeys(key[:2] for key in cells):
        verdicts.append([what, bound, *(cells.get((what, bound, work), "") for work in works)])
    return table(verdicts) + "\n\n" + table(rows)


def medians_on(page: str) -> dict[tuple[str, str, str], float]:
    """By benchmark and input, side and figure. The page holds those of earlier runs too."""
    medians = {}
    for name, body in re.findall(SECTION, page):
        header, _, *rows = body[body.index("| Input |") :].strip().splitlines()
        for row in rows:
            work, figure, *values = (cell.strip() for cell in row.split("|")[1:-1])
            for side, value in zip(header.strip("| ").split(" | ")[2:], values, strict=True):
                if value:
                    medians[f"{name}, {work}", side, figure] = float(value.replace(",", ""))
    return medians


def chart(medians: dict[tuple[str, str, str], float]) -> str:
    """Bars on a logarithmic axis, left of the line where Trimtab is cheaper."""
    axis, per_doubling, top, step = 600, 65, 56, 26
    bars = [bar for bar in BARS if (bar[1], bar[3], bar[2]) in medians]
    height = top + step * len(bars) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}"',
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" font-weight="bold">Cost as a multiple of the peer\'s (logarithmic)</text>',
        f'<text x="{axis}" y="46" text-anchor="middle">1</text>',
    ]
    for index, (title, work, figure, ours, theirs) in enumerate(bars):
        ratio = medians[work, ours, figure] / medians[work, theirs, figure]
        end, y = axis + per_doubling * math.log2(ratio), top + step * index
        colour, offset, anchor = ("#2a7f62", -6, "end") if ratio < 1 else ("#c1502e", 6, "start")
        parts += [
            f'<text x="10" y="{y + 14}">{html.escape(title)}</text>',
            f'<path d="M{axis} {y + 9}H{end:.0f}" stroke="{colour}" stroke-width="18"/>',
            f'<text x="{end + offset:.0f}" y="{y + 14}" text-anchor="{anchor}">{ratio:.2f}</text>',
        ]
    parts += [f'<path d="M{axis} {top - 6}V{height - 10}" stroke="black"/>', "</svg>"]
    return "\n".join(parts) + "\n"


def main(paths: list[str]) -> None:
    """Replaces what stands between <!-- NAME --> and <!-- end --> for each benchmark."""
    results = [json.loads(pathlib.Path(path).read_text()) for path in paths]
    figures = [row for result in results for row in result["figures"]]
    targets = [row for result in results for row in result["targets"]]

    def redraw(match: re.Match[str]) -> str:
        own = [[row for row in rows if row["work"].startswith(match[1] + ",")] for rows in (figures, targets)]
        if not own[0]:
            return match[0]
        return f"<!-- {match[1]} -->\n{section(own[0], own[1])}\n<!-- end -->"

    page = DOCS / "performance.md"
    page.write_text(re.sub(SECTION, redraw, page.read_text()))
    (DOCS / "performance.svg").write_text(chart(medians_on(page.read_text())))


if __name__ == "__main__":
    main(sys.argv[1:])
