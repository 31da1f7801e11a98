import os
import threading
import time

# Without microseconds, a short piece of work takes no time, and a speed-up divides by zero.
print(any(round(time.time() * 1e6) % 1000 for _ in range(20)))

process, thread, times = time.process_time(), time.thread_time_ns(), os.times()
while time.process_time() - process < 0.03:
    pass
print(time.thread_time_ns() - thread > 20e6, os.times().user + os.times().system > times.user + times.system)

sleeper = threading.Thread(target=time.sleep, args=(0.2,))
process, wall = time.process_time(), time.perf_counter()
sleeper.start()
sleeper.join()
print(time.process_time() - process < (time.perf_counter() - wall) - 0.05)
