"""Runs the tests in this folder, and writes their outcomes to a JSON file for python_test.ts."""

import json
import sys
import unittest
from pathlib import Path


class Report(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.started = []

    def startTest(self, test):
        super().startTest(test)
        self.started.append(test.id())

    def rows(self):
        problems = {test.id(): text for test, text in self.errors + self.failures}
        skipped = {test.id() for test, _ in self.skipped}
        return [
            {"name": id.split(".", 2)[-1].removeprefix("test_").replace("_", " "), "problem": problems.get(id)}
            | {"skipped": id in skipped}
            for id in dict.fromkeys([*self.started, *problems])
        ]


report = Report()
unittest.defaultTestLoader.discover(str(Path(__file__).parent)).run(report)
Path(sys.argv[1]).write_text(json.dumps(report.rows()))
