# Merge the production overrides into the base configuration.
from pathlib import Path

import yaml


def merge(base, override):
    result = dict(base)
    for key, value in override.items():
        result[key] = merge(base[key], value) if isinstance(base.get(key), dict) else value
    return result


base, production = (yaml.safe_load(Path(f"config/{n}.yaml").read_text()) for n in ("app", "production"))
with open("merged.yaml", "w") as f:
    yaml.safe_dump(merge(base, production), f, sort_keys=False)
print(Path("merged.yaml").read_text())
