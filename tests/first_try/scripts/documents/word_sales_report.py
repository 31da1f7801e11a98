# Write a Word report with a table of revenue per product.
from collections import Counter

from docx import Document
from docx.shared import Pt

from helpers import load_sales, money

revenue = Counter()
for sale in load_sales():
    revenue[sale["product"]] += sale["revenue"]

doc = Document()
doc.styles["Normal"].font.size = Pt(11)
doc.add_heading("Sales report", 0)
doc.add_paragraph("Total revenue was ").add_run(money(revenue.total())).bold = True
table = doc.add_table(rows=0, cols=2, style="Light Grid Accent 1")
for product, amount in revenue.most_common():
    left, right = table.add_row().cells
    left.text, right.text = product, money(amount)
doc.save("report.docx")

saved = Document("report.docx")
for paragraph in saved.paragraphs:
    print(f"[{paragraph.style.name}] {paragraph.text}")
for row in saved.tables[0].rows:
    print(" | ".join(cell.text for cell in row.cells))
