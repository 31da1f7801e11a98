# Compare how fast a loan is repaid at three monthly payments and save an SVG chart.
import xml.etree.ElementTree as ET

import matplotlib.pyplot as plt

for payment in (400, 550, 800):
    balances, interest = [20_000.0], 0.0
    while balances[-1] > 0:
        charge = balances[-1] * 0.065 / 12
        interest += charge
        balances.append(max(0, balances[-1] + charge - payment))
    plt.plot(balances, label=f"{payment} a month")
    print(f"{payment}: {len(balances) - 1} months, {interest:,.2f} interest")

plt.xlabel("Month")
plt.legend()
plt.grid(alpha=0.3)
plt.savefig("loan.svg")
plt.show()
print("Root element:", ET.parse("loan.svg").getroot().tag)
