/** The scripts that are timed. */

export const CLEAN_PYTHON = "import json, re, csv, collections, datetime, pathlib\nprint(json.dumps({'n': 1}))";
export const CLEAN_JAVASCRIPT = "console.log(JSON.stringify({ n: 1 }))";

export const FILE_COUNT = 200;
export const SMALL_FILES = Object.fromEntries(
  Array.from({ length: FILE_COUNT }, (_, n) => [`files/${n}.txt`, `line ${n}\n`.repeat(20)]),
);
export const READ_FILES = `
for n in range(${FILE_COUNT}):
    assert _call_tool("read_file", {"path": f"files/{n}.txt"})["content"].startswith(f"line {n}")`;

export const OPEN_FILES = `
for n in range(${FILE_COUNT}):
    with open(f"files/{n}.txt") as file:
        assert file.read().startswith(f"line {n}")`;

export const POOLED_CALLS = `
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda n: tools.slow(ms=200), range(8)))`;

export const pythonCalls = (count, tool, args) => `for n in range(${count}):\n    _call_tool("${tool}", ${args})`;
