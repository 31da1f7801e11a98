import csv
import gzip
import zipfile

bundle = zipfile.ZipFile("bundle.zip", "w")
bundle.write("app.ini")

rows = gzip.open("sales.csv.gz", "wt", newline="")
csv.writer(rows).writerows(csv.reader(open("data/sales.csv")))

print(bundle.namelist())
