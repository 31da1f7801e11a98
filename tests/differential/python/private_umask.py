import os
import stat

before = os.umask(0o077)
try:
    os.mkdir("vault")
    with open("vault/key", "w") as f:
        f.write("k")
finally:
    os.umask(before)
open("public.txt", "w").close()
for path in ("vault", "vault/key", "public.txt"):
    print(path, stat.filemode(os.stat(path).st_mode))
