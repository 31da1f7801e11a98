"""A subset of `requests`, used when the real package is not installed."""

from __future__ import annotations

import base64
import json as jsonlib
import time
import urllib.request
from collections.abc import Callable, Mapping
from functools import partialmethod
from http.cookiejar import CookieJar
from typing import Any, NoReturn
from urllib.parse import quote, urlencode, urljoin, urlsplit

from requests import exceptions
from requests.exceptions import *  # noqa: F403
from requests.models import Closable, Headers, Response

INSTALL_HINT = "It needs the whole package: add 'requests' to sandbox.python.packages in Talaria's config.yaml."
MAX_REDIRECTS = 30
UNQUOTED = "!#$%&'()*+,/:;=?@[]~"


class Session(Closable):
    def __init__(self) -> None:
        self.headers = Headers()
        self.params: dict[str, Any] = {}
        self.auth: tuple[str, str] | None = None
        self.cookies = CookieJar()

        self._opener = urllib.request.OpenerDirector()
        self._opener.addheaders = []
        for handler in (urllib.request.HTTPHandler, urllib.request.HTTPSHandler, urllib.request.UnknownHandler):
            self._opener.add_handler(handler())
        self._opener.add_handler(urllib.request.HTTPCookieProcessor(self.cookies))

    def request(self, method: str, url: str, params: Any = None, data: Any = None, **options: Any) -> Response:
        known = {"json", "headers", "cookies", "auth", "timeout", "allow_redirects", "stream", "verify"}
        for name in options.keys() - known:
            raise TypeError(f"requests cannot take {name} here. {INSTALL_HINT}")
        if "://" not in url:
            raise exceptions.MissingSchema(f"Invalid URL {url!r}: No scheme supplied. Perhaps you meant https://{url}?")

        body, content_type = _encode(data, options.get("json"))
        headers = Headers({"content-type": content_type})
        for given in (self.headers, options.get("headers") or {}, _credentials(options, self.auth)):
            headers.update(given)

        url = _with_query(_with_query(url, self.params), params)
        first = self._send(method.upper(), url, headers, body, options.get("timeout"))
        return self._follow(first, headers, options.get("timeout")) if options.get("allow_redirects", True) else first

    get = partialmethod(request, "GET")
    options = partialmethod(request, "OPTIONS")
    delete = partialmethod(request, "DELETE")
    head = partialmethod(request, "HEAD", allow_redirects=False)

    def post(self, url: str, data: Any = None, json: Any = None, **options: Any) -> Response:
        return self.request("POST", url, data=data, json=json, **options)

    def put(self, url: str, data: Any = None, **options: Any) -> Response:
        return self.request("PUT", url, data=data, **options)

    def patch(self, url: str, data: Any = None, **options: Any) -> Response:
        return self.request("PATCH", url, data=data, **options)

    def _follow(self, response: Response, headers: Headers, timeout: Any) -> Response:
        while response.is_redirect:
            history = [*response.history, response]
            if len(history) > MAX_REDIRECTS:
                raise exceptions.TooManyRedirects(f"Exceeded {MAX_REDIRECTS} redirects.", response=response)

            method, body = response.request.get_method(), response.request.data
            url = urljoin(response.url, response.headers["location"].encode("latin-1").decode("utf-8", "replace"))
            if response.status_code < 307 and method != "HEAD":
                method, body, headers["content-type"] = "GET", None, None
            if not _may_share_credentials(response.url, url):
                headers.update(authorization=None, cookie=None)

            response = self._send(method, url, headers, body, timeout)
            response.history = history
        return response

    def _send(self, method: str, url: str, headers: Headers, body: Any, timeout: Any) -> Response:
        sent = {name: value for name, value in headers.items() if value is not None}
        request = urllib.request.Request(quote(url, safe=UNQUOTED), body, sent, method=method)
        began = time.monotonic()

        try:
            answer = self._opener.open(request, timeout=timeout[-1] if isinstance(timeout, tuple) else timeout)
        except OSError as error:
            kind = exceptions.ReadTimeout if isinstance(error, TimeoutError) else exceptions.ConnectionError
            raise kind(str(getattr(error, "reason", error)), request=request) from None
        return Response(request, answer, time.monotonic() - began)


def _in_a_new_session(method: str) -> Callable[..., Response]:
    return lambda *args, **options: getattr(Session(), method)(*args, **options)


request, get, options, head, post, put, patch, delete = map(
    _in_a_new_session, ["request", "get", "options", "head", "post", "put", "patch", "delete"]
)
session = Session


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"requests has no {name} here. {INSTALL_HINT}")


def _may_share_credentials(old_url: str, new_url: str) -> bool:
    old, new = urlsplit(old_url), urlsplit(new_url)
    return new.netloc == old.netloc and new.scheme in (old.scheme, "https")


def _form(fields: Any) -> str:
    pairs = fields.items() if isinstance(fields, Mapping) else fields
    return urlencode([(name, value) for name, value in pairs if value is not None], doseq=True)


def _with_query(url: str, params: Any) -> str:
    parts = urlsplit(url)
    added = params if isinstance(params, str) else _form(params or {})
    return parts._replace(path=parts.path or "/", query="&".join(filter(None, [parts.query, added]))).geturl()


def _encode(data: Any, json: Any) -> tuple[bytes | None, str | None]:
    if not data:
        return (None, None) if json is None else (jsonlib.dumps(json, allow_nan=False).encode(), "application/json")
    if isinstance(data, (Mapping, list, tuple)):
        return _form(data).encode(), "application/x-www-form-urlencoded"

    content = data.read() if hasattr(data, "read") else data
    return (content.encode(), "text/plain; charset=utf-8") if isinstance(content, str) else (content, None)


def _credentials(options: Mapping[str, Any], usual: tuple[str, str] | None) -> dict[str, str]:
    headers = {}
    if auth := options.get("auth") or usual:
        headers["authorization"] = f"Basic {base64.b64encode(':'.join(auth).encode()).decode()}"
    if cookies := options.get("cookies"):
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
    return headers
