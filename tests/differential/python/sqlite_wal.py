import os
import sqlite3

writer = sqlite3.connect("jobs.db")
print(writer.execute("pragma journal_mode=wal").fetchone())
writer.execute("create table jobs (id integer primary key, name)")
writer.executemany("insert into jobs (name) values (?)", [(tag,) for tag in inputs["tags"]])
writer.commit()
reader = sqlite3.connect("jobs.db")
writer.execute("insert into jobs (name) values ('pending')")
print(reader.execute("select * from jobs").fetchall())
tools.read_file(path="app.ini")
writer.commit()
print(reader.execute("select count(*) from jobs").fetchone())
reader.close()
writer.close()
print([name for name in os.listdir() if name.startswith("jobs")])
