# Find unused imports and the order in which the project's modules depend on each other.
import ast
from graphlib import TopologicalSorter
from pathlib import Path

graph = {}
for path in sorted(Path("project/inventory").glob("[!_]*.py")):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    used = {n.id for n in nodes if isinstance(n, ast.Name)}
    imports = [n for n in nodes if isinstance(n, (ast.Import, ast.ImportFrom))]
    unused = [a.name for n in imports for a in n.names if (a.asname or a.name) not in used]
    print(f"{path.name}: unused {unused}")
    modules = [n.module for n in imports if isinstance(n, ast.ImportFrom)]
    graph[f"inventory.{path.stem}"] = [m for m in modules if m.startswith("inventory")]

print(" < ".join(TopologicalSorter(graph).static_order()))
