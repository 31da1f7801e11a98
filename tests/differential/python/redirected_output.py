import contextlib
import io
import os
import sys

with open("report.txt", "w") as f, contextlib.redirect_stdout(f):
    print("into the file", tools.terminal(cmd="echo hi")["stdout"])

with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
    print("hidden")

sys.stdout.flush()
sys.stdout.buffer.write("bytes é\n".encode())
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="ascii", errors="replace")
print("café", sys.stdout.isatty(), open("report.txt").read())
