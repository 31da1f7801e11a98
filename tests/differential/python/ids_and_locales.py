import locale
import random

random.seed(7)
print(random.sample(range(10**9, 10**10), 3), random.choices(range(10**12, 0, -7), k=2))
print(random.choice(range(2**40)), random.Random(1).choice(range(-(10**15), 10**15, 3)), random.choice("abc"))

for empty in ([], range(0)):
    try:
        random.choice(empty)
    except IndexError as error:
        print(error)

saved = locale.setlocale(locale.LC_ALL)
for name in ("", "C", "xx_YY.UTF-8", saved):
    try:
        print(bool(locale.setlocale(locale.LC_ALL, name)))
    except locale.Error as error:
        print(str(error).partition(".")[0])
