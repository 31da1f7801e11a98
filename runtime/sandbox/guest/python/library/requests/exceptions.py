"""`requests.exceptions`, for the built-in subset of `requests`."""

import json
from typing import Any


class RequestException(OSError):
    def __init__(self, *args: object, response: Any = None, request: Any = None) -> None:
        OSError.__init__(self, *args)
        self.response = response
        self.request = request


class HTTPError(RequestException): ...


class ConnectionError(RequestException): ...


class SSLError(ConnectionError): ...


class Timeout(RequestException): ...


class ConnectTimeout(ConnectionError, Timeout): ...


class ReadTimeout(Timeout): ...


class TooManyRedirects(RequestException): ...


class InvalidURL(RequestException, ValueError): ...


class MissingSchema(RequestException, ValueError): ...


class JSONDecodeError(RequestException, json.JSONDecodeError): ...
