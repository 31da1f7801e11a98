import difflib
import fileinput
import glob
import linecache

paths = sorted(glob.glob("docs/*.md"))
with fileinput.input(paths, inplace=True, backup=".orig") as lines:
    for line in lines:
        if not line.startswith("TODO"):
            print(line.replace("# ", f"# {fileinput.lineno()}. "), end="")
for path in paths:
    before, after = open(path + ".orig").readlines(), open(path).readlines()
    print("".join(difflib.unified_diff(before, after, "a/" + path, "b/" + path)))
print(linecache.getline("docs/guide.md", 1), difflib.get_close_matches("docs/gide.md", paths, 1))
