# Validate the orders against a model and total the valid ones.
import json
from typing import Literal

from pydantic import BaseModel, Field, ValidationError
from tqdm import tqdm


class Item(BaseModel):
    sku: str
    qty: int = Field(gt=0)
    price: float


class Order(BaseModel):
    id: int
    status: Literal["paid", "shipped", "refunded"]
    items: list[Item]


total = 0
with open("data/orders.json") as f:
    for raw in tqdm(json.load(f), desc="Validating"):
        try:
            total += sum(item.qty * item.price for item in Order.model_validate(raw).items)
        except ValidationError as error:
            print(f"Order {raw['id']}:", [(e["loc"], e["type"]) for e in error.errors()])
print(f"Valid orders total {total:.2f}")
