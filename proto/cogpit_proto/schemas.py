"""Asks a model to keep its reply to a JSON schema."""

from typing import Any


def with_schema(request: dict[str, Any], schema: object) -> dict[str, Any]:
    """Returns those fields of a Messages request, with the schema added to their `output_config`."""
    wanted = {"format": {"type": "json_schema", "schema": schema}}
    return request | {"output_config": request.get("output_config", {}) | wanted}
