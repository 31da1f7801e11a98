import logging
import logging.handlers
import queue
import sys

logging.basicConfig(
    level=logging.INFO,
    format="%(levelname)s %(name)s %(threadName)s %(funcName)s: %(message)s",
    handlers=[logging.StreamHandler(sys.stdout), logging.FileHandler("run.log")],
)
log = logging.getLogger(__name__)
log.addHandler(logging.handlers.RotatingFileHandler("logs/small.log", maxBytes=40, backupCount=2))
for i in range(10):
    log.info("processed batch %d", i)
records = queue.Queue()
listener = logging.handlers.QueueListener(records, logging.FileHandler("queued.log"))
listener.start()
log.addHandler(logging.handlers.QueueHandler(records))
log.warning("%s lines so far", tools.terminal(cmd="wc -l < run.log")["stdout"].strip())
listener.stop()
