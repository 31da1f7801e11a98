"""Pickles a session's variables for the native engine, whose Python may be as old as 3.9. The session keeps them too.

Bytecode differs between versions, so a function is sent as a place in its script's source, and a class as its parts.
`talaria_session_objects.py` has the functions that make them again.
"""

import annotationlib
import ast
import contextlib
import dataclasses
import enum
import functools
import inspect
import linecache
import os
import pickle
import random
import sys
import types
import typing
from abc import ABCMeta
from collections.abc import Iterator
from typing import Any

import talaria_session_objects as objects
from talaria import command_line, script, wire
from talaria.bridge import SCRIPT_GLOBALS
from talaria.tracebacks import script_name

PROTOCOL = 4
# Each variable is written twice, and the host takes twice this.
MAX_BYTES = 256 * 1024 * 1024

SHARED_MODULES = ("talaria.bridge", "talaria.hermes_tools")
NOT_COPIED = """
    __annotate_func__ __annotations__ __annotations_cache__ __dataclass_fields__ __dataclass_params__ __dict__
    __firstlineno__ __orig_bases__ __parameters__ __slotnames__ __slots__ __static_attributes__ __type_params__
    __weakref__ _abc_impl
""".split()
FIELD_OPTIONS = "default default_factory init repr hash compare".split()
DATACLASS_OPTIONS = "init repr eq order unsafe_hash frozen".split()

Reduction = tuple[Any, ...]


def export() -> str:
    """Writes the pickles to descriptor 1, and returns JSON of where each is, and of all else that the session has."""
    # The script that calls this is not one of the session's.
    script._runs -= 1
    sources = {name: "".join(linecache.getlines(name)) for name in map(script_name, range(1, script._runs + 1))}
    imports = [node for source in sources.values() for node in _imports_in(source)]
    objects.set_sources(sources)

    variables = {
        name: value
        for name, value in vars(sys.modules["__main__"]).items()
        if name.isidentifier() and not name.startswith("__") and name != "inputs"
        if name not in SCRIPT_GLOBALS or value is not SCRIPT_GLOBALS[name]
    }
    output, named = _Output(), _named_objects(imports)
    apart, lost, together = {}, {}, None

    with contextlib.redirect_stdout(sys.stderr):
        for name, value in variables.items():
            try:
                apart[name] = output.dump(value, named, MAX_BYTES)
            except Exception as error:
                lost[name] = str(error) or type(error).__name__
        with contextlib.suppress(Exception):
            together = output.dump({name: variables[name] for name in apart}, named, 2 * MAX_BYTES)

    dotted = (alias.name for node in imports if isinstance(node, ast.Import) for alias in node.names)
    manifest = {
        "runs": script._runs,
        "sources": sources,
        "apart": apart,
        "together": together,
        "lost": lost,
        "submodules": [name for name in dotted if "." in name and name in sys.modules],
        "folder": _current_folder(),
        "path": [os.fspath(path) for path in sys.path if not os.fspath(path).startswith(("/lib/", "/talaria/"))],
        "environment": dict(os.environ.items() - command_line.STARTING_ENVIRONMENT.items()),
        "placeholder_path": command_line.PLACEHOLDER_PATH,
        "random": random.getstate(),
    }
    return wire.encode(manifest).decode()


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def _imports_in(source: str) -> Iterator[ast.Import | ast.ImportFrom]:
    # A script that is indented evenly can be parsed only as a block.
    for text in (source, f"if 1:\n{source}"):
        with contextlib.suppress(SyntaxError, ValueError):
            return (node for node in ast.walk(ast.parse(text)) if isinstance(node, (ast.Import, ast.ImportFrom)))
    return iter(())


def _named_objects(imports: list[ast.Import | ast.ImportFrom]) -> dict[int, Reduction]:
    """What is better found again by name: it may be one of our replacements, or be defined elsewhere there."""
    named: dict[int, Reduction] = {
        id(value): (objects.script_global, (name,)) for name, value in SCRIPT_GLOBALS.items()
    }

    for node in imports:
        if isinstance(node, ast.ImportFrom) and (module := sys.modules.get(name := node.module or "")):
            for member in (
                each for alias in node.names for each in (dir(module) if alias.name == "*" else [alias.name])
            ):
                value = vars(module).get(member)
                if value is not None and (callable(value) or name.partition(".")[0] in sys.stdlib_module_names):
                    named.setdefault(id(value), (objects.module_member, (name, member)))
    return named


class _Output:
    def __init__(self) -> None:
        self._size = self._limit = 0

    def dump(self, value: object, named: dict[int, Reduction], limit: int) -> tuple[int, int]:
        """Returns where the pickle starts and ends."""
        start, self._limit = self._size, limit
        _Pickler(self, named).dump(value)
        return start, self._size

    def write(self, data: bytes) -> None:
        rest = memoryview(data).cast("B")
        if self._size + len(rest) > self._limit:
            raise pickle.PicklingError(f"a session can carry only {MAX_BYTES >> 20} MB")

        self._size += len(rest)
        while rest:
            rest = rest[os.write(1, rest) :]


class _Pickler(pickle.Pickler):
    def __init__(self, output: _Output, named: dict[int, Reduction]) -> None:
        super().__init__(output, PROTOCOL)
        self._named = named

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self._named:
            return self._named[id(value)]
        if isinstance(value, types.ModuleType):
            return objects.module, (value.__name__,)
        if kind is types.FunctionType and value.__globals__ is vars(sys.modules["__main__"]):
            return _reduce_function(value)
        if isinstance(value, type):
            return _reduce_class(value) if value.__module__ == "__main__" else NotImplemented

        if kind.__module__.startswith("talaria") and kind.__module__ not in SHARED_MODULES:
            raise pickle.PicklingError(f"a {kind.__name__} cannot leave the sandbox")
        return _reduce_helper(value)


def _reduce_helper(value: Any) -> Any:
    """For what functions and classes are made of, and the decorators of the standard library that wrap them."""
    kind = type(value)

    if kind is types.CellType:
        try:
            return objects.empty_cell, (), (value.cell_contents,), None, None, objects.fill_cell
        except ValueError:
            return objects.empty_cell, ()
    if kind in (staticmethod, classmethod):
        return kind, (value.__func__,)
    if kind is property:
        return property, (value.fget, value.fset, value.fdel, value.__doc__)
    if kind is functools.cached_property:
        return kind, (value.func,), {"attrname": value.attrname}
    if kind is types.MappingProxyType:
        return objects.read_only, (dict(value),)
    if kind is annotationlib.ForwardRef:
        return str, (value.__forward_arg__,)
    if kind is typing.TypeVar and getattr(value, "__module__", None) in ("__main__", "typing"):
        return objects.type_variable, (value.__name__, value.__constraints__, value.__bound__)

    is_cached = kind is functools._lru_cache_wrapper
    if (is_cached or kind is types.FunctionType) and value.__module__ == "__main__":
        if is_cached:
            return objects.cached, (value.__wrapped__, value.cache_parameters())

        decorator = value.__code__.co_qualname.partition(".")[0]
        if decorator not in ("contextmanager", "asynccontextmanager"):
            raise pickle.PicklingError(f"{value.__name__} is wrapped by {decorator}, which would have to run again")
        return getattr(contextlib, decorator), (value.__wrapped__,)
    return NotImplemented


def _reduce_function(function: types.FunctionType) -> Reduction:
    code = function.__code__
    whole = objects.compiled.get(code.co_filename)
    alike = objects.functions_at(whole, code.co_name, code.co_firstlineno) if whole else []
    index = next((index for index, each in enumerate(alike) if each == code), None)
    if whole is None or index is None:
        raise pickle.PicklingError(f"the source of {function.__name__} is not in a script")

    place = (code.co_filename, code.co_name, code.co_firstlineno, index, len(alike))
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    attributes = {
        **{name: getattr(function, f"__{name}__") for name in "name qualname module doc defaults kwdefaults".split()},
        "annotations": annotationlib.get_annotations(function, format=annotationlib.Format.STRING),
        "dict": vars(function),
    }
    return objects.function, (place, cells), attributes, None, None, objects.fill_function


def _reduce_class(cls: Any) -> Reduction:
    own, metaclass = vars(cls), type(cls)
    annotations = annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    if typing.is_typeddict(cls):
        return objects.typed_dict, (cls.__name__, annotations, cls.__required_keys__, cls.__optional_keys__)

    for each in metaclass.__mro__:
        if each.__module__ != "__main__" and each not in (object, type, ABCMeta, enum.EnumType, type(typing.Protocol)):
            raise pickle.PicklingError(f"the class {cls.__name__} is built by {each.__module__}.{each.__name__}")

    attributes = {name: value for name, value in own.items() if name not in NOT_COPIED and not _is_generated(value)}
    attributes.update(__qualname__=cls.__qualname__, __annotations__=annotations)
    parts = {"attributes": attributes}
    made: Reduction

    if issubclass(cls, enum.Enum):
        if "__new_member__" in own and _is_from_script(own["__new_member__"]):
            raise pickle.PicklingError(f"the enum {cls.__name__} has a __new__, which would have to run again")
        members = {name: member._value_ for name, member in cls.__members__.items()}
        made = objects.enum_class, (cls.__name__, cls.__bases__, members)
        parts["attributes"] = _written_in_script(attributes, without=members)
        parts["members"] = {name: _written_in_script(vars(member)) for name, member in cls.__members__.items()}
    elif issubclass(cls, tuple) and "_fields" in own:
        made = objects.named_tuple, (cls.__name__, cls._fields, tuple(cls._field_defaults.values()))
        parts["attributes"] = _written_in_script(attributes, without=[*cls._fields, *objects.NAMED_TUPLE_NAMES])
    else:
        namespace = {name: own[name] for name in ("__slots__", "__orig_bases__") if name in own}
        made = objects.plain_class, (metaclass, cls.__name__, cls.__bases__, namespace)

    if "__dataclass_params__" in own:
        parts["dataclass"] = {name: getattr(cls.__dataclass_params__, name) for name in DATACLASS_OPTIONS}
        parts["fields"] = {name: _describe_field(cls.__dataclass_fields__.get(name)) for name in annotations}
    return objects.shared_class, (id(cls), *made), parts, None, None, objects.fill_class


def _is_from_script(value: object) -> bool:
    return isinstance(value, types.FunctionType) and value.__code__.co_filename.startswith("<script")


def _is_generated(value: Any) -> bool:
    """Whether `dataclass`, `Protocol` or `__slots__` made it, and so will make it again."""
    if isinstance(value, types.MemberDescriptorType):
        return True
    if not isinstance(value, types.FunctionType) or _is_from_script(inspect.unwrap(value)):
        return False
    return inspect.unwrap(value).__code__.co_filename == "<string>" or value.__name__ in (
        "_replace",
        "_no_init_or_replace_init",
    )


def _written_in_script(attributes: Any, without: Any = ()) -> dict[str, Any]:
    """Leaves out what `enum` and `namedtuple` keep for themselves, which differs between versions."""

    def is_kept(name: str, value: object) -> bool:
        is_special = name.startswith("_") and name.endswith("_")
        is_text = name in ("__qualname__", "__doc__", "__annotations__")
        return not is_special or is_text or _is_from_script(getattr(value, "__func__", value))

    return {name: value for name, value in attributes.items() if name not in without and is_kept(name, value)}


def _describe_field(field: Any) -> tuple[bool, dict[str, Any]] | None:
    """Whether it is an `InitVar`, and the arguments of `dataclasses.field`. None for what is not a field."""
    if field is None or field._field_type.name == "_FIELD_CLASSVAR":
        return None

    options = {name: getattr(field, name) for name in FIELD_OPTIONS if getattr(field, name) is not dataclasses.MISSING}
    options.update({"kw_only": True} if field.kw_only else {}, metadata=dict(field.metadata))
    return field._field_type.name == "_FIELD_INITVAR", options
