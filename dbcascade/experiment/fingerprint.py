"""A hash of an unfitted estimator's parameters and of the code that it would run.

Pickle stores classes and functions by name, which would hide an edit. User code is therefore
hashed by value, as loaded (its file may have changed since), and library code by its version.
"""

import inspect
import site
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from modulefinder import ModuleFinder
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib
from joblib.hashing import NumpyHasher


def compute_fingerprint(value: Any) -> str:
    """Hash `value` and every class, function and module that it refers to, transitively."""
    definitions: list[Any] = []
    digests = [_Hasher(definitions).hash(value)]
    for definition in definitions:  # hashing one appends those that it refers to
        digests.append(_Hasher(definitions).hash(_describe_definition(definition)))
    return joblib.hash(digests)


class _Hasher(NumpyHasher):
    """A hasher that replaces each class, function and module by its index in `definitions`."""

    dispatch_table = cloudpickle.Pickler.dispatch_table  # for properties, closure cells and others

    def __init__(self, definitions: list[Any]) -> None:
        super().__init__()
        self.definitions = definitions

    def save(self, obj: Any) -> None:
        if isinstance(obj, type | FunctionType | ModuleType):
            if obj not in self.definitions:
                self.definitions.append(obj)
            obj = "definition", self.definitions.index(obj)
        elif isinstance(obj, CodeType):  # without its file name and line numbers
            obj = obj.co_code, obj.co_consts, obj.co_names, obj.co_varnames, obj.co_exceptiontable
        elif isinstance(obj, set | frozenset):  # iteration order differs between processes
            obj = "set", sorted(obj, key=repr)
        elif callable(obj) and hasattr(obj, "__wrapped__") and _is_library_code(type(obj)):
            obj = type(obj), obj.__wrapped__  # a cached or compiled function
        try:
            super().save(obj)
        except Exception:  # a lock, a socket or another resource that cannot be pickled
            self.save(type(obj))


def _describe_definition(obj: Any) -> Any:
    """Return the values that determine the behavior of a class, function or module."""
    if isinstance(obj, FunctionType):
        # Also for a library function, since the closure of a decorator may hold user code.
        state = obj.__qualname__, obj.__defaults__, obj.__kwdefaults__, obj.__closure__
        if _is_library_file(obj.__code__.co_filename):
            return state, sys.modules.get(obj.__globals__.get("__name__", ""))
        return state, obj.__code__, vars(obj), _find_references(obj)
    if not _is_library_code(obj):
        attributes = {
            name: value
            for name, value in vars(obj).items()  # the interpreter's own change at run time
            if not name.startswith(("__", "_abc_")) or (callable(value) and "annotate" not in name)
        }
        return obj.__name__, getattr(obj, "__bases__", ()), attributes
    if isinstance(obj, type):
        return obj.__qualname__, sys.modules[obj.__module__]
    # The source detects a package that was reinstalled under the same version.
    path = Path(getattr(obj, "__file__", None) or "")
    source = path.read_bytes() if path.suffix == ".py" and path.is_file() else b""
    package = sys.modules.get(obj.__name__.partition(".")[0])
    return obj.__name__, getattr(package, "__version__", ""), source


def _find_references(function: FunctionType) -> list[Any]:
    """Return the globals that `function` reads and the modules that it imports when called."""
    namespace = function.__globals__
    references, code_objects = [], [function.__code__]
    for code in code_objects:
        code_objects += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        global_names = namespace.keys() & code.co_names
        if code.co_flags & inspect.CO_OPTIMIZED:  # getclosurevars cannot read a class body
            closure = tuple(CellType(None) for _ in code.co_freevars)
            stub = FunctionType(code, namespace, closure=closure)
            global_names = set(inspect.getclosurevars(stub).globals)
        references += [namespace[name] for name in sorted(global_names)]
        for statement, arguments in ModuleFinder().scan_opcodes(code):
            if statement.endswith("import"):
                *level, fromlist, module_name = arguments
                with suppress(Exception):  # the trial reports an import that fails
                    references.append(__import__(module_name, namespace, None, fromlist, *level))
    names = {name for code in code_objects for name in code.co_names}
    return [_select_attributes(reference, names) for reference in references]


def _select_attributes(value: Any, names: set[str]) -> Any:
    """Reduce a user module to its attributes in `names`, unless the access may be dynamic."""
    if not isinstance(value, ModuleType) or _is_library_code(value) or "getattr" in names:
        return value
    used_names = names & vars(value).keys()
    attributes = {
        name: _select_attributes(vars(value)[name], names - {name}) for name in used_names
    }
    return attributes or value


def _is_library_code(obj: Any) -> bool:
    """Return whether a module, or a class that its module exports, is installed."""
    if isinstance(obj, type):
        module = sys.modules.get(obj.__module__)
        return hasattr(module, obj.__qualname__.partition(".")[0]) and _is_library_code(module)
    if obj.__name__ == "__main__":  # even if its file is that of a debugger or a notebook kernel
        return False
    if filename := getattr(obj, "__file__", None):
        return _is_library_file(filename)
    return obj.__name__.partition(".")[0] in sys.stdlib_module_names


@cache
def _is_library_file(filename: str) -> bool:
    """Return whether `filename` is installed, or is part of dbcascade, which has its own digest."""
    roots = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    roots.append(str(Path(__file__).parents[1]))
    path = Path(filename).resolve()
    is_frozen = filename.startswith("<frozen")
    return is_frozen or any(path.is_relative_to(Path(root).resolve()) for root in roots)
