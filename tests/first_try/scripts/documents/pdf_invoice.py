# Generate a PDF invoice for the first order and check its text.
import json

from pypdf import PdfReader
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

with open("data/orders.json") as f:
    order = json.load(f)[0]
rows = [["Item", "Qty", "Amount"]] + [[i["sku"], i["qty"], f"{i['qty'] * i['price']:.2f}"] for i in order["items"]]
table = Table(rows, style=[("GRID", (0, 0), (-1, -1), 0.5, colors.grey), ("ALIGN", (1, 0), (-1, -1), "RIGHT")])
heading = Paragraph(f"Invoice {order['id']}", getSampleStyleSheet()["Title"])
SimpleDocTemplate("invoice.pdf", pagesize=A4, title="Invoice").build([heading, Spacer(1, 12), table])

reader = PdfReader("invoice.pdf")
print("Title:", reader.metadata.title, "- pages:", len(reader.pages))
print(" ".join(reader.pages[0].extract_text().split()))
