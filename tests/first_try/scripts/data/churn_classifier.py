# Train a churn model, evaluate it and save it for later.
import joblib
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

df = pd.read_csv("data/churn.csv")
X, y = df.drop(columns=["customer", "churned"]), df["churned"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
prepare = ColumnTransformer(
    [("num", StandardScaler(), ["tenure", "monthly_fee", "tickets"]), ("cat", OneHotEncoder(), ["plan"])]
)
joblib.dump(make_pipeline(prepare, LogisticRegression()).fit(X_train, y_train), "model.joblib")

model = joblib.load("model.joblib")
print(classification_report(y_test, model.predict(X_test), target_names=["stayed", "churned"]))
print(f"AUC: {roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]):.2f}")
