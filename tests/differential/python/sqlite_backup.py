import sqlite3
import subprocess
import sys

memory = sqlite3.connect(":memory:")
memory.executescript("create table t (n); insert into t values (1), (2), (3);")
disk = sqlite3.connect("copy.db")
memory.backup(disk)
other = sqlite3.connect("file:copy.db?mode=ro", uri=True)
print(other.execute("select sum(n) from t").fetchone())
disk.execute("insert into t values (10)")
disk.commit()
print(other.execute("select sum(n) from t").fetchone())
try:
    other.execute("delete from t")
except sqlite3.OperationalError as e:
    print(e)
with open("add.py", "w") as f:
    f.write("import sqlite3\nwith sqlite3.connect('copy.db') as db: db.execute('insert into t values (100)')\n")
subprocess.run([sys.executable, "add.py"], check=True)
print(disk.execute("select sum(n) from t").fetchone())
