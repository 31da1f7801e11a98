import configparser
import plistlib
import sys
import tomllib

config = configparser.ConfigParser()
print(config.read(["missing.ini", "app.ini"]))
server = config["server"]
print(server.getint("port"), server.getboolean("debug"), server["logs"])
with open("pyproject.toml", "rb") as f:
    config["project"] = tomllib.load(f)["project"]
with open("app.ini", "w") as f:
    config.write(f)
config.write(sys.stdout)
with open("Info.plist", "wb") as f:
    plistlib.dump(dict(config["project"]), f)
