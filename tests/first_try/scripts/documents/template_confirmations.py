# Render order confirmations from a Jinja template.
import json

from jinja2 import Environment, FileSystemLoader, StrictUndefined

env = Environment(loader=FileSystemLoader("templates"), trim_blocks=True, undefined=StrictUndefined)
env.filters["money"] = "${:,.2f}".format
template = env.get_template("order.txt.j2")

with open("data/orders.json") as f:
    orders = json.load(f)
for order in orders[:3]:
    print(template.render(order=order, total=sum(i["qty"] * i["price"] for i in order["items"])))
    print("-" * 30)
