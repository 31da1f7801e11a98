# Put the project under git in three commits and summarise the history.
import os
import subprocess
from pathlib import Path

ENV = {**os.environ, "GIT_AUTHOR_DATE": "2024-05-01T12:00:00Z", "GIT_COMMITTER_DATE": "2024-05-01T12:00:00Z"}


def git(*args):
    command = ["git", "-c", "user.name=dev_1", "-c", "user.email=dev_1@example.com", *args]
    return subprocess.run(command, cwd="project", env=ENV, check=True, capture_output=True, text=True).stdout


git("init", "-q", "-b", "main")
for folder, message in [("inventory", "feat: add the core"), ("web", "feat: add the web client")]:
    git("add", folder)
    git("commit", "-m", message)
pricing = Path("project/inventory/pricing.py")
pricing.write_text(pricing.read_text().replace("import os\n", ""))
git("commit", "-am", "fix: drop an unused import")

print(git("log", "--format=%ad %an %s", "--date=short"))
print(git("diff", "--numstat", "HEAD~1"))
print("Status:", git("status", "--porcelain").splitlines())
