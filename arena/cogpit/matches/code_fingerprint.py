"""What can be seen of a function or class: enough to notice most edits, though never all of them."""

import enum
import functools
import hashlib
import inspect
import numbers
import operator
import pathlib
import types

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes)


def fingerprint_of(player: object) -> str:
    """It is the same in every session, and wherever in a file or a notebook the code stands."""
    module = getattr(getattr(player, "func", player), "__module__", "")
    return hashlib.sha256(ascii(_Outline(module).of(player)).encode()).hexdigest()


class _Outline:
    """Follows code and plain data as far as the player's own module goes. Anything else counts by its name."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._open: set[int] = set()

    def of(self, value: object) -> object:
        if isinstance(value, _CONSTANTS):
            return value
        if id(value) in self._open:
            return "itself"
        self._open.add(id(value))
        try:
            return self._parts(value)
        finally:
            self._open.remove(id(value))

    def _parts(self, value: object) -> object:
        match value:
            case tuple() | list():
                return [self.of(item) for item in value]
            case set() | frozenset():
                return sorted(ascii(self.of(item)) for item in value)
            case dict():
                return self.of(list(value.items()))
            case functools.partial():
                return self.of([value.func, value.args, value.keywords])
            case types.MethodType():
                return self.of([value.__func__, value.__self__])
            case staticmethod() | classmethod():
                return self.of(value.__func__)
            case types.CodeType():
                return self.of([value.co_code, value.co_consts, value.co_names])
            case types.FunctionType() if value.__module__ == self._module:
                return self._function(value)
            case type() if value.__module__ == self._module:
                members = {key: member for key, member in vars(value).items() if _is_written(key, member)}
                return self.of([value.__name__, value.__bases__, members])
            case numbers.Number() | enum.Enum() | pathlib.PurePath() | range():
                return repr(value)
            case _ if hasattr(type(value), "tolist"):  # an array or a tensor
                return hashlib.sha256(repr(operator.methodcaller("tolist")(value)).encode()).hexdigest()
            case _ if type(value).__module__ == self._module:
                return self.of([type(value), getattr(value, "__dict__", None)])
        return getattr(value, "__qualname__", type(value).__qualname__)

    def _function(self, function: types.FunctionType) -> object:
        enclosed = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
        used = (function.__globals__.get(name) for name in _names(function.__code__))
        # A global list or dict is as likely to be a log that play fills as a part of the policy.
        settled = [value for value in used if not isinstance(value, list | dict | set)]
        return self.of([function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, settled])


def _is_written(key: str, member: object) -> bool:
    """False for what Python itself adds to a class."""
    return inspect.isfunction(member) or not key.startswith(("__", "_abc_"))


def _names(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]
