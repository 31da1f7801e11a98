# Load the sales into SQLite and report each month's revenue with a running total.
import csv
import sqlite3
from contextlib import closing

with closing(sqlite3.connect("sales.db")) as db, open("data/sales.csv", newline="") as f:
    db.execute("CREATE TABLE sales (id INTEGER PRIMARY KEY, date TEXT, quantity INTEGER, price REAL)")
    db.executemany("INSERT INTO sales VALUES (:order_id, :date, :quantity, :unit_price)", csv.DictReader(f))
    db.commit()

with closing(sqlite3.connect("sales.db")) as db:
    db.row_factory = sqlite3.Row
    for row in db.execute("""
        WITH m AS (SELECT strftime('%Y-%m', date) AS month, sum(quantity * price) AS revenue FROM sales GROUP BY 1)
        SELECT *, sum(revenue) OVER (ORDER BY month) AS running FROM m ORDER BY month
    """):
        print(f"{row['month']} {row['revenue']:>10.2f} {row['running']:>10.2f}")
