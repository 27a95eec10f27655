"""Results as JUnit XML."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dwh_checks.evaluation.result import CheckResult, Status
from dwh_checks.reports.text import explain
from dwh_checks.reports.values import printable

_TAGS = {Status.FAILED: "failure", Status.ERROR: "error"}


def junit_xml(results: Sequence[CheckResult]) -> bytes:
    """A warning is a test that passes, with its rows as output."""
    cases = []
    for result in results:
        case = Element("testcase", classname=printable(result.table), name=result.name, time=f"{result.duration:.3f}")
        case.set("file", printable(str(result.check.path)))
        if tag := _TAGS.get(result.status):
            SubElement(case, tag, message=printable(result.message)).text = explain(result)
        else:
            SubElement(case, "system-out").text = f"{result.status}: {explain(result)}"
        cases.append(case)
    return _document(cases)


def junit_error(message: str) -> bytes:
    """The report of a run that could not start, so that an older green one does not stand in for it."""
    case = Element("testcase", classname="dwh_checks", name="run", time="0")
    SubElement(case, "error", message="The checks could not be run.").text = printable(message, keep="\n")
    return _document([case])


def _document(cases: list[Element]) -> bytes:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="dwh_checks", tests=str(len(cases)), skipped="0")
    for tag in _TAGS.values():
        suite.set(f"{tag}s", str(sum(case.find(tag) is not None for case in cases)))
    suite.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
    suite.extend(cases)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document
