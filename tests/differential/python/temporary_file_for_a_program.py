import os
import subprocess
import tempfile

with tempfile.NamedTemporaryFile("w", suffix=".txt", dir=".") as f:
    f.write("pear\napple\nfig\n")
    f.flush()
    print(subprocess.check_output(["sort", f.name], text=True))
with tempfile.TemporaryDirectory(dir=".") as folder:
    subprocess.run(["cp", "app.ini", folder], check=True)
    print(os.listdir(folder))
print(sorted(os.listdir()))
