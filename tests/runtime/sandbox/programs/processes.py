import asyncio
import subprocess as sp
import tempfile
from concurrent.futures import ThreadPoolExecutor

with sp.Popen(["seq", "3"], stdout=sp.PIPE, text=True) as counter:
    print(list(counter.stdout))
print(counter.returncode)

first = sp.Popen(["printf", r"b\na\n"], stdout=sp.PIPE)
second = sp.Popen(["sort"], stdin=first.stdout, stdout=sp.PIPE)
first.stdout.close()
print(second.communicate(), first.wait())

upper = sp.Popen(["tr", "a-z", "A-Z"], stdin=sp.PIPE, stdout=sp.PIPE, text=True)
upper.stdin.write("one\n")
print(upper.poll(), upper.communicate("two\n"))

# Neither can end unless both run at once.
sp.run(["mkfifo", "meeting"])
reader = sp.Popen(["cat", "meeting"], stdout=sp.PIPE)
writer = sp.Popen("echo met > meeting", shell=True)
while reader.poll() is None:
    pass
print(reader.stdout.read(), writer.wait())

with ThreadPoolExecutor() as pool:
    print(list(pool.map(sp.getoutput, ["cat meeting", "echo threads > meeting"])))

with tempfile.NamedTemporaryFile("w", dir=".") as file:
    print("b\na", file=file, flush=True)
    print(sp.check_output(["sort", file.name]))

sleeper = sp.Popen(["sleep", "60"], stdout=sp.PIPE)
try:
    sleeper.communicate(timeout=0.05)
except sp.TimeoutExpired:
    sleeper.terminate()
print(sleeper.communicate(), sleeper.returncode)

talker = sp.Popen(
    "echo so far; echo >&2 too; echo > meeting; exec sleep 60", shell=True, stdout=sp.PIPE, stderr=sp.PIPE
)
sp.getoutput("cat meeting")
talker.terminate()
print(talker.communicate(), talker.returncode)

# More than can be under way at once.
sleepers = [sp.Popen(["sleep", "60"]) for _ in range(34)]
for sleeper in reversed(sleepers):
    sleeper.kill()
print({sleeper.wait() for sleeper in sleepers})


async def main():
    reader = await asyncio.create_subprocess_exec("cat", "meeting", "-", stdin=sp.PIPE, stdout=sp.PIPE)
    writer = await asyncio.create_subprocess_shell("echo met > meeting; exit 3")
    print(await asyncio.gather(reader.communicate(b"input"), writer.wait()))

    counter = await asyncio.create_subprocess_exec("seq", "2", stdout=asyncio.subprocess.PIPE)
    print([line async for line in counter.stdout], await counter.wait())

    sleeper = await asyncio.create_subprocess_exec("sleep", "60")
    try:
        await asyncio.wait_for(sleeper.wait(), 0.05)
    except TimeoutError:
        sleeper.kill()
    print(await sleeper.wait())


asyncio.run(main())
