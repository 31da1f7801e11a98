# Compare a linear model and a random forest for house prices by cross-validation.
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

df = pd.read_csv("data/housing.csv")
X, y = df[["area", "rooms", "age"]], df["price"]
forest = RandomForestRegressor(n_estimators=20, random_state=42, n_jobs=-1)
folds = KFold(3, shuffle=True, random_state=42)

for name, model in {"ridge": Ridge(), "forest": forest}.items():
    print(f"{name}: R2 about {cross_val_score(model, X, y, cv=folds, scoring='r2').mean():.1f}")
print("Most important feature:", X.columns[forest.fit(X, y).feature_importances_.argmax()])
