# Raise hardware prices by 10% in the XML catalogue and drop what is sold out.
import xml.etree.ElementTree as ET

NS = {"s": "https://example.com/stock"}
ET.register_namespace("s", NS["s"])
tree = ET.parse("docs/catalog.xml")
root = tree.getroot()
for item in root.findall("item"):
    if item.findtext("s:count", namespaces=NS) == "0":
        root.remove(item)
    elif item.get("category") == "hardware":
        item.find("price").text = f"{float(item.findtext('price')) * 1.1:.2f}"
ET.indent(tree)
tree.write("catalog_new.xml", encoding="utf-8", xml_declaration=True)
print(open("catalog_new.xml", encoding="utf-8").read())
