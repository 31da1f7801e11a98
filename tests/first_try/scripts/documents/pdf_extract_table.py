# Extract the table from a PDF statement and add up its amounts.
import pdfplumber
from reportlab.platypus import SimpleDocTemplate, Table

rows = [["Date", "Text", "Amount"], ["2024-05-01", "Rent", "-1200.00"], ["2024-05-03", "Sales", "2140.50"]]
SimpleDocTemplate("statement.pdf").build([Table(rows, style=[("GRID", (0, 0), (-1, -1), 1, "black")])])

with pdfplumber.open("statement.pdf") as pdf:
    header, *body = pdf.pages[0].extract_table()
records = [dict(zip(header, row)) for row in body]
for record in records:
    print(record)
print(f"Balance: {sum(float(r['Amount']) for r in records):.2f}")
