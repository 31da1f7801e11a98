import getpass
import hashlib
import hmac
import os
import platform
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

print(getpass.getuser(), os.getuid(), os.getgid(), os.getenv("USER"), os.getenv("LOGNAME"))
print(socket.gethostname(), platform.node(), ThreadPoolExecutor().submit(socket.gethostname).result())
print(os.uname(), platform.uname(), platform.system(), platform.release(), platform.version(), platform.machine())

os.environ["USER"] = "deploy"
print(getpass.getuser())

for text in ("2001:DB8:0::1", "::", "::ffff:10.0.0.1", "fe80::1%eth0", "10.0.0.1"):
    try:
        print(socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, text)))
    except OSError as error:
        print(error)

for name in ("SHA-1", "sha-256", "SHA3-256", "Md5"):
    print(hashlib.new(name, b"a").hexdigest(), hmac.new(b"key", b"a", name).hexdigest())


def depth(n):
    return n and 1 + depth(n - 1)


sys.setrecursionlimit(100_000)
threading.stack_size(64 << 20)
thread = threading.Thread(target=lambda: print(depth(20_000)))
thread.start()
thread.join()
