import threading

barrier, turn, go = threading.Barrier(3, action=lambda: print("all here")), threading.Condition(), threading.Event()
order = []


def run(number):
    go.wait()
    barrier.wait()
    with turn:
        turn.wait_for(lambda: len(order) == 2 - number)
        order.append(threading.current_thread().name)
        turn.notify_all()


threads = [threading.Thread(target=run, args=(n,), name=f"worker-{n}") for n in range(3)]
for thread in threads:
    thread.start()
print(go.wait(0.01), [thread.is_alive() for thread in threads])
never = threading.Timer(30, print, ["never"])
never.start()
threading.Timer(0.01, go.set).start()
for thread in threads:
    thread.join()
never.cancel()
print(order)
