# Use grep, awk and sort to see where a function is used and which status codes were logged.
import subprocess

hits = subprocess.run(["grep", "-rn", "--include=*.py", "calc_total(", "project"], capture_output=True, text=True)
for line in sorted(hits.stdout.splitlines()):
    path, number, code = line.split(":", 2)
    print(f"{path}:{number}: {code.strip()}")

output = subprocess.check_output("awk '{print $9}' logs/access.log | sort | uniq -c", shell=True, text=True)
print({status: int(count) for count, status in map(str.split, output.splitlines())})
try:
    subprocess.run(["grep", "-q", "CRITICAL", "logs/app.log"], check=True, timeout=30)
except subprocess.CalledProcessError as error:
    print("No critical entries; grep exited with", error.returncode)
