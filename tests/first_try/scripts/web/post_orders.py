# Place several orders through the API and report why any are refused.
import requests

with open("site_url.txt") as f:
    endpoint = f.read().strip() + "/api/orders"

print("Without a token:", requests.post(endpoint, json={}, timeout=10).status_code)
for product_id, quantity in [(2, 3), (2, 500), (99, 1)]:
    try:
        response = requests.post(
            endpoint,
            json={"product_id": product_id, "quantity": quantity},
            headers={"Authorization": "Bearer demo-token"},
            timeout=10,
        )
        response.raise_for_status()
        print("Created", response.json())
    except requests.HTTPError as error:
        print("Refused", error.response.status_code, error.response.json()["error"])
