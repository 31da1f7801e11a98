# Run the project's command line with good and bad arguments.
import subprocess
import sys

CASES = [(["12.5", "2"], 0), (["10", "50"], 0), (["abc"], 2), (["-1", "3"], 2)]

for args, expected in CASES:
    result = subprocess.run(
        [sys.executable, "-m", "inventory.cli", *args], cwd="project", capture_output=True, text=True, timeout=60
    )
    verdict = "PASS" if result.returncode == expected else "FAIL"
    print(verdict, args, "->", (result.stdout or result.stderr).strip())
