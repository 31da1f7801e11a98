from typing import Literal

from ._records import Approval, Question, Run

ErrorCode = Literal[
    "unknown_tool",
    "not_enabled",
    "unavailable",
    "invalid_arguments",
    "not_found",
    "denied",
    "limit_exceeded",
    "timeout",
    "outcome_unknown",
    "failed",
]


class ToolError(Exception):
    """Raise it in a tool to choose the message and the code of the script's `ToolError`."""

    def __init__(self, message: str, *, code: ErrorCode = "failed") -> None:
        super().__init__(message)
        self.code = code


class TalariaError(Exception):
    """The base of the client's errors. `run_id` is set if the error concerns a run that the server has accepted."""

    run_id: str | None = None


class ApiError(TalariaError):
    """The server refused a request. `status` is the HTTP status."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return f"{self.message} (HTTP {self.status}, {self.code})"


class ServerUnavailable(TalariaError, ConnectionError):
    """The server could not be started or reached."""


class RunFailed(TalariaError):
    """Raised by `Run.raise_for_status`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run, self.run_id = run, run.run_id

    def __str__(self) -> str:
        return self.run.error or f"The run is {self.run.status}."


class ApprovalRequired(TalariaError):
    """A run waits for an approval or an answer, and there is no callback to give it. The run goes on waiting."""

    def __init__(self, request: Approval | Question) -> None:
        super().__init__(request)
        self.request, self.run_id = request, request.run_id

    def __str__(self) -> str:
        if isinstance(self.request, Question):
            need, callback = f"asks {self.request.question!r}", "on_question"
        else:
            need, callback = f"needs approval to call {self.request.tool} ({self.request.reason})", "on_approval"

        return (
            f"The run {need}, and no {callback} callback was given. It is still waiting: "
            f"continue it with attach({self.run_id!r}, {callback}=...), or end it with cancel({self.run_id!r})."
        )
