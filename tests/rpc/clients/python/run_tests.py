"""Runs the tests in this folder, and writes each one's problem, or null, to a JSON file for python_test.ts."""

import faulthandler
import gc
import json
import sys
import unittest
from pathlib import Path


class Report(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def addSuccess(self, test):
        self.passed.append((test, None))


# Ends a test that hangs, and shows where.
faulthandler.dump_traceback_later(300, exit=True)

report = Report()
unittest.defaultTestLoader.discover(str(Path(__file__).parent)).run(report)
outcomes = report.passed + report.errors + report.failures
Path(sys.argv[1]).write_text(json.dumps({test.id().split(".")[-1]: problem for test, problem in outcomes}))

# Collecting the frameworks' objects at exit takes a second.
gc.freeze()
