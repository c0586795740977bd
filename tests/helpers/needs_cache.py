"""Which tests use the development cache.

Such a test leads to a path in the cache from its own code, its parameters or its fixtures, through any of our helpers.
"""

import inspect
import sys
from pathlib import Path
from types import CodeType

from support import CACHE

TESTS = Path(__file__).parents[1]


def uses_cache(item):
    fixtures = [each.func for definitions in item._fixtureinfo.name2fixturedefs.values() for each in definitions]
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    waiting, seen = [item.function, parameters, *fixtures], {}
    while waiting:
        value = waiting.pop()
        if isinstance(value, str | Path) and str(CACHE) in str(value):
            return True
        if id(value) not in seen:
            # Holding the value keeps its id from being used again.
            seen[id(value)] = value
            waiting += reached_from(value)
    return False


def reached_from(value):
    if isinstance(value, dict):
        return [*value.values()]
    if isinstance(value, list | tuple | set):
        return [*value]
    if not is_ours(value):
        return []
    if inspect.isclass(value):
        return [*value.__bases__, *vars(value).values()]
    if not inspect.isfunction(function := inspect.unwrap(value)):
        return [type(value)]
    names = names_in(function.__code__)
    found = [function.__globals__.get(name) for name in names]
    return found + [vars(each).get(name) for each in found if inspect.ismodule(each) for name in names]


def is_ours(value):
    module = sys.modules.get(getattr(value, "__module__", None))
    return Path(getattr(module, "__file__", None) or "").is_relative_to(TESTS)


def names_in(code):
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
