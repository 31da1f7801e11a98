"""What the server reports, as plain values."""

import base64
import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

Json = dict[str, Any]
Decision = Literal["once", "session", "always", "deny"]
Status = Literal[
    "queued", "running", "awaiting_approval", "awaiting_tool_results", "success", "error", "timeout", "interrupted"
]

T = TypeVar("T")


@dataclass(frozen=True)
class Display:
    """A picture or a table that a script showed."""

    mime_type: str
    data: bytes = field(repr=False)
    name: str

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.mime_type};base64,{self.base64}"

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.data)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        is_text = self.mime_type.startswith("text/") or self.mime_type == "image/svg+xml"
        return {self.mime_type: self.data.decode(errors="replace") if is_text else self.base64}


@dataclass(frozen=True)
class FileChange:
    path: str
    change: Literal["created", "modified", "deleted"]


@dataclass(frozen=True)
class Run:
    """A run's result. A script that fails is a result too: see `ok` and `raise_for_status`."""

    run_id: str
    status: Status
    result: Any
    result_repr: str | None
    output: str
    stderr: str
    error: str | None
    error_code: str | None
    displays: list[Display]
    files_changed: list[FileChange]
    engine: str | None
    truncated: bool
    tool_calls_made: int
    duration_seconds: float
    workspace: str | None = None

    @property
    def ok(self) -> bool:
        return self.status == "success"

    def raise_for_status(self) -> "Run":
        """Raises `RunFailed` unless the run succeeded."""
        from ._errors import RunFailed

        if not self.ok:
            raise RunFailed(self)
        return self


@dataclass(frozen=True)
class ModelResult:
    """`content` is JSON for the model. `images` has the pictures that it lists. `run` is None if none was started."""

    content: str
    failed: bool
    images: list[Display] = field(default_factory=list)
    run: Run | None = None


@dataclass(frozen=True)
class RunSummary:
    run_id: str
    status: Status
    language: str
    title: str
    created_at: datetime
    duration_seconds: float
    tool_calls_made: int
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    """A piece of what a script printed."""

    stream: Literal["stdout", "stderr"]
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Approval:
    """A call that needs approval. If it is `catastrophic`, let only a person approve it."""

    id: str
    run_id: str
    tool: str
    arguments: Any
    reason: str
    catastrophic: bool


@dataclass(frozen=True)
class Question:
    """A question from the `clarify` tool. The answer need not be one of the `choices`."""

    id: str
    run_id: str
    question: str
    choices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ToolCall:
    """A script's call to one of your tools. Its `id` stays the same across restarts of the server and the client."""

    id: str
    run_id: str
    name: str
    input: Any


@dataclass(frozen=True)
class FileInfo:
    path: str
    size: int
    modified_at: datetime


def read_record(kind: type[T], data: Mapping[str, Any], /, **converted: Any) -> T:
    """Ignores the fields that a newer server adds."""
    names = (each.name for each in dataclasses.fields(kind))  # type: ignore[arg-type]
    return kind(**{**{name: data[name] for name in names if name in data}, **converted})


def read_time(text: str) -> datetime:
    # Python 3.10 does not read the Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def read_display(data: Json) -> Display:
    return read_record(Display, data, data=base64.b64decode(data["data"]))


def read_run(data: Json) -> Run:
    return read_record(
        Run,
        data,
        result=data.get("result"),
        displays=[read_display(each) for each in data["displays"]],
        files_changed=[read_record(FileChange, each) for each in data["files_changed"]],
    )


def read_prompt(data: Json) -> Approval | Question:
    return read_record(Question, data) if "question" in data else read_record(Approval, data)
