import importlib
import importlib.resources
import importlib.util
import os
import pkgutil
import runpy
import sys

import settings
import shop
from shop.prices import total

print(total(3, 1.1), settings.RETRIES, os.path.relpath(shop.__file__))
print([module.name for module in pkgutil.iter_modules(shop.__path__)])
print(importlib.resources.files("shop").joinpath("rates.json").read_text())
sys.path.insert(0, "lib")
print(importlib.import_module("slug").slug("Hello Big World"))
with open("settings.py", "w") as f:
    f.write("RETRIES = 10\n")
print(importlib.reload(settings).RETRIES, runpy.run_path("settings.py")["RETRIES"])
spec = importlib.util.spec_from_file_location("plugin", "lib/slug.py")
plugin = importlib.util.module_from_spec(spec)
spec.loader.exec_module(plugin)
print(plugin.slug("A B"), importlib.util.find_spec("not_installed"))
