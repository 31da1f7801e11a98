import threading
import time

threading.excepthook = lambda failure: print("failed:", failure.thread.name, repr(failure.exc_value))


def finish_late():
    time.sleep(0.05)
    with open("late.txt", "w") as f:
        f.write(tools.read_file(path="settings.py")["content"])
    print("finished late")


failing = threading.Thread(target=lambda: {}["key"], name="lookup")
failing.start()
failing.join()
threading.Thread(target=finish_late).start()
