"""Tracebacks with the script's own lines, and no frame of ours."""

import os
import traceback

OUR_FOLDER = os.path.dirname(__file__)


def script_name(number: int) -> str:
    """Later scripts in a kept interpreter are numbered, so that a function's frame shows the source it came from."""
    return "<script>" if number == 1 else f"<script {number}>"


def format_error(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)

    # Whatever stands before the script's first frame is how we came to run it.
    while report.stack and not report.stack[0].filename.startswith("<script"):
        del report.stack[0]

    _hide_our_frames(report)
    return "".join(report.format()).rstrip()


def _hide_our_frames(first: traceback.TracebackException) -> None:
    reports = [first]
    while reports:
        report = reports.pop()
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(OUR_FOLDER)]
        reports += filter(None, [report.__cause__, report.__context__, *(getattr(report, "exceptions", None) or [])])
