# Route new support tickets to a team with a small text classifier.
import csv

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB

with open("data/tickets.csv") as f:
    texts, labels = zip(*((r["text"], r["label"]) for r in csv.DictReader(f)))
vectorizer = TfidfVectorizer(stop_words="english")
model = MultinomialNB(alpha=0.1).fit(vectorizer.fit_transform(texts), labels)

new = ["Where is my parcel?", "I need a refund for this invoice", "Forgot my password"]
for text, probabilities in zip(new, model.predict_proba(vectorizer.transform(new))):
    print(f"{text!r} -> {model.classes_[probabilities.argmax()]} ({probabilities.max():.2f})")
