"""Checked values. A study's settings, and the options of each problem, operator and selection, are all models."""

import functools
import json
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from gpexp.errors import InputError, shorten, unknown


def _whole(value: object) -> object:
    """Turn a whole float into an integer, since TOML reads 1e6 as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _ascending(pair: list[int]) -> list[int]:
    if len(pair) != 2 or pair[0] > pair[1]:
        raise ValueError("should be [least, most]")
    return pair


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[Whole, Field(ge=0, le=10**9)]
Positive = Annotated[Whole, Field(ge=1, le=10**9)]
Rate = Annotated[float, Field(ge=0, le=1)]
MeanSize = Annotated[float, Field(ge=1, le=10**9)]
Range = Annotated[list[Count], AfterValidator(_ascending)]
Texts = Annotated[list[str], BeforeValidator(_listed)]


class Model(BaseModel):
    """Frozen, strictly typed values."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


_Model = TypeVar("_Model", bound=Model)


def validated(model: type[_Model], values: Mapping[str, Any], *, recorded: bool = False) -> _Model:
    """Build a model, or raise an InputError that names the first bad key."""
    try:
        return model.model_validate(dict(values), context={"recorded": recorded})
    except ValidationError as failure:
        error = failure.errors()[0]
    cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not error["loc"]:
        raise InputError(cause)
    key = str(error["loc"][0])
    if error["type"] == "too_short":
        cause = "should not be empty"
    if error["type"] == "extra_forbidden":
        raise unknown("setting", key, model.model_fields)
    raise InputError(f"{key} = {shorten(spelled(values[key]))}: {cause}")


_imported = functools.cache(pkgutil.resolve_name)


class Registry(Mapping[str, type[_Model]]):
    """Classes by the names that a study calls them. Each is given as "module:Class", and is imported on first use."""

    def __init__(self, homes: dict[str, str]) -> None:
        self.homes = homes

    def __getitem__(self, name: str) -> type[_Model]:
        return _imported(self.homes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.homes)

    def __len__(self) -> int:
        return len(self.homes)

    def built(self, name: str, values: Mapping[str, Any]) -> _Model:
        return built(self[name], values)


def built(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    """An instance of the model, built from the values that are among its fields and are not None."""
    return validated(model, {key: values[key] for key in model.model_fields if values.get(key) is not None})


def spelled(value: object) -> str:
    """A value as a study file would spell it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spelled(key)} = {spelled(item)}" for key, item in value.items()) + "}"
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def plain(value: object) -> str:
    """A value for a label or a table: as spelled, but a string needs no quotes."""
    return value if isinstance(value, str) else spelled(value)
