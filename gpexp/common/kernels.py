"""The decorators that compile a loop over arrays with numba, and keep its machine code on disk.

numba's cache takes a file's machine code to be current if the kernel's own source file is unchanged. That misses the
kernels that it calls. A write that fails, or that races with another process, can also leave the wrong code in a file.
So each file is named after a digest of all that went into it, and a file of that name can hold nothing else.
"""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from enum import EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding
from numba.extending import is_jitted

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Compile with numba."""
    return _cached(numba.njit(error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """A short piece of a kernel, which is copied into each caller to spare the call."""
    return numba.njit(error_model="numpy", inline="always")(function)


def _cached(dispatcher: Any) -> Any:
    """Give each signature a cache file of its own, just before it is loaded or compiled."""
    function, compile_for = dispatcher.py_func, dispatcher.compile
    name = function.__qualname__

    def compile_through_cache(signature: Any) -> Any:
        if signature not in dispatcher.overloads:
            function.__qualname__ = f"{name}.{_digest(dispatcher, signature)}"  # numba names the file after this.
            with contextlib.suppress(RuntimeError):  # No folder is writable.
                dispatcher.enable_caching()
            function.__qualname__ = name
        try:
            return compile_for(signature)
        except OSError:  # The machine code could not be saved, but it is there.
            return compile_for(signature)

    dispatcher.compile = compile_through_cache
    return dispatcher


def _digest(dispatcher: Any, signature: Any) -> str:
    processor = binding.get_host_cpu_name(), binding.get_process_triple()
    parts = [numba.__version__, np.__version__, *processor, *_ingredients((dispatcher, signature))]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _ingredients(value: Any) -> Iterator[object]:
    """What decides the machine code: a kernel's bytecode, the kernels and constants that it names, and the fields of
    its named tuples. They are read from memory, since the files may have been upgraded since they were imported.
    """
    parts: Any = ()
    if is_jitted(value):
        yield sorted(value.targetoptions.items())
        parts = [value.py_func]
    elif isinstance(value, FunctionType):
        parts = [value.__code__, value.__defaults__, *_globals_named_by(value)]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        parts = value.co_consts
    elif isinstance(value, numba.types.BaseNamedTuple):
        parts = [value.instance_class, *value.types]
    elif isinstance(value, EnumMeta):
        yield dict(value.__members__)
    elif isinstance(value, type):
        yield value.__qualname__, getattr(value, "_fields", ())
    elif isinstance(value, tuple):
        parts = value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    elif not isinstance(value, ModuleType):
        yield value
    for part in parts:
        yield from _ingredients(part)


def _globals_named_by(function: FunctionType) -> list[object]:
    """The globals that a function names, and the attributes that it takes from gpexp's own modules."""
    names = list(dict.fromkeys(_names_in(function.__code__)))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [each for each in found if isinstance(each, ModuleType) and each.__name__.startswith("gpexp")]
    return found + [vars(module)[name] for module in modules for name in names if name in vars(module)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a comprehension
            yield from _names_in(constant)
