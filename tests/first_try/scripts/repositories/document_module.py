# Load the pricing module from its path, list its functions and run its doctests.
import doctest
import importlib.util
import inspect
from pathlib import Path

source = Path(__file__).resolve().parent / "project" / "inventory" / "pricing.py"
spec = importlib.util.spec_from_file_location("pricing", source)
pricing = importlib.util.module_from_spec(spec)
spec.loader.exec_module(pricing)

for name, function in inspect.getmembers(pricing, inspect.isfunction):
    summary = (inspect.getdoc(function) or "Undocumented.").splitlines()[0]
    print(f"- `{name}{inspect.signature(function)}`: {summary}")
results = doctest.testmod(pricing)
print(f"Doctests: {results.attempted} attempted, {results.failed} failed")
