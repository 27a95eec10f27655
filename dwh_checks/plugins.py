"""Folders in which a new file is all that a new feature takes."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def modules_in(package: str) -> list[ModuleType]:
    """The package's modules by name, without those whose name starts with an underscore."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{module.name}") for module in found if not module.name.startswith("_")]
