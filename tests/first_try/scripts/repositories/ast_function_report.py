# Report each function's signature, complexity and whether it has a docstring.
import ast
import glob

BRANCHES = (ast.If, ast.For, ast.While, ast.ExceptHandler, ast.BoolOp, ast.comprehension)


class Reporter(ast.NodeVisitor):
    def visit_FunctionDef(self, node):
        complexity = 1 + sum(isinstance(child, BRANCHES) for child in ast.walk(node))
        note = "" if ast.get_docstring(node) else ", no docstring"
        print(f"  {node.lineno:>3} {node.name}({ast.unparse(node.args)}): complexity {complexity}{note}")
        self.generic_visit(node)


for filename in sorted(glob.glob("project/**/*.py", recursive=True)):
    print(filename)
    with open(filename) as f:
        Reporter().visit(ast.parse(f.read(), filename))
