"""Run unittest files and write JUnit XML: `python unittest_junit.py REPORT FILE...`.

It runs in the project's Python, so it needs only the standard library.
"""

from __future__ import annotations

import importlib
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree


class Report(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.suite = ElementTree.Element("testsuite", name="unittest")

    def add(self, name: str, owner: str, tag: str = "", text: str = "") -> None:
        case = ElementTree.SubElement(self.suite, "testcase", classname=owner, name=name)
        if tag:
            ElementTree.SubElement(case, tag).text = text

    def add_test(self, test: Any, tag: str = "", text: str = "") -> None:
        whole = getattr(test, "test_case", test)  # A subtest counts as its test.
        if isinstance(whole, unittest.TestCase):
            owner, _, name = whole.id().rpartition(".")
            self.add(name, owner, tag, text)
        else:
            self.add(whole.id(), "", tag, text)

    def addSuccess(self, test: Any) -> None:
        self.add_test(test)

    def add_the_rest(self) -> None:
        for tag, results in (("failure", self.failures + self.errors), ("skipped", self.skipped)):
            for test, text in results:
                self.add_test(test, tag, text)
        for test, text in self.expectedFailures:
            self.add_test(test, "skipped", text)
        for test in self.unexpectedSuccesses:
            self.add_test(test, "failure", "It was expected to fail.")


def main(destination: str, *files: str) -> int:
    sys.path[0] = str(Path.cwd())
    report = Report()
    for file in files:
        try:
            module = importlib.import_module(".".join(Path(file).with_suffix("").parts))
        except Exception:
            report.add(file, "", "error", traceback.format_exc(limit=-2))
        else:
            unittest.defaultTestLoader.loadTestsFromModule(module).run(report)
    report.add_the_rest()
    ElementTree.ElementTree(report.suite).write(destination, encoding="utf-8")
    return int(any(child.tag != "skipped" for case in report.suite for child in case))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
