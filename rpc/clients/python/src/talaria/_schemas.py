"""JSON Schemas of types, in the form that the server checks and that models read."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError

from ._json import dumps
from ._records import Json


class _PlainSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def str_schema(self, schema: Any) -> Json:
        # pydantic checks a pattern. The server would read it as JavaScript, whose syntax and `\w` differ.
        described = super().str_schema(schema)
        if pattern := described.pop("pattern", None):
            described["$comment"] = f"Pattern: {pattern}"
        return described

    def encode_default(self, dft: Any) -> Any:
        encoded = super().encode_default(dft)
        try:
            dumps(encoded)
        except ValueError as error:
            # Leaves out a default such as math.inf.
            raise PydanticSerializationError(str(error)) from error
        return encoded


def schema_of(adapter: TypeAdapter[Any], mode: Any) -> Json:
    schema = adapter.json_schema(mode=mode, schema_generator=_PlainSchema)
    schema.pop("title", None)
    _describe_patterns(schema)
    return schema


def _describe_patterns(part: object) -> None:
    """Moves the comments of `str_schema` into the descriptions, which pydantic sets only afterwards."""
    if isinstance(part, dict) and str(part.get("$comment")).startswith("Pattern: "):
        part["description"] = f"{part.get('description', '')} {part.pop('$comment')}".strip()
    elif isinstance(part, (dict, list)):
        for inner in part.values() if isinstance(part, dict) else part:
            _describe_patterns(inner)
