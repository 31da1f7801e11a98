"""The least that can stand for Talaria's tools: no schema, policy or journal."""


def echo(n: int) -> dict:
    return {"n": n}


def read_file(path: str) -> dict:
    with open(path, encoding="utf-8") as file:
        return {"content": file.read()}


HOST_FUNCTIONS = {"echo": echo, "read_file": read_file}
