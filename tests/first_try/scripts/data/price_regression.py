# Estimate what area, rooms and age add to a house price, with confidence intervals.
import pandas as pd
import statsmodels.formula.api as smf

df = pd.read_csv("data/housing.csv")
fit = smf.ols("price ~ area + rooms + age", data=df).fit()
table = fit.conf_int().set_axis(["low", "high"], axis=1).assign(coef=fit.params, p=fit.pvalues)
print(table.round(3).to_string())
print(f"Adjusted R2: {fit.rsquared_adj:.3f}")
flat = pd.DataFrame({"area": [90], "rooms": [3], "age": [15]})
print(f"Predicted price: {fit.predict(flat).iloc[0]:.1f}")
