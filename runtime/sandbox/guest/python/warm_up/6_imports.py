"""Importing and compiling modules, and SQLite."""

import argparse
import inspect
import sqlite3
import urllib.request
import xml.etree.ElementTree as ElementTree
import zoneinfo

compile(inspect.getsource(argparse.HelpFormatter), "argparse", "exec")
print(urllib.request.Request("http://example.test/").host, ElementTree.fromstring("<a>b</a>").text)
print(zoneinfo.ZoneInfo("Europe/Paris"))

database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price REAL)")
database.executemany("INSERT INTO items VALUES (?, ?, ?)", ((n, f"item {n % 50}", n / 4) for n in range(5000)))
print(database.execute("SELECT name, sum(price) FROM items WHERE id > 9 GROUP BY name ORDER BY 2").fetchall()[0])
database.close()
