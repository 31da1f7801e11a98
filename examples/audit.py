"""Audits the TypeScript in the workspace: sizes by folder, the longest files, and a report on disk."""

from collections import Counter
from pathlib import PurePosixPath

paths = tools.search_files(pattern="*.ts", target="files", limit=1000)["files"]
files = _call_tools(("read_file", {"path": path}) for path in paths)
lines = Counter({path: file["total_lines"] for path, file in zip(paths, files, strict=True)})
print(f"Read {len(paths)} files in parallel: {lines.total()} lines.")

folders = Counter()
for path, count in lines.items():
    folders[PurePosixPath(path).parts[0]] += count

classes = tools.search_files(pattern=r"^export class \w+", file_glob="*.ts", output_mode="count", limit=1000)
print(f"ripgrep found {classes['total_count']} exported classes.")

report = [
    "# Audit\n",
    *(f"- {folder}: {count} lines" for folder, count in folders.most_common()),
    "\n## Longest files\n",
    *(f"- {path}: {count} lines" for path, count in lines.most_common(3)),
]
tools.write_file(path="audit.md", content="\n".join(report) + "\n")
tools.patch(path="audit.md", old_string="# Audit", new_string=f"# Audit of {len(paths)} files")

print("\nThe shell sees the same report:\n")
print(tools.terminal(cmd="cat audit.md")["stdout"])

{"files": len(paths), "lines": lines.total()}
