import asyncio
import subprocess

with open("logs/app.log") as log:
    cut = subprocess.Popen(["cut", "-d", " ", "-f2"], stdin=log, stdout=subprocess.PIPE)
    sort = subprocess.Popen(["sort", "-u"], stdin=cut.stdout, stdout=subprocess.PIPE, text=True)
    print([line.strip() for line in sort.stdout], sort.wait(), cut.wait())


async def head(path):
    process = await asyncio.create_subprocess_exec("head", "-n1", path, stdout=asyncio.subprocess.PIPE)
    out, _ = await process.communicate()
    return out, process.returncode


async def main():
    print(await asyncio.gather(head("docs/read me ü.md"), head("app.ini")))


asyncio.run(main())
