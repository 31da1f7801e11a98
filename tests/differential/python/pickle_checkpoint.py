import copy
import enum
import pickle
from dataclasses import dataclass, field
from typing import NamedTuple


class State(enum.Enum):
    OPEN = 1


class Point(NamedTuple):
    x: int


@dataclass
class Task:
    name: str
    state: State = State.OPEN
    points: list[Point] = field(default_factory=list)


def double(n):
    return 2 * n


with open("checkpoint.pkl", "wb") as f:
    pickle.dump([Point(1)], f, protocol=4)
    pickle.dump(double, f, protocol=4)
with open("checkpoint.pkl", "rb") as f:
    points, function = pickle.load(f), pickle.load(f)

# In memory, since versions of CPython write an enum differently.
task = pickle.loads(pickle.dumps(Task("a", points=points)))
print(copy.deepcopy(task), function(4), type(task))
