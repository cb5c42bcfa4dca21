"""Requests from keyword arguments."""

from collections.abc import Mapping
from typing import Any

from . import _api
from .keywords import settings

# These replace the prediction, and the other outputs add to it.
_ALONE = {"encoded", "reconstruction"}


def request_from(
    name: str, kind: type, keywords: Mapping[str, Any], /, **fields: Any
) -> tuple[Any, Any]:
    """The request message `name`, and the ReadOptions for its file."""
    request, file = _api.build(name, fields), _api.build("File", {})
    has_spec = "spec" in request.DESCRIPTOR.fields_by_name
    outputs: list[str] = []
    set_by: dict[str, str] = {}
    for keyword, sets, value in settings(kind, keywords):
        try:
            if sets.field == "outputs":
                outputs += filter(None, [sets.convert(bool(value))])
                continue
            if set_by.setdefault(sets.field, keyword) != keyword:
                raise ValueError(f"give it or {set_by[sets.field]}=, not both")
            message = file if sets.field.startswith("options.") else request
            path = sets.field if has_spec else sets.field.removeprefix("spec.")
            _api.fill_field(message, path, sets.convert(value))
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"{keyword}= is invalid: {error}") from None
    if outputs:
        alone = not _ALONE.isdisjoint(outputs)
        if alone and (len(outputs) > 1 or request.HasField("interval")):
            raise ValueError(
                "encoded= and reconstruct= give only their own columns; ask for no other"
            )
        _api.fill_field(request, "outputs", outputs if alone else ["prediction", *outputs])
    return request, file.options
