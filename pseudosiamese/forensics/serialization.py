"""Saving a model as JSON and safetensors. Loading executes no code from the files."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xxhash
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from db.errors import InputError

MANIFEST_FILE, WEIGHTS_FILE = "text-model.json", "text-model.safetensors"
FORMAT_VERSION = 1

T = TypeVar("T", bound=type)


class _Schema(NamedTuple):
    stored_name: str
    stored_field_names: dict[str, str]  # By attribute name.


_SCHEMAS: dict[type, _Schema] = {}
_CLASSES: dict[str, type] = {}


def register_stored_class(stored_name: str, /, **stored_field_names: str) -> Callable[[T], T]:
    """Allow a dataclass of JSON values, arrays and other registered dataclasses in a saved model.

    `stored_name` identifies the class in `MANIFEST_FILE`. A field is stored under its attribute name unless
    it is given as `attribute="stored name"`. Stored names are the file format and must never change.
    """

    def register_class(cls: T) -> T:
        names = {field.name: field.name for field in fields(cls)} | stored_field_names
        _SCHEMAS[cls], _CLASSES[stored_name] = _Schema(stored_name, names), cls
        return cls

    return register_class


def save_model(model: object, directory: Path) -> None:
    """Write the manifest and the weights, replacing an existing model only once both are complete."""
    arrays: dict[str, np.ndarray] = {}
    serialized = _serialize_value(model, arrays)
    weights = safetensors.save(arrays)
    manifest = {"format": FORMAT_VERSION, "weights": xxhash.xxh3_64_hexdigest(weights), "model": serialized}
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as staging_directory:
        for name, content in {WEIGHTS_FILE: weights, MANIFEST_FILE: json.dumps(manifest).encode()}.items():
            Path(staging_directory, name).write_bytes(content)
        for name in (WEIGHTS_FILE, MANIFEST_FILE):
            Path(staging_directory, name).replace(directory / name)


def load_model(directory: Path) -> Any:
    """Return the object that `save_model` wrote. The modules that register its classes must be imported."""
    if not (directory / MANIFEST_FILE).is_file():
        raise InputError(f"{directory} holds no text model. Create one with: pseudosiamese text train")
    try:
        manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
        weights = (directory / WEIGHTS_FILE).read_bytes()
        if (manifest["format"], manifest["weights"]) != (FORMAT_VERSION, xxhash.xxh3_64_hexdigest(weights)):
            raise ValueError("The format version or the checksum of the weights does not match.")
        return _deserialize_value(manifest["model"], safetensors.load(weights))
    except (KeyError, TypeError, ValueError, FileNotFoundError, SafetensorError) as error:
        raise InputError(
            f"The model in {directory} is damaged or from another version. Train it again."
        ) from error


def _serialize_value(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return `value` as JSON data. Its arrays are added to `arrays` and replaced by their keys."""
    if isinstance(value, np.ndarray):
        arrays[str(len(arrays))] = np.ascontiguousarray(value)
        return {"array": str(len(arrays) - 1)}
    if is_dataclass(value):
        class_name, names = _SCHEMAS[type(value)]
        values = {stored: _serialize_value(getattr(value, name), arrays) for name, stored in names.items()}
        return {"part": class_name, "fields": values}
    if isinstance(value, dict):
        return {"entries": {key: _serialize_value(item, arrays) for key, item in value.items()}}
    return [_serialize_value(item, arrays) for item in value] if isinstance(value, list | tuple) else value


def _deserialize_value(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    match value:
        case {"array": key}:
            return arrays[key]
        case {"part": class_name, "fields": values}:
            cls = _CLASSES[class_name]
            names = {stored: name for name, stored in _SCHEMAS[cls].stored_field_names.items()}
            return cls(**{names[key]: _deserialize_value(item, arrays) for key, item in values.items()})
        case {"entries": entries}:
            return {key: _deserialize_value(item, arrays) for key, item in entries.items()}
        case list():
            return [_deserialize_value(item, arrays) for item in value]
    return value
