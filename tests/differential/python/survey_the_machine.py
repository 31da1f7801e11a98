import getpass
import locale
import os
import platform
import shutil
import sysconfig
import uuid
from pathlib import Path

facts = {
    "platform": platform.platform(),
    "python": platform.python_version(),
    "host": platform.node(),
    "user": getpass.getuser(),
    "cpus": os.cpu_count(),
    "columns": shutil.get_terminal_size().columns,
    "encoding": locale.getpreferredencoding(),
    "stdlib": sysconfig.get_path("stdlib"),
    "id": uuid.uuid1(),
    "home": Path.home(),
    "owner": Path("app.ini").stat().st_uid + 1,
}
for name, value in facts.items():
    print(name, bool(value))
