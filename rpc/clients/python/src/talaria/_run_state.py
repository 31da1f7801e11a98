"""What the server's description of a run says about how the run can go on."""

from collections.abc import Container

from ._records import Json

ENDED = ("success", "error", "timeout", "interrupted")
WAITING = ("awaiting_tool_results", "awaiting_approval")


def check_tools(detail: Json, names: Container[str], retry: bool) -> None:
    """Raises if a run that will go on has a tool that was not passed. Its calls would fail, which cannot be undone."""
    if detail["status"] not in ENDED or attach_resumes(detail, retry):
        for name in detail.get("caller_tools", []):
            if name not in names:
                raise TypeError(f"The run was started with the tool {name}. Pass it in tools.")


def attach_resumes(detail: Json, retry: bool) -> bool:
    return can_resume(detail) and (retry or detail["error_code"] != "outcome_unknown")


def can_resume(detail: Json) -> bool:
    return detail["status"] in ENDED and detail["resumable"] and not detail.get("cancelled")


def unfinished_calls(detail: Json) -> list[str]:
    """The tool of each call that an earlier client may have been given. Only a run that waits lists them itself."""
    if detail["status"] in WAITING:
        return [call["name"] for call in detail.get("tool_calls", [])]
    return [call["tool"] for call in detail["calls"] if call["status"] not in ("success", "error")]
