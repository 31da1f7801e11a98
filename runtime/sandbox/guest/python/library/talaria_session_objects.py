"""What the pickles of `talaria_session_export.py` call on the native engine. None of it runs a script's own code."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import enum
import functools
import importlib
import sys
import types
import typing
from abc import ABCMeta
from collections.abc import Callable
from typing import Any

from talaria.bridge import SCRIPT_GLOBALS
from talaria.evaluation import compile_script

NAMED_TUPLE_NAMES = ("_fields", "_field_defaults", "_make", "_replace", "_asdict")

compiled: dict[str, types.CodeType] = {}
_sources: dict[str, str] = {}
_classes: dict[int, type] = {}
_filled: set[int] = set()
# A class gets its `__init_subclass__` last, or making its subclasses would run that again.
_subclass_hooks: list[tuple[type, object]] = []


def set_sources(sources: dict[str, str]) -> None:
    """Also gives tracebacks the lines of these scripts."""
    _sources.update(sources)
    for name, source in sources.items():
        with contextlib.suppress(SyntaxError, ValueError):
            compiled[name] = _compile(source, name)


def finish() -> None:
    """Call it when all pickles have been loaded."""
    for cls, hook in _subclass_hooks:
        type.__setattr__(cls, "__init_subclass__", hook)


def shared_class(key: int, make: Callable[..., type], arguments: tuple[Any, ...]) -> type:
    """Several pickles may hold one class, and its instances must all be of the same one."""
    if key not in _classes:
        _classes[key] = make(*arguments)
    return _classes[key]


def script_global(name: str) -> object:
    return SCRIPT_GLOBALS[name]


def module(name: str) -> types.ModuleType:
    return importlib.import_module(name)


def module_member(name: str, member: str) -> object:
    return getattr(__import__(name, fromlist=[member]), member)


def read_only(mapping: dict[Any, Any]) -> object:
    return types.MappingProxyType(mapping)


def type_variable(name: str, constraints: tuple[Any, ...], bound: Any) -> object:
    make: Any = typing.TypeVar
    return make(name, *constraints, bound=bound)


def cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def empty_cell() -> types.CellType:
    return types.CellType()


def fill_cell(cell: types.CellType, contents: tuple[object]) -> None:
    cell.cell_contents = contents[0]


def functions_at(code: types.CodeType, name: str, line: int) -> list[types.CodeType]:
    """There are several only where one line has several lambdas."""
    found = [code] if (code.co_name, code.co_firstlineno) == (name, line) else []
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return found + [each for constant in inner for each in functions_at(constant, name, line)]


def function(place: tuple[str, str, int, int, int], cells: dict[str, types.CellType]) -> types.FunctionType:
    script, name, line, index, count = place
    alike = functions_at(compiled.get(script) or _compile_around(script, line), name, line)
    if len(alike) != count:
        raise LookupError(f"{name} cannot be told from the other functions in line {line} of {script}")

    closure = tuple(cells[variable] for variable in alike[index].co_freevars)
    return types.FunctionType(alike[index], vars(sys.modules["__main__"]), closure=closure)


def fill_function(made: types.FunctionType, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(made, f"__{name}__", value)


def _compile(source: str, name: str) -> types.CodeType:
    import warnings

    # The sandbox has shown them already.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile_script(source, name)


def _compile_around(script: str, line: int) -> types.CodeType:
    """For a script with syntax that is too new here. It compiles only the statement that this line is a part of."""
    lines = _sources[script].split("\n")
    starts = [number for number, text in enumerate(lines) if text[:1].isidentifier() or text.startswith("@")]
    first = max((number for number in starts if number < line), default=0)
    while first > 0 and lines[first - 1].startswith("@"):
        first -= 1

    try:
        # A line may start in the first column and still belong to the statement, as `else:` does.
        for end in (number for number in starts if number >= line):
            with contextlib.suppress(SyntaxError):
                return _compile("\n" * first + "\n".join(lines[first:end]), script)
        return _compile("\n" * first + "\n".join(lines[first:]), script)
    finally:
        # This puts the whole source back, for tracebacks.
        with contextlib.suppress(SyntaxError):
            _compile(_sources[script], script)


def plain_class(metaclass: Any, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
    """A metaclass of the script's own is not called."""
    maker: Any = ABCMeta if issubclass(metaclass, ABCMeta) else type
    return maker.__new__(metaclass, name, bases, {"__module__": "__main__", **namespace})


def enum_class(name: str, bases: tuple[type, ...], members: dict[str, object]) -> type:
    def fill(namespace: dict[str, Any]) -> None:
        for key, value in {"__module__": "__main__", **members}.items():
            namespace[key] = value

    return types.new_class(name, bases, {"metaclass": enum.EnumMeta}, fill)


def named_tuple(name: str, fields: tuple[str, ...], defaults: tuple[object, ...]) -> type:
    return collections.namedtuple(name, fields, rename=True, defaults=defaults, module="__main__")


def typed_dict(name: str, annotations: dict[str, Any], required: frozenset[str], optional: frozenset[str]) -> object:
    make: Any = typing.TypedDict
    made = make(name, annotations, total=not optional)
    made.__module__, made.__required_keys__, made.__optional_keys__ = "__main__", required, optional
    return made


def fill_class(cls: Any, parts: dict[str, Any]) -> None:
    if id(cls) in _filled:
        return

    for name, value in parts["attributes"].items():
        if name == "__init_subclass__":
            _subclass_hooks.append((cls, value))
        else:
            type.__setattr__(cls, name, value)

    for name, attributes in parts.get("members", {}).items():
        vars(cls[name]).update(attributes)
    if "dataclass" in parts:
        _add_dataclass_methods(cls, parts["dataclass"], parts["fields"])
    _filled.add(id(cls))


def _add_dataclass_methods(cls: Any, options: dict[str, bool], described: dict[str, Any]) -> None:
    """The generated methods have no source, so `dataclass` makes them again. It is shown only the fields."""
    fields = {name: field for name, field in described.items() if field}
    before = {name: value for name, value in vars(cls).items() if name in fields}
    before["__annotations__"] = cls.__annotations__

    cls.__annotations__ = {
        name: dataclasses.InitVar if is_init_var else before["__annotations__"][name]
        for name, (is_init_var, _) in fields.items()
    }
    for name, (_, arguments) in fields.items():
        setattr(cls, name, dataclasses.field(**arguments))
    dataclasses.dataclass(**options)(cls)

    for name, value in before.items():
        setattr(cls, name, value)
