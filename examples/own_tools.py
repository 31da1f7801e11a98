from talaria import Talaria


def price(item: str) -> float:
    """Returns the price of an item, in euros."""
    return {"tea": 3.5, "cake": 4.25}[item]


with Talaria.start() as talaria:
    print(talaria.execute("sum(tools.price(item=name) for name in ['tea', 'cake'])", tools=[price]).result)
