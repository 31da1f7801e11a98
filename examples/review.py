"""Reviews the Python in any folder, and changes nothing.

talaria run examples/review.py --workspace path/to/project --inputs '{"top": 5}'
"""

import ast
from collections import Counter


def faults_in(node):
    match node:
        case ast.ExceptHandler(type=None):
            yield "bare except"
        case ast.Call(func=ast.Name(id="eval" | "exec")):
            yield "eval or exec"
        case ast.FunctionDef(args=args) | ast.AsyncFunctionDef(args=args):
            if any(isinstance(value, ast.List | ast.Dict | ast.Set) for value in args.defaults + args.kw_defaults):
                yield "mutable default"


paths = tools.search_files(pattern="*.py", target="files", limit=10_000)["files"]
files = _call_tools((("read_file", {"path": path}) for path in paths), return_exceptions=True)
found = []

for path, file in zip(paths, files, strict=True):
    try:
        if isinstance(file, ToolError):
            raise file
        tree = ast.parse(file["content"], path)
    except (ToolError, SyntaxError) as error:
        print(f"Skipped {path}: {error}")
        continue

    found += [(path, fault) for node in ast.walk(tree) for fault in faults_in(node)]

print(f"{len(found)} findings in {len(paths)} files")
for fault, count in Counter(fault for _, fault in found).most_common():
    print(f"{count:6}  {fault}")

print("Start with")
for path, count in Counter(path for path, _ in found).most_common(inputs.get("top", 3)):
    print(f"{count:6}  {path}")
