import concurrent.futures as cf
import decimal
import threading
import time
from multiprocessing.pool import ThreadPool

local = threading.local()


def check(path):
    local.path = path
    with decimal.localcontext(prec=len(path)):
        content = tools.read_file(path=path)["content"]
        return local.path == path, str(decimal.Decimal(len(content)) / 7)


with cf.ThreadPoolExecutor(max_workers=3) as pool:
    futures = {pool.submit(check, path): path for path in ["app.ini", "missing", "settings.py", "docs/guide.md"]}
    results = {futures[f]: f.exception().code if f.exception() else f.result() for f in cf.as_completed(futures)}
    print(sorted(results.items()))
    try:
        pool.submit(time.sleep, 0.3).result(timeout=0.01)
    except cf.TimeoutError:
        print("still running")
with ThreadPool(2) as pool:
    print(pool.map(check, ["app.ini", "settings.py"]))
