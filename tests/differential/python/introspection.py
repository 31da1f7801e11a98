import inspect
import traceback
import warnings

import shop


def caller():
    return inspect.stack()[1].function


def main():
    print(caller(), inspect.signature(shop.total), inspect.getsource(shop.total).splitlines()[0])
    try:
        shop.total("2", 1.5)
    except TypeError as e:
        print([(frame.name, frame.lineno) for frame in traceback.extract_tb(e.__traceback__)])

    with warnings.catch_warnings(record=True) as caught:
        warnings.warn("careful")
    print(caught[0].message, caught[0].lineno)


main()
