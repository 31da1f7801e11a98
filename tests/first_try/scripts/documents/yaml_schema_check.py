# Check that each deployment pins its images and sets limits.
import yaml
from jsonschema import Draft202012Validator

container = {
    "type": "object",
    "required": ["name", "image", "limits"],
    "properties": {"image": {"type": "string", "pattern": r":\d+\.\d+\.\d+$"}},
}
validator = Draft202012Validator({"properties": {"replicas": {"minimum": 2}, "containers": {"items": container}}})

with open("config/deployments.yaml") as f:
    for doc in yaml.safe_load_all(f):
        errors = sorted((e.json_path, e.validator) for e in validator.iter_errors(doc["spec"]))
        print(f"{doc['kind']}/{doc['metadata']['name']}:", "ok" if not errors else f"{len(errors)} problems")
        for path, rule in errors:
            print(f"  {path} breaks '{rule}'")
