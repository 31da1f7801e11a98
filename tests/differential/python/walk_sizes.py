import os

sizes = {}
for folder, folders, names in os.walk("."):
    folders[:] = sorted(d for d in folders if d != "shop")
    sizes[folder] = sum(os.path.getsize(os.path.join(folder, n)) for n in names if not n.startswith("."))
for folder, size in sizes.items():
    print(f"{size:>6} {folder}")
with os.scandir("logs") as entries:
    for entry in sorted(entries, key=lambda e: e.name):
        print(entry.path, entry.is_dir(), entry.is_file() and entry.stat().st_size, entry.is_symlink())
print(sorted(os.listdir(b"docs")))
print(sorted(folder for folder, _, _, _ in os.fwalk("logs")))
