# Merge two PDFs, add bookmarks, rotate the last page and set a password.
from pypdf import PdfReader, PdfWriter
from reportlab.pdfgen import canvas

writer = PdfWriter()
for name, pages in [("contract", 2), ("appendix", 1)]:
    pdf = canvas.Canvas(f"{name}.pdf")
    for page in range(1, pages + 1):
        pdf.drawString(72, 750, f"{name} page {page}")
        pdf.showPage()
    pdf.save()
    writer.append(f"{name}.pdf", outline_item=name.title())
writer.pages[-1].rotate(90)
writer.encrypt("demo")
writer.write("merged.pdf")

reader = PdfReader("merged.pdf")
print("Encrypted:", reader.is_encrypted)
reader.decrypt("demo")
print("Bookmarks:", [item.title for item in reader.outline])
for page in reader.pages:
    print(page.extract_text().strip(), "- rotation", page.rotation)
