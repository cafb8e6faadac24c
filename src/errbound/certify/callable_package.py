"""`errbound.certify` names both a package and a function.

Importing a subpackage binds its name in the parent, over any function there. So the package
itself takes the call, and the order of imports does not matter.
"""

import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    def _function(self) -> Any:
        return import_module(f"{self.__name__}.values").certify

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function()(*arguments, **options)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._function())

    def __reduce__(self) -> tuple[Callable[[str], ModuleType], tuple[str]]:
        return import_module, (self.__name__,)


def make_callable(package: str) -> None:
    sys.modules[package].__class__ = _CallablePackage
