import csv
import sqlite3

db = sqlite3.connect("sales.db")
db.row_factory = sqlite3.Row
db.execute("create table sales (date, region, product unique, units int, price real)")
with db, open("data/sales.csv") as f:
    db.executemany("insert or ignore into sales values (:date, :region, :product, :units, :price)", csv.DictReader(f))
try:
    with db:
        db.execute("delete from sales where region = 'south'")
        db.execute("insert into sales (product) values ('Widget')")
except sqlite3.IntegrityError as e:
    print(e)
db.execute("vacuum")
query = "select region, round(sum(units * price), 2) total, rank() over (order by sum(units)) r from sales group by 1"
print([dict(row) for row in db.execute(query)])
db.execute("delete from sales")
db.close()
