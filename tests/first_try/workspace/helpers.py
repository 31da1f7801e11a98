"""Helpers shared by the analysis scripts."""

import csv


def load_sales(path="data/sales.csv"):
    with open(path, newline="") as f:
        return [{**r, "revenue": int(r["quantity"]) * float(r["unit_price"])} for r in csv.DictReader(f)]


def money(amount):
    return f"${amount:,.2f}"
