import json

open("one.txt", "w").write("dropped at once\n")
json.dump(inputs, open("inputs.json", "w"))
print(tools.read_file(path="inputs.json")["content"])
log = open("progress.log", "a")
for step in range(3):
    print("step", step, file=log, flush=True)
    print(tools.terminal(cmd="wc -l < progress.log")["stdout"].strip())
log.write("never flushed\n")
raw = open("raw.bin", "wb")
raw.write(bytes(range(10)))
