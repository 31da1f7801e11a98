# Clean up a messy contact export and save the result.
import pandas as pd

df = pd.read_csv("data/messy_contacts.csv")
before = len(df)
df.columns = df.columns.str.strip().str.lower().str.replace(r"\W+", "_", regex=True)
df["e_mail"] = df["e_mail"].str.strip().str.lower()
df["city"] = df["city"].str.strip().str.title().fillna("Unknown")
df["joined"] = pd.to_datetime(df["joined"], format="mixed", errors="coerce")
df["balance"] = pd.to_numeric(df["balance"].str.replace(r"[$,]", "", regex=True), errors="coerce")
df["valid_email"] = df["e_mail"].str.match(r"[^@]+@[^@]+\.\w+$", na=False)
df = df.drop_duplicates()
df.to_csv("contacts_clean.csv", index=False)

print(f"Removed {before - len(df)} duplicate row(s)")
with open("contacts_clean.csv", encoding="utf-8") as f:
    print(f.read())
