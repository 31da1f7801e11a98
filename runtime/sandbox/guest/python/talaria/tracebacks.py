"""Tracebacks with the script's own lines, and no frame of ours."""

import os
import traceback

SCRIPT_NAME = "<script>"
OUR_FOLDER = os.path.dirname(__file__)


def format_error(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)

    # Whatever stands before the script's first frame is how we came to run it.
    while report.stack and report.stack[0].filename != SCRIPT_NAME:
        del report.stack[0]

    _hide_our_frames(report)
    return "".join(report.format()).rstrip()


def _hide_our_frames(first: traceback.TracebackException) -> None:
    reports = [first]
    while reports:
        report = reports.pop()
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(OUR_FOLDER)]
        reports += filter(None, [report.__cause__, report.__context__, *(report.exceptions or [])])
