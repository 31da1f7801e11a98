import glob
import queue
import threading

todo, lock, lines = queue.Queue(maxsize=2), threading.RLock(), {}


def work():
    while True:
        path = todo.get()
        count = int(tools.terminal(cmd=f"wc -l < {path}")["stdout"])
        with lock, lock:
            lines[path] = count
        todo.task_done()


for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for path in glob.glob("**/*.log", recursive=True) + glob.glob("shop/*"):
    todo.put(path)
todo.join()
print(sorted(lines.items()), threading.active_count())
try:
    queue.Queue().get(timeout=0.01)
except queue.Empty:
    print("empty")
