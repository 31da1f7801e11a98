import json
import os
import shutil
import tempfile

users = json.load(open("data/users.json"))
with tempfile.NamedTemporaryFile("w", dir="data", suffix=".tmp", delete=False) as f:
    json.dump(users[:1], f, indent=2, ensure_ascii=False)
    f.flush()
    os.fsync(f.fileno())
os.replace(f.name, "data/users.json")
fd, path = tempfile.mkstemp()
with os.fdopen(fd, "w") as f:
    f.write("moved in\n")
shutil.move(path, "moved.txt")
print(tools.read_file(path="data/users.json")["content"], os.path.exists(path))
