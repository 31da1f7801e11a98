# Make a budget workbook that highlights overspending.
import openpyxl
import xlsxwriter

lines = [("Rent", 1200, 1200), ("Travel", 400, 615), ("Software", 300, 240)]
with xlsxwriter.Workbook("budget.xlsx") as book:
    sheet = book.add_worksheet("Budget")
    sheet.write_row(0, 0, ["Item", "Planned", "Actual", "Left"], book.add_format({"bold": True}))
    for i, (item, planned, actual) in enumerate(lines, 1):
        sheet.write_row(i, 0, [item, planned, actual])
        sheet.write_formula(i, 3, f"=B{i + 1}-C{i + 1}", None, planned - actual)
    red = book.add_format({"bg_color": "#FFC7CE"})
    sheet.conditional_format("D2:D4", {"type": "cell", "criteria": "<", "value": 0, "format": red})
    sheet.set_column("A:D", 14)

for item, _, _, left in openpyxl.load_workbook("budget.xlsx", data_only=True).active.iter_rows(min_row=2):
    print(item.value, left.value, "OVER" if left.value < 0 else "ok")
