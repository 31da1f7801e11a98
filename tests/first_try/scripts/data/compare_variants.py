# Decide whether variant B of the experiment beats variant A.
import pandas as pd
from scipy import stats

df = pd.read_csv("data/experiment.csv")
a, b = (df[df.variant == v] for v in "AB")
print(f"Conversion: A {a.converted.mean():.2%}, B {b.converted.mean():.2%}")

chi2, p, dof, _ = stats.chi2_contingency(pd.crosstab(df.variant, df.converted))
print(f"Chi-squared {chi2:.3f} (dof {dof}), p = {p:.4f}")
t = stats.ttest_ind(a.seconds, b.seconds, equal_var=False)
print(f"Time on page: t = {t.statistic:.3f}, p = {t.pvalue:.4f}")
print(f"Mann-Whitney p = {stats.mannwhitneyu(a.seconds, b.seconds).pvalue:.4f}")
print("Significant" if p < 0.05 else "Not significant", "at the 5% level")
