# Find a function's turning points, an integral and a series symbolically.
import sympy as sp

x = sp.symbols("x", real=True)
f = x**3 - 6 * x**2 + 9 * x + 1
print("f'(x) =", sp.factor(sp.diff(f, x)))
for point in sorted(sp.solve(f.diff(x), x)):
    kind = "minimum" if f.diff(x, 2).subs(x, point) > 0 else "maximum"
    print(f"{kind} at x = {point}, f = {f.subs(x, point)}")
print("Area on [0, 3]:", sp.integrate(f, (x, 0, 3)))
print("Series:", sp.series(sp.sin(x) / x, x, 0, 6))
print("LaTeX:", sp.latex(f))
