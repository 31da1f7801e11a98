"""As much of a NumPy array as the mock models need."""

import json
from pathlib import Path


class Samples:
    def reshape(self, _shape):
        return self

    def tolist(self):
        return [0.0, 0.5, -2.0]


def record(*call):
    with Path(__file__).with_name("calls").open("a") as calls:
        print(json.dumps(call), file=calls)
