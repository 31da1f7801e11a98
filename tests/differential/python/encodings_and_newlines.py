import csv

try:
    open("data/legacy.txt", encoding="utf-8").read()
except UnicodeDecodeError as e:
    print("not UTF-8:", e.reason, e.start)
print(open("data/legacy.txt", errors="replace").read().split("\n"))
with open("data/legacy.txt", encoding="cp1252", newline="") as f:
    lines = f.readlines()
print(lines)
for encoding in ("utf-16", "utf-8-sig", "latin-1", "cp437"):
    with open(f"{encoding}.txt", "w", encoding=encoding, newline="\r\n") as f:
        f.writelines(line.strip() + "\n" for line in lines)
    with open(f"{encoding}.txt", "a", encoding=encoding) as f:
        f.write("más")
with open("data/excel.csv", encoding="utf-8-sig", newline="") as f:
    print(list(csv.DictReader(f, delimiter=";")))
