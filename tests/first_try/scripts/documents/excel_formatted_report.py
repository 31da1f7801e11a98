# Build a formatted Excel sheet of orders with formulas and a chart.
import csv

from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font, PatternFill

wb = Workbook()
ws = wb.active
ws.title = "Orders"
ws.append(["Product", "Quantity", "Price", "Total"])
with open("data/sales.csv", newline="") as f:
    for n, row in enumerate(list(csv.DictReader(f))[:5], start=2):
        ws.append([row["product"], int(row["quantity"]), float(row["unit_price"]), f"=B{n}*C{n}"])
        ws[f"D{n}"].number_format = "#,##0.00"
for cell in ws[1]:
    cell.font = Font(bold=True, color="FFFFFF")
    cell.fill = PatternFill("solid", fgColor="305496")
ws.freeze_panes = "A2"
chart = BarChart()
chart.add_data(Reference(ws, min_col=2, min_row=1, max_row=6), titles_from_data=True)
ws.add_chart(chart, "F2")
wb.save("orders.xlsx")

sheet = load_workbook("orders.xlsx")["Orders"]
print(sheet.dimensions, "bold header:", sheet["A1"].font.bold, "frozen at", sheet.freeze_panes)
for values in sheet.iter_rows(values_only=True):
    print(values)
