import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def read(path):
    return len(tools.read_file(path=path)["content"])


results = queue.Queue()
thread = threading.Thread(target=lambda: results.put(read("app.ini")))
thread.start()
while thread.is_alive():
    time.sleep(0.005)
print(results.get_nowait())
with ThreadPoolExecutor() as pool:
    future = pool.submit(read, "settings.py")
    while not future.done():
        time.sleep(0)
    print(future.result())
