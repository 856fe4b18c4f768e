"""Offers a store's method as a plain function."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


def on_default_root(
    store: Callable[[], S], method: Callable[Concatenate[S, P], T]
) -> Callable[P, T]:
    """A function that calls `method` on the store under $QORTEX_ROOT, or else under `~`."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return method(store(), *args, **kwargs)

    # help() and inspect.signature() follow this, and a bound method shows no store among its own.
    call.__wrapped__ = method.__get__(store)
    return call
