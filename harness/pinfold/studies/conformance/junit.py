# SPDX-License-Identifier: MIT
"""Test results as the JUnit XML that CI systems read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from pinfold.results import file_kinds, outputs
from pinfold.studies.conformance.results import Outcome, Result
from pinfold.support.console import printable

_ELEMENTS = {
    Outcome.FAILED: "failure",
    Outcome.ERROR: "error",
    **dict.fromkeys((Outcome.SKIPPED, Outcome.EXPECTED), "skipped"),
}


def _totals(results: Sequence[Result]) -> dict[str, str]:
    counts = Counter(result.outcome for result in results)
    return {
        "tests": str(len(results)),
        "failures": str(counts[Outcome.FAILED]),
        "errors": str(counts[Outcome.ERROR]),
        "skipped": str(counts[Outcome.SKIPPED] + counts[Outcome.EXPECTED]),
    }


def write_junit(results: Sequence[Result], path: Path) -> None:
    """A suite for each point. XML cannot hold the control characters that a guest may print."""
    root = Element("testsuites", _totals(results), name="pinfold")
    for point in dict.fromkeys(result.point for result in results):
        own = [result for result in results if result.point == point]
        suite = SubElement(root, "testsuite", _totals(own), name=printable(point))
        for result in own:
            name = printable(f"{result.name}: {result.title}")
            case = SubElement(suite, "testcase", classname=printable(point), name=name)
            if kind := _ELEMENTS.get(result.outcome):
                element = SubElement(case, kind, message=printable(result.detail))
                element.text = "\n".join(map(printable, result.report))
    indent(root)
    with outputs.writing(path, file_kinds.JUNIT) as opened:
        ElementTree(root).write(opened, encoding="utf-8", xml_declaration=True)
