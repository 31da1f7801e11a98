"""Turns a plain function into a tool: its schemas, and the conversion of its arguments."""

import functools
import inspect
import re
import sys
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, cast, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.errors import PydanticInvalidForJsonSchema, PydanticSchemaGenerationError
from pydantic.fields import FieldInfo
from typing_extensions import NotRequired, Required, TypedDict

from ._errors import ToolError
from ._json import dumps
from ._records import Json
from ._schemas import schema_of

_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


class Tool:
    """A function that scripts can call. Wrap one yourself only to set its name, description or effects."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        effects: Sequence[str] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"A tool must be a function, not {function!r}.")

        inner, bound = _unwrap(function)
        self.function = function
        self.name: str = name or getattr(inner, "__name__", type(inner).__name__)

        summary, notes = _read_docstring(inner)
        self.description = description or summary or self.name.replace("_", " ")
        self.effects = None if effects is None else list(effects)
        self._is_async = is_async(inner)

        signature = inspect.signature(function)
        try:
            self._read_parameters(inner, signature, notes, bound)
        except (NameError, PydanticUserError):
            unsendable = _unsendable(self.name, inner, signature, bound)
            self._read_parameters(inner, signature, notes, bound | unsendable)
        self.output_schema = _output_schema(inner, signature.return_annotation)

    def _read_parameters(
        self, inner: Callable[..., Any], signature: inspect.Signature, notes: dict[str, str], hidden: set[str]
    ) -> None:
        parameters = [each for each in signature.parameters.values() if each.name not in hidden]
        self._named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        takes_more = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self._hidden = hidden

        self._arguments = _arguments_model(inner, self._named, notes, takes_more)
        self.input_schema = schema_of(TypeAdapter(self._arguments), "validation")

    def _definition(self) -> Json:
        fields = ("name", "description", "input_schema", "output_schema", "effects")
        return {key: getattr(self, key) for key in fields if getattr(self, key) is not None}

    def _call(self, given: Json) -> Any:
        values = self._validate(given)
        args, kwargs = [], dict(values.model_extra or {})
        if fixed := self._hidden & kwargs.keys():
            raise ToolError(f"{self.name} does not take {', '.join(sorted(fixed))}.", code="invalid_arguments")

        for index, parameter in enumerate(self._named):
            # The function's own default is not copied, since it may be a sentinel.
            is_set = parameter.name in given or isinstance(parameter.default, FieldInfo)
            value = (
                getattr(values, f"p{index}") if is_set or parameter.default is parameter.empty else parameter.default
            )
            if parameter.kind is parameter.POSITIONAL_ONLY:
                args.append(value)
            else:
                kwargs[parameter.name] = value
        return self.function(*args, **kwargs)

    def _validate(self, given: Json) -> BaseModel:
        try:
            return self._arguments.model_validate(given)
        except ValidationError:
            pass

        try:
            # A strict model takes a date or an enum as a string only from JSON.
            return self._arguments.model_validate_json(dumps(given))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ToolError("; ".join(problems), code="invalid_arguments") from error


ToolLike = Tool | Callable[..., Any]
Tools = Iterable[ToolLike] | Mapping[str, ToolLike]


def tools_by_name(tools: Tools) -> dict[str, Tool]:
    if callable(tools):
        raise TypeError("tools must be a list of functions, such as tools=[price].")

    made = (
        [_renamed(each, name) for name, each in tools.items()]
        if isinstance(tools, Mapping)
        else [each if isinstance(each, Tool) else Tool(each) for each in tools]
    )
    named: dict[str, Tool] = {}
    for tool in made:
        if not _NAME.fullmatch(tool.name):
            raise TypeError(f"{tool.name!r} is not a tool name. Name it with tools={{'name': function}}.")
        if named.setdefault(tool.name, tool) is not tool:
            raise TypeError(f"Two tools are named {tool.name}. Name them with tools={{'name': function}}.")
    return named


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _renamed(tool: ToolLike, name: str) -> Tool:
    if not isinstance(tool, Tool):
        return Tool(tool, name=name)
    if tool.name == name:
        return tool
    is_described = tool.description != tool.name.replace("_", " ")
    return Tool(tool.function, name=name, description=tool.description if is_described else None, effects=tool.effects)


def _unwrap(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """The keywords that a partial has bound are hidden from scripts, since they often hold a key or a user's id."""
    bound: set[str] = set()
    while isinstance(function, functools.partial):
        bound |= function.keywords.keys()
        function = function.func
    return function, bound


def _read_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """Returns the description of the function, and those of its parameters."""
    text = inspect.getdoc(function) or ""
    try:
        parsed = docstring_parser.parse(text)
    except docstring_parser.ParseError:
        return text, {}

    notes = {each.arg_name: each.description for each in parsed.params if each.description}
    if not notes:
        return text, {}

    others = [each for each in parsed.meta if each not in parsed.params and each.description]
    sections = [f"{' '.join([each.args[0].capitalize(), *each.args[1:]])}: {each.description}" for each in others]
    return "\n".join([(parsed.description or "").strip(), *sections]).strip(), notes


def _resolve(function: Callable[..., Any], hint: Any) -> Any:
    """Evaluates one hint, so that another that exists only for type checkers does no harm."""
    if hint is inspect.Parameter.empty:
        return Any

    inner = inspect.unwrap(function)
    module = sys.modules.get(getattr(inner, "__module__", ""))
    names = getattr(inner, "__globals__", vars(module) if module else {})
    hint = get_type_hints(SimpleNamespace(__annotations__={"hint": hint}), names, include_extras=True)["hint"]
    return hint if sys.version_info >= (3, 12) else _with_new_typed_dicts(hint, ())


def _with_new_typed_dicts(hint: Any, outer: tuple[Any, ...]) -> Any:
    """Before Python 3.12, pydantic takes only the TypedDict of typing_extensions."""
    if typing.is_typeddict(hint):
        if hint in outer:
            return dict[str, Any]

        fields = {}
        for name, field in get_type_hints(hint, include_extras=True).items():
            field = _with_new_typed_dicts(field, (*outer, hint))
            is_marked = get_origin(field) in (Required, NotRequired)
            fields[name] = field if is_marked or name in hint.__required_keys__ else NotRequired[field]
        return cast(Any, TypedDict)(hint.__name__, fields)

    args = get_args(hint)
    new_args = tuple(_with_new_typed_dicts(each, outer) for each in args)
    if all(new is old for new, old in zip(new_args, args, strict=True)):
        return hint

    origin: Any = typing.Union if get_origin(hint) is UnionType else get_origin(hint)
    return origin[new_args if len(new_args) > 1 else new_args[0]]


def _arguments_model(
    function: Callable[..., Any], parameters: list[inspect.Parameter], notes: dict[str, str], takes_more: bool
) -> type[BaseModel]:
    # The real names are aliases, because a model's field cannot be called `json`, `copy` or `_id`.
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        hint, default = _resolve(function, parameter.annotation), parameter.default
        if default is None and hint is not Any and get_origin(hint) is not Annotated:
            hint = hint | None
        if isinstance(default, FieldInfo):
            hint, default = Annotated[hint, default], parameter.empty
        if parameter.name in notes:
            hint = Annotated[hint, Field(description=notes[parameter.name])]

        hint = Annotated[hint, Field(alias=parameter.name)]
        fields[f"p{index}"] = hint if default is parameter.empty else (hint, default)

    return create_model("Arguments", __config__=ConfigDict(extra="allow" if takes_more else "forbid"), **fields)


def _unsendable(tool: str, function: Callable[..., Any], signature: inspect.Signature, bound: set[str]) -> set[str]:
    """The parameters whose type JSON cannot hold, such as a connection. Raises unless each can keep its default."""
    names = set()
    for each in signature.parameters.values():
        if each.name in bound or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue

        try:
            schema_of(TypeAdapter(_arguments_model(function, [each], {}, False)), "validation")
        except (PydanticSchemaGenerationError, PydanticInvalidForJsonSchema) as error:
            if each.default is each.empty or isinstance(each.default, FieldInfo) or each.kind is each.POSITIONAL_ONLY:
                raise TypeError(
                    f"A script cannot pass {each.name} to the tool {tool}, because JSON cannot hold its type. "
                    f"Bind it with functools.partial(function, {each.name}=...)."
                ) from error
            names.add(each.name)
        except (NameError, PydanticUserError) as error:
            raise TypeError(f"The type hint of {each.name} in the tool {tool} cannot be read: {error}") from error
    return names


def _output_schema(function: Callable[..., Any], hint: Any) -> Json | None:
    try:
        return schema_of(TypeAdapter(_resolve(function, hint)), "serialization") or None
    except (NameError, PydanticUserError):
        # Such as a DataFrame, which is converted when it is returned.
        return None
