import email
import email.policy
import mimetypes
import xml.etree.ElementTree as ET
from email.message import EmailMessage

tree = ET.parse("data/feed.xml")
ET.SubElement(tree.getroot(), "item", id="3")
ET.indent(tree)
tree.write("feed.xml", encoding="utf-8", xml_declaration=True)
message = EmailMessage()
message["Subject"] = ", ".join(title.text for title in tree.iter("title"))
message.set_content("See the attachment.")
main, sub = mimetypes.guess_type("data/sales.csv")[0].split("/")
message.add_attachment(open("data/sales.csv", "rb").read(), maintype=main, subtype=sub, filename="sales.csv")
message.set_boundary("part")
with open("digest.eml", "wb") as f:
    f.write(bytes(message))
parsed = email.message_from_binary_file(open("digest.eml", "rb"), policy=email.policy.default)
print(parsed["Subject"], [part.get_content_type() for part in parsed.walk()])
