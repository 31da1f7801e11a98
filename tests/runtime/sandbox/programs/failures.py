import os
import shutil
import subprocess as sp


def show(*args, **options):
    try:
        print(sp.run(*args, **options))
    except sp.CalledProcessError as error:
        print(error, error.output, error.stderr)
    except sp.TimeoutExpired as error:
        print(type(error), error.cmd, round(error.timeout), error.output, error.stderr)
    except (OSError, ValueError, TypeError) as error:
        print(type(error), getattr(error, "strerror", None), getattr(error, "filename", None))


os.system("echo text > plain.txt; mkdir folder")
show("echo a; echo b >&2; exit 2", shell=True, check=True, capture_output=True, text=True)
show("kill -KILL $$", shell=True, check=True, capture_output=True)
show("echo early; exec sleep 60", shell=True, timeout=1, capture_output=True, text=True)

for program in ("no-such-program", "./missing", "/no/such", "ls -l", "A=b", "-x", "./plain.txt", "./folder", "export"):
    show([program])
show(["no-such-program"], stdout=sp.DEVNULL, stderr=sp.STDOUT)
show(["no-such-program"], stderr=sp.DEVNULL, env={**os.environ, "A": "1"})
show(["bash", "missing.sh"], capture_output=True)
show("no-such-program", shell=True, capture_output=True)

show(["ls"], cwd="nowhere")
show(["echo", "a\0b"])
show(["echo", 1])
show(["cat"], input="text")
show(["true"], env={"A": 1})
show(["true"], colour=True)

print(shutil.which("sh") == sp.getoutput("which sh"), shutil.which("no-such-program"), shutil.which("sh", path="/bin"))
print(shutil.which("./plain.txt"), shutil.which("export"), shutil.which("sh", path="/nowhere"))
