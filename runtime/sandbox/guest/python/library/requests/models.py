"""`requests.Response`, for the built-in subset of `requests`."""

from __future__ import annotations

import json
from collections import UserDict
from collections.abc import Iterator
from datetime import timedelta
from http.client import HTTPResponse
from http.cookies import SimpleCookie
from typing import Any, Self
from urllib.request import Request

from requests.exceptions import HTTPError, JSONDecodeError


class Headers(UserDict[str, Any]):
    """A dict with case-insensitive keys."""

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name.title()] = value

    def __getitem__(self, name: str) -> Any:
        return self.data[name.title()]

    def __delitem__(self, name: str) -> None:
        del self.data[name.title()]

    def __contains__(self, name: object) -> bool:
        return str(name).title() in self.data


class Closable:
    """Scripts close sessions and responses, though here neither holds anything open."""

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


class Response(Closable):
    def __init__(self, request: Request, answer: HTTPResponse, seconds: float) -> None:
        self.request = request
        self.url = request.full_url
        self.status_code = answer.status
        self.reason = answer.reason
        self.headers = Headers({name: ", ".join(answer.headers.get_all(name, [])) for name in answer.headers})
        self.encoding = answer.headers.get_content_charset()
        self.content = answer.read()
        self.elapsed = timedelta(seconds=seconds)
        self.history: list[Response] = []

        given = [SimpleCookie(line) for line in answer.headers.get_all("set-cookie", [])]
        self.cookies = {name: morsel.value for cookie in given for name, morsel in cookie.items()}

    @property
    def ok(self) -> bool:
        return self.status_code < 400

    @property
    def is_redirect(self) -> bool:
        return self.status_code in (301, 302, 303, 307, 308) and "location" in self.headers

    @property
    def text(self) -> str:
        try:
            return self.content.decode(self.encoding or "utf-8", "replace")
        except LookupError:
            return self.content.decode("utf-8", "replace")

    @property
    def links(self) -> dict[str, dict[str, str]]:
        links = {}
        for link in self.headers.get("link", "").split("<")[1:]:
            url, _, rest = link.partition(">")
            pairs = (field.partition("=") for field in rest.rstrip(", ").split(";"))
            fields = {name.strip(): value.strip(' "') for name, _, value in pairs if value}
            links[fields.get("rel", url)] = {"url": url, **fields}
        return links

    def json(self, **options: Any) -> Any:
        try:
            return json.loads(self.text.removeprefix("\ufeff"), **options)
        except json.JSONDecodeError as error:
            raise JSONDecodeError(str(error), response=self) from None

    def raise_for_status(self) -> None:
        if not self.ok:
            side = "Client" if self.status_code < 500 else "Server"
            raise HTTPError(f"{self.status_code} {side} Error: {self.reason} for url: {self.url}", response=self)

    def iter_content(self, chunk_size: int | None = 1, decode_unicode: bool = False) -> Iterator[bytes | str]:
        whole = self.text if decode_unicode else self.content
        size = chunk_size or len(whole) or 1
        return (whole[start : start + size] for start in range(0, len(whole), size))

    def iter_lines(self, chunk_size: int = 512, decode_unicode: bool = False) -> Iterator[bytes | str]:
        return iter((self.text if decode_unicode else self.content).splitlines())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Response [{self.status_code}]>"
