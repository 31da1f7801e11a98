import fnmatch
import glob
import os

print(sorted(glob.glob("**/*.log", recursive=True)))
print(sorted(glob.glob("*/")))
print(sorted(glob.glob("data/[el]*.???")))
print(sorted(glob.glob("*.md", root_dir="docs")))
print(glob.glob(".*"), glob.glob("missing/*"), glob.glob("app.ini/"))
print(sorted(fnmatch.filter(os.listdir("."), "*.[ti]*")))
here = sorted(glob.iglob(os.path.join(os.getcwd(), "shop", "*.py")))
print([os.path.relpath(path) for path in here])
print(sorted(glob.glob("*/__init__.py")))
