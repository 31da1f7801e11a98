import os
import subprocess as sp
import sys
from pathlib import Path

words = ["", "a b", "it's", '"$HOME"', "`id`;*", "two\nlines", "ñ中🙂", "-n", "\\", "~", "!x", b"\xff'\\"]
print(sp.run(["printf", "[%s]", *words], capture_output=True))
print(sp.run("echo out; echo err >&2; exit 3", shell=True, capture_output=True, text=True))
print(sp.run(["sh", "-c", 'echo 1; echo 2 >&2; echo "$0"', "3"], stdout=sp.PIPE, stderr=sp.STDOUT))
print(sp.run(["sh", "-c", "echo 1; echo 2 >&2"], stdout=sp.DEVNULL, stderr=sp.PIPE))
print(sp.call(["false"]), sp.check_call("true"), sp.getoutput("echo a; echo b >&2"), sp.getstatusoutput("exit 4"))
print(
    sp.check_output(["printf", r"a\r\nb\r"], text=True).encode(),
    sp.check_output(["printf", r"\351"], encoding="cp1252"),
)
print(sp.check_output(["sort"], input="b\na\n", text=True), sp.check_output(["cat"], input=b""))
print(sp.check_output([sys.executable, "-c", "print(6 * 7)"]))
print([sp.run(code, shell=True).returncode for code in ("kill -TERM $$", "exit 143", "exit 127")])

data = bytes(range(256)) * 8000 + "\ufeffé🙂".encode()
print(sp.check_output(["cat"], input=data) == data, sp.check_output(["cat"], input="\ufeffé\0".encode()))

print("before", flush=True)
print(os.system("echo inherited; exit 2"), os.popen("echo piped").read(), os.popen("exit 1").close(), flush=True)
with os.popen("tr a-z A-Z", "w") as pipe:
    pipe.write("written\n")

sp.run("mkdir -p sub; echo x > sub/f", shell=True)
print(sp.check_output(["ls"], cwd=Path("sub")), sp.getoutput("pwd") == os.getcwd())

with open("log.txt", "w") as log:
    sp.run("echo 1; echo 2 >&2", shell=True, stdout=log, stderr=log)
    late = sp.Popen(["echo", "3"], stdout=log)
late.wait()
with open("log.txt") as log:
    print(sp.check_output(["cat"], stdin=log))

os.environ["STAGE"] = "a 'b'"
print(sp.getoutput('echo "$STAGE"'), sp.check_output(["env"], env={"ONLY": "1"}))
print(sp.check_output("echo $STAGE $MORE", shell=True, env={**os.environ, "MORE": "2"}))
path = sp.getoutput("echo $PATH")
os.environ["PATH"] += ":/opt/more"
del os.environ["HOME"]
print(sp.getoutput("echo $PATH") == f"{path}:/opt/more", sp.getoutput("echo ${HOME-unset}"))
