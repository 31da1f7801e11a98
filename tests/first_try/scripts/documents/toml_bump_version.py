# Bump the minor version in pyproject.toml and add a development dependency.
from pathlib import Path

try:
    import tomllib
except ImportError:
    import tomli as tomllib
import tomli_w

path = Path("project/pyproject.toml")
config = tomllib.loads(path.read_text())
major, minor, _ = map(int, config["project"]["version"].split("."))
config["project"]["version"] = f"{major}.{minor + 1}.0"
config["project"]["optional-dependencies"]["dev"].append("mypy")
path.write_text(tomli_w.dumps(config))

project = tomllib.loads(path.read_text())["project"]
print(project["name"], project["version"], project["optional-dependencies"])
