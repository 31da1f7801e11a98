# Convert the INI settings to JSON, keeping a backup and replacing the file atomically.
import configparser
import json
import os
import shutil
import tempfile

parser = configparser.ConfigParser()
parser.read("config/settings.ini")


def typed(value):
    return int(value) if value.isdigit() else parser.BOOLEAN_STATES.get(value, value)


settings = {name: {k: typed(v) for k, v in parser[name].items()} for name in parser.sections()}
shutil.copy2("config/settings.ini", "config/settings.ini.bak")
with tempfile.NamedTemporaryFile("w", dir="config", delete=False) as f:
    json.dump(settings, f, indent=2, sort_keys=True)
os.replace(f.name, "config/settings.json")

print(sorted(name for name in os.listdir("config") if name.startswith("settings")))
with open("config/settings.json") as f:
    print(f.read())
