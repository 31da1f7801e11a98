import csv
import sys
from sys import maxsize

earliest, latest = sys.maxsize, -sys.maxsize - 1
for milliseconds in (1_700_000_000_500, 1_700_000_000_123.0, 1_700_000_000_900):
    earliest, latest = min(earliest, milliseconds), max(latest, milliseconds)
print(earliest, latest, maxsize, "abc"[1 : sys.maxsize], next(iter(range(5, sys.maxsize))))

csv.field_size_limit(sys.maxsize)
print(len(next(csv.reader(["x" * 200_000]))[0]), hasattr(sys, "maxint"))
