# Find out in a temporary repository whether two changes to the configuration conflict.
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

os.environ["GIT_AUTHOR_DATE"] = os.environ["GIT_COMMITTER_DATE"] = "2024-05-01T12:00:00Z"
with tempfile.TemporaryDirectory() as folder:
    git = ["git", "-C", folder, "-c", "user.name=dev_2", "-c", "user.email=dev_2@example.com"]
    config = Path(shutil.copy("config/app.yaml", folder))
    subprocess.check_call([*git, "init", "-q", "-b", "main"])
    subprocess.check_call([*git, "add", "."])
    subprocess.check_call([*git, "commit", "-qm", "Start"])
    for branch, workers in [("small", 1), ("large", 8)]:
        subprocess.check_call([*git, "checkout", "-qb", branch, "main"])
        config.write_text(config.read_text().replace("workers: 2", f"workers: {workers}"))
        subprocess.check_call([*git, "commit", "-qam", f"Use {workers} workers"])

    merge = subprocess.run([*git, "merge", "small"], stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    print("Merge exit code:", merge.returncode)
    print("Conflicts:", subprocess.check_output([*git, "diff", "--name-only", "--diff-filter=U"]).decode().split())
    print([line.strip() for line in config.read_text().splitlines() if "workers" in line])
