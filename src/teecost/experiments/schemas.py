"""JSON schemas for the settings of experiments. A config's values arrive as text."""

from typing import Any

BOOLEAN = {"description": "true or false", "enum": ["true", "false"]}


def whole_number(digits: int) -> dict[str, Any]:
    return {
        "description": f"a whole number from 1 to {'9' * digits}",
        "type": "string",
        "pattern": rf"^[1-9][0-9]{{0,{digits - 1}}}$(?!\n)",
    }


def list_of(items: dict[str, Any], example: str) -> dict[str, Any]:
    return {
        "description": f"a list without repeats, such as `[{example}]`",
        "type": "array",
        "minItems": 1,
        "uniqueItems": True,
        "items": items,
    }
