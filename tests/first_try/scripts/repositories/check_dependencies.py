# Check which of the proposed upgrades the project's requirements allow.
import tomllib

from packaging.requirements import Requirement
from packaging.version import Version

PROPOSED = {"requests": "2.32.3", "pyyaml": "6.0.2", "click": "8.1.7", "pytest": "7.4.4", "ruff": "0.6.0"}

with open("project/pyproject.toml", "rb") as f:
    project = tomllib.load(f)["project"]
for line in project["dependencies"] + project["optional-dependencies"]["dev"]:
    requirement = Requirement(line)
    version = Version(PROPOSED[requirement.name])
    status = "unpinned" if not requirement.specifier else "allowed" if version in requirement.specifier else "blocked"
    print(f"{requirement.name:10} {version!s:8} {status}")
