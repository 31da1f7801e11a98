# Log in to the demo account through the form and read the points balance.
import requests
from bs4 import BeautifulSoup

base = open("site_url.txt").read().strip()
session = requests.Session()
print("Before:", session.get(base + "/account").status_code)

form = BeautifulSoup(session.get(base + "/login").content, "lxml").form
fields = {field["name"]: field.get("value", "") for field in form.find_all("input")}
response = session.post(base + form["action"], data={**fields, "user": "customer_12", "password": "demo"})
print("Redirects:", [r.status_code for r in response.history], "then", response.status_code)
print("Cookies:", session.cookies.get_dict())
print(BeautifulSoup(response.content, "lxml").find(id="points").text)
