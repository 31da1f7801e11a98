import os
import subprocess

print(subprocess.run(["sort", "-r"], input="a\nü\nb\n", capture_output=True, text=True).stdout.count("\n"))
with open("errors.txt", "w") as out:
    out.write("errors:\n")
    out.flush()
    subprocess.run(["grep", "-h", "ERROR", "app.log", "old/app.1.log"], cwd="logs", stdout=out, check=True)
    out.write("end\n")
try:
    subprocess.check_output("echo partial; exit 3", shell=True)
except subprocess.CalledProcessError as e:
    print(e, e.output)
try:
    subprocess.run(["no-such-program"])
except FileNotFoundError as e:
    print(e.strerror, e.filename)
print(os.system("cp app.ini copy.ini"), os.waitstatus_to_exitcode(os.system("test -f nope")))
with os.popen("cat errors.txt") as pipe:
    print(pipe.read(), os.path.getsize("copy.ini"))
