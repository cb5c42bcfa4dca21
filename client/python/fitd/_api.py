"""Python's values to and from the messages of fitd.v1.

The classes are built at run time from descriptors, in a pool of their own. So no protoc's generated
code is needed, and a user's own stubs of the API can be loaded beside them.
"""

import dataclasses
import datetime
import functools
import numbers
from collections.abc import Mapping
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from . import messages
from .keywords import with_keywords

# The fields that hold the server's sentences, which name fields of the request.
_SENTENCES = {"message", "error", "advice", "summary", "help"}
_EPOCH = datetime.datetime.fromtimestamp(0, datetime.UTC)

_POOL = descriptor_pool.DescriptorPool()
METHODS: dict[str, Any] = {}
for _file in descriptor_pb2.FileDescriptorSet.FromString(
    resources.files(__package__).joinpath("api.binpb").read_bytes()
).file:
    _POOL.AddSerializedFile(_file.SerializeToString())
    for _service in _POOL.FindFileByName(_file.name).services_by_name.values():
        METHODS.update(_service.methods_by_name)
_FACTORY: Any = message_factory
# Protocol Buffers 4.22 replaced the second with the first.
_class_of = (
    getattr(_FACTORY, "GetMessageClass", None) or _FACTORY.MessageFactory(_POOL).GetPrototype
)


@functools.cache
def message_class(name: str) -> Any:
    return _class_of(_POOL.FindMessageTypeByName(f"fitd.v1.{name}"))


def build(name: str, fields: Mapping[str, Any]) -> Any:
    """The message with these fields. A key may be a path, and a later one overrides an earlier."""
    message = message_class(name)()
    _fill(message, fields)
    return message


def _is_map(field: Any) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def _is_list(value: Any) -> bool:
    return hasattr(value, "extend")


def _enum_prefix(enum: Any) -> str:
    return str(enum.values[0].name.removesuffix("UNSPECIFIED"))


def _scalar(field: Any, value: Any) -> Any:
    enum = field.enum_type
    if enum is None:
        return value.item() if isinstance(value, np.generic) else value
    prefix = _enum_prefix(enum)
    found = enum.values_by_name.get(prefix + str(value).upper().removeprefix(prefix))
    if found is None and value != "":
        choices = ", ".join(repr(v.name.removeprefix(prefix).lower()) for v in enum.values[1:])
        raise ValueError(f"it takes {choices}, not {value!r}")
    return found.number if found else 0


def _fill_value(message: Any, value: Any) -> None:
    if value is None:
        message.null_value = 0
    elif isinstance(value, bool | np.bool_):
        message.bool_value = bool(value)
    elif isinstance(value, numbers.Real):
        message.number_value = float(value)
    elif isinstance(value, str):
        message.string_value = value
    elif isinstance(value, Mapping):
        message.struct_value.SetInParent()
        for key, item in value.items():
            _fill_value(message.struct_value.fields[str(key)], item)
    else:
        message.list_value.SetInParent()
        for item in value:
            _fill_value(message.list_value.values.add(), item)


def _fill(message: Any, value: Any) -> None:
    kind = message.DESCRIPTOR.full_name
    if kind == "google.protobuf.Value":
        return _fill_value(message, value)
    message.SetInParent()
    if kind == "google.protobuf.Duration":
        seconds = value.total_seconds() if isinstance(value, datetime.timedelta) else value
        message.seconds, message.nanos = int(seconds), int(seconds % 1 * 1e9)
        return
    for path, item in (vars(value) if dataclasses.is_dataclass(value) else value).items():
        if item is not None:
            fill_field(message, path, item)


def fill_field(message: Any, path: str, value: Any) -> None:
    name, _, rest = path.partition(".")
    field = message.DESCRIPTOR.fields_by_name.get(name)
    if field is None:
        raise ValueError(f"{message.DESCRIPTOR.name} has no field {name!r}")
    place = getattr(message, name)
    if rest:
        fill_field(place, rest, value)
    elif _is_map(field):
        for key, item in value.items():
            if field.message_type.fields_by_name["value"].message_type is None:
                place[key] = item
            else:
                _fill(place[key], item)
    elif _is_list(place):
        del place[:]
        for item in value:
            if field.message_type is None:
                place.append(_scalar(field, item))
            else:
                _fill(place.add(), item)
    elif field.message_type is not None:
        _fill(place, value)
    else:
        setattr(message, name, _scalar(field, value))


def columns_of(table: Any) -> list[tuple[str, np.ndarray]]:
    def cells(column: Any) -> np.ndarray:
        if column.strings:
            return np.array(column.strings[:], dtype=object)
        return np.array(column.numbers[:], dtype=float)

    return [(column.name, cells(column)) for column in table.columns]


def _item(field: Any, value: Any) -> Any:
    if field.message_type is not None:
        return to_python(value)
    if field.enum_type is not None:
        known = field.enum_type.values_by_number.get(value)
        name = known.name.removeprefix(_enum_prefix(field.enum_type)) if known else str(value)
        return name.lower() if value else ""
    return with_keywords(value) if field.name in _SENTENCES and isinstance(value, str) else value


def _plain_value(message: Any) -> Any:
    match message.WhichOneof("kind"):
        case None | "null_value":
            return None
        case "list_value":
            return [_plain_value(item) for item in message.list_value.values]
        case "struct_value":
            return {key: _plain_value(item) for key, item in message.struct_value.fields.items()}
        case "number_value" if message.number_value.is_integer():
            return int(message.number_value)
        case kind:
            return getattr(message, kind)


def to_python(message: Any, kind: type | None = None) -> Any:
    """An instance of `kind`, or by default of the class in `messages` with the same name."""
    match message.DESCRIPTOR.full_name:
        case "google.protobuf.Value":
            return _plain_value(message)
        case "google.protobuf.Duration":
            return datetime.timedelta(seconds=message.seconds, microseconds=message.nanos // 1000)
        case "google.protobuf.Timestamp":
            return _EPOCH + datetime.timedelta(0, message.seconds, message.nanos // 1000)
        case "fitd.v1.Table":
            return pd.DataFrame(dict(columns_of(message)))
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if _is_map(field):
            entry = field.message_type.fields_by_name["value"]
            fields[field.name] = {key: _item(entry, value[key]) for key in sorted(value)}
        elif _is_list(value):
            fields[field.name] = [_item(field, item) for item in value]
        elif (field.message_type or field.containing_oneof) and not message.HasField(field.name):
            fields[field.name] = None
        else:
            fields[field.name] = _item(field, value)
    return (kind or getattr(messages, message.DESCRIPTOR.name))(**fields)
