# Fill in a Word letter template for each of the first three customers.
import csv
from pathlib import Path

import docx

template = docx.Document()
template.sections[0].header.paragraphs[0].text = "Example shop"
template.add_paragraph("Dear {{customer}},")
template.add_paragraph("Your {{segment}} plan has been active since {{signup_date}}.")
template.save("template.docx")

Path("letters").mkdir(exist_ok=True)
with open("data/customers.csv") as f:
    for customer in list(csv.DictReader(f))[:3]:
        letter = docx.Document("template.docx")
        for run in (run for p in letter.paragraphs for run in p.runs):
            for key, value in customer.items():
                run.text = run.text.replace("{{" + key + "}}", value)
        letter.save(f"letters/{customer['customer']}.docx")

for path in sorted(Path("letters").glob("*.docx")):
    print(path.name, "->", " ".join(p.text for p in docx.Document(str(path)).paragraphs))
