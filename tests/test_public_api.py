"""What a user can call has real types, and help that names each parameter."""

import inspect
import re
from importlib import import_module

import pytest
from numpy.typing import ArrayLike

PACKAGES = ("leagues", "backtests", "predictor")
MODULES = (*PACKAGES, "leagues.markets", "backtests.plots", "predictor.lab")
FORWARDED_OPTIONS = {
    "Ledger.betting": ("window", "staking"),
    "Ledger.predict": ("options",),
    "Ledger.score": ("options",),
    "Result.bet": ("staking",),
    "chances_by_week": ("options",),
    "explain": ("question",),
    "predict": ("reading",),
    "publish": ("season",),
    "score": ("window",),
    "sweep": ("backtest",),
}
"""Options that go whole to another public function, which has their types. They alone may be `Any`."""
MIXED_VALUES = ("settings", "settings_")
"""They return a dictionary in which each setting has a type of its own."""


def is_project_object(value):
    return getattr(value, "__module__", "").partition(".")[0] in PACKAGES


def iter_public_members(owner):
    """The public members of a module or a class."""
    if inspect.ismodule(owner):
        defined = [name for name, x in vars(owner).items() if getattr(x, "__module__", "") == owner.__name__]
        names = getattr(owner, "__all__", defined)
    else:
        names = ["__init__", *dir(owner)]
    for name in names:
        if name == "__init__" or not name.startswith("_"):
            yield getattr(owner, name, None)


def iter_returned_classes(function):
    """Such as the `MatchResult` of `backtests.run`, which is public though no package exports it."""
    for name in re.findall(r"\w+", str(function.__annotations__.get("return"))):
        if inspect.isclass(kind := function.__globals__.get(name)):
            yield kind


def get_docstring(owner, function):
    """Its own docstring, or that of the member which it overrides."""
    ancestors = getattr(owner, "__mro__", ())
    inherited = [
        getattr(kind, function.__name__).__doc__ for kind in ancestors if function.__name__ in vars(kind)
    ]
    return function.__doc__ or next(filter(None, inherited), None)


def find_public_functions():
    """Each function, method and property that can be reached, with the help that a user sees for it."""
    found = {}
    seen = set()
    pending = [import_module(name) for name in MODULES]
    while pending:
        owner = pending.pop()
        if owner in seen:
            continue
        seen.add(owner)
        for member in iter_public_members(owner):
            if inspect.ismodule(member) or (inspect.isclass(member) and is_project_object(member)):
                pending.append(member)
                continue
            function = member
            for wrapped in ("fget", "func", "__func__", "__wrapped__"):
                function = getattr(function, wrapped, function)
            if not (inspect.isfunction(function) and is_project_object(function)):
                continue
            if function.__name__ != "__init__":
                found[function] = get_docstring(owner, function)
            elif not function.__code__.co_filename.startswith("<"):  # A dataclass explains each field.
                found[function] = f"{inspect.getdoc(owner)} {function.__doc__}"
            pending += filter(is_project_object, iter_returned_classes(function))
    return found


def list_omissions(function, text):
    signature = inspect.signature(function)
    parameters = {name: x for name, x in signature.parameters.items() if name not in ("self", "cls")}
    types = {name: x.annotation for name, x in parameters.items()} | {"return": signature.return_annotation}
    forwarded = FORWARDED_OPTIONS.get(function.__qualname__, ())
    omissions = []
    for name, annotation in types.items():
        if name in forwarded or (name == "return" and function.__name__ in MIXED_VALUES):
            continue
        if annotation is inspect.Parameter.empty or re.search(r"\bAny\b", format_annotation(function, name)):
            omissions.append(f"type of {name}")
    if not text:
        return [*omissions, "docstring"]
    return omissions + [f"meaning of {name}" for name in parameters if not re.search(rf"\b{name}\b", text)]


def format_annotation(function, name):
    """An annotation as text, less what NumPy's own names for arrays hold."""
    text = str(function.__annotations__[name]).replace(str(ArrayLike).partition("[")[2][:-1], "")
    return text.replace("tuple[typing.Any, ...], numpy.dtype", "")


@pytest.fixture(scope="module")
def functions():
    return find_public_functions()


def test_functions_methods_and_properties_are_reached(functions):
    names = {function.__qualname__ for function in functions}
    assert {"load", "remove_margin", "run", "Model.fit", "Configured.settings_", "Ledger.score"} <= names


def test_each_kind_of_omission_is_detected():
    def call_untyped(a, b: "list[Any]", c: int) -> int: ...  # noqa: F821

    assert list_omissions(call_untyped, "Of `a` and `b`.") == ["type of a", "type of b", "meaning of c"]
    assert list_omissions(call_untyped, None)[-1] == "docstring"


def test_every_public_function_is_typed_and_explained(functions):
    found = []
    for function, text in functions.items():
        if omissions := list_omissions(function, text):
            found.append(f"{function.__module__}.{function.__qualname__}: {', '.join(omissions)}")
    assert not found, "\n".join(sorted(found))
