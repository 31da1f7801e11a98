import sys

from inventory.pricing import calc_total
from inventory.stock import Stock


def main(argv):
    try:
        print(calc_total(float(argv[0]), int(argv[1])))
    except:
        # TODO: say what was wrong
        print("usage: cli PRICE QUANTITY", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
