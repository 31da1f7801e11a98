"""Only the end of the interpreter flushes this log."""

import logging
import logging.handlers
import sys

logging.getLogger().addHandler(logging.handlers.MemoryHandler(10, target=logging.StreamHandler(sys.stdout)))
logging.warning("logged first")
print("printed last")
