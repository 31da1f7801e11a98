import errno
import os
import shutil

attempts = [
    lambda: open("missing.txt"),
    lambda: open("data"),
    lambda: open("data", "w"),
    lambda: open("app.ini", "x"),
    lambda: open("no/such/folder.txt", "w"),
    lambda: open("app.ini/inner"),
    lambda: os.mkdir("data"),
    lambda: os.rmdir("data"),
    lambda: os.listdir("app.ini"),
    lambda: os.rename("missing", "other"),
    lambda: os.rename("docs", "logs"),
    lambda: os.chdir("app.ini"),
    lambda: os.makedirs("app.ini/a/b"),
    lambda: os.readlink("app.ini"),
    lambda: shutil.copy("app.ini", "nowhere/"),
    lambda: os.stat("app.ini/"),
    lambda: os.rmdir("app.ini"),
    lambda: open("x" * 300, "w"),
    lambda: open(""),
    lambda: os.rename("app.ini", "nowhere/"),
]
for attempt in attempts:
    try:
        print(attempt())
    except OSError as e:
        print(type(e).__name__, errno.errorcode.get(e.errno), e.filename)
