"""Modules that are imported when they are first used, so that a cold call pays only for what it does."""

from importlib import import_module
from typing import Any


class _Lazy:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self.__name), attribute)


def lazy(package: str, *modules: str) -> list[Any]:
    """Unlike `importlib.util.LazyLoader`, these are safe from several threads."""
    return [_Lazy(f"notewell.{package}.{module}") for module in modules]
