"""hashlib.pbkdf2_hmac (RFC 8018), which CPython has only when it is built with OpenSSL."""

import hashlib
import hmac
from collections.abc import Buffer


def install() -> None:
    vars(hashlib)["pbkdf2_hmac"] = pbkdf2_hmac
    vars(hashlib)["__all__"] += ("pbkdf2_hmac",)


def pbkdf2_hmac(hash_name: str, password: Buffer, salt: Buffer, iterations: int, dklen: int | None = None) -> bytes:
    """Derives a key of `dklen` bytes, by default the size of the hash."""
    password, salt = bytes(memoryview(password)), bytes(memoryview(salt))
    size = hashlib.new(hash_name).digest_size
    length = size if dklen is None else dklen

    if iterations < 1:
        raise ValueError("iteration value must be greater than 0.")
    if length < 1:
        raise ValueError("key length must be greater than 0.")

    key = b""
    while len(key) < length:
        digest = salt + (len(key) // size + 1).to_bytes(4)
        block = 0

        for _ in range(iterations):
            digest = hmac.digest(password, digest, hash_name)
            block ^= int.from_bytes(digest)
        key += block.to_bytes(size)

    return key[:length]
