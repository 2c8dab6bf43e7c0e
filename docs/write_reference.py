"""Write commands.md and api.md from the code. `make reference` runs this, and a test holds them to it."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

import typer
from typer.core import TyperCommand, TyperGroup

import predictor
from predictor.cli import app
from predictor.cli.legend import COLUMN_DESCRIPTIONS

MODULES = (
    *("leagues", "leagues.odds", "leagues.markets"),
    *("backtests", "backtests.plots"),
    *("predictor", "predictor.lab"),
)
_PACKAGES = ("leagues", "backtests", "predictor")
_MIN_SHARING_COMMANDS = 8
"""An option that so many commands take is described once."""
_ORIGIN = "`make reference` writes this page from the code."

Row = tuple[str, str]


def _format_table(header: Row, rows: Iterable[Row]) -> str:
    lines = []
    for row in (header, ("---", "---"), *rows):
        cells = [cell.replace("|", "\\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _iter_commands(group: TyperGroup, parent: typer.Context | None = None) -> Iterator[typer.Context]:
    context = typer.Context(group, parent, info_name=group.name if parent else "predictor")
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from _iter_commands(command, context)
        elif isinstance(command, TyperCommand):
            yield typer.Context(command, context, info_name=name)


def _list_options(context: typer.Context) -> list[Row]:
    """Each argument and option, as --help gives it."""
    rows = []
    for parameter in context.command.params:
        record = parameter.get_help_record(context)
        if record:
            usage, meaning = record
            usage = re.sub(r" <(str|path|list\[\w+\])>$", "", usage)  # A Python type tells a user nothing.
            rows.append((f"`{usage}`", " ".join(meaning.split())))
    return rows


def render_commands_page() -> str:
    commands = list(_iter_commands(typer.main.get_command(app)))
    uses = Counter()
    for command in commands:
        uses.update(_list_options(command))
    shared = [row for row, count in uses.items() if count >= _MIN_SHARING_COMMANDS]

    overview = []
    sections = []
    for command in commands:
        path = command.command_path
        overview.append((f"[`{path}`](#{path.replace(' ', '-')})", command.command.help))
        options = _list_options(command)
        sections += [f"## {path}", command.command.help]
        sections.append(
            _format_table(("Argument or option", "Meaning"), [x for x in options if x not in shared])
        )
        names = [
            usage.strip("`").split()[0].rstrip(",") for usage, text in options if (usage, text) in shared
        ]
        if names:
            listed = ", ".join(f"`{name}`" for name in names)
            sections.append(f"It also takes these [shared options](#shared-options): {listed}.")

    columns = [(f"`{names.replace(' ', '`, `')}`", meaning) for names, meaning in COLUMN_DESCRIPTIONS.items()]
    parts = [
        "# Commands",
        f"{_ORIGIN} `predictor COMMAND --help` says the same.",
        "Tables go to standard output, and notes to standard error. A mistake in the input, or a full disk,\n"
        "gives one line and the exit code 2.",
        _format_table(("Command", "What it does"), overview),
        "## Shared options",
        _format_table(("Argument or option", "Meaning"), shared),
        *sections,
        "## Columns",
        "`--legend` prints these meanings below a table.",
        _format_table(("Column", "Meaning"), columns),
    ]
    return "\n\n".join(parts) + "\n"


def _is_project_object(value: object) -> bool:
    return getattr(value, "__module__", "").partition(".")[0] in _PACKAGES


def _format_signature(name: str, function: Callable[..., object]) -> str:
    """The signature without its types, whose spelling varies with the versions of Python and NumPy."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name in ("self", "cls"):
            continue
        parameter = parameter.replace(annotation=parameter.empty)
        if parameter.default is not parameter.empty and len(repr(parameter.default)) > 30:
            parameter = parameter.replace(default=...)
        parameters.append(parameter)
    return f"`{name}{inspect.Signature(parameters)}`".replace("=Ellipsis", "=...")


def _format_docstring(value: object) -> str:
    """Its docstring as Markdown, in which an indented list or example needs a fence."""
    text = inspect.getdoc(value) or ""
    paragraphs = []
    for paragraph in text.split("\n\n"):
        is_laid_out = re.search(r"^(  |>>>|---)", paragraph, re.MULTILINE)
        paragraphs.append(f"```text\n{paragraph}\n```" if is_laid_out else paragraph)
    return "\n\n".join(paragraphs)


def _get_summary(value: object) -> str:
    return " ".join((inspect.getdoc(value) or "").partition("\n\n")[0].split())


def _get_inherited_docstring(kind: type, name: str) -> str:
    """The docstring of a member, or else that of the member which it overrides."""
    for ancestor in kind.__mro__:
        if name in vars(ancestor) and (text := getattr(ancestor, name).__doc__):
            return " ".join(text.split())
    return ""


def _list_members(kind: type, described: set[object]) -> list[Row]:
    """The public methods and properties that an earlier class has not `described`."""
    rows = []
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property):
            function = member.fget
        elif isinstance(member, cached_property):
            function = member.func
        else:
            function = getattr(member, "__func__", member)
        if name.startswith("_") or not inspect.isfunction(function) or not _is_project_object(function):
            continue
        if function not in described:
            described.add(function)
            is_read = isinstance(member, (property, cached_property))
            meaning = _get_inherited_docstring(kind, name)
            rows.append((f"`{name}`" if is_read else _format_signature(name, function), meaning))
    return rows


def _list_public_names(module: ModuleType) -> list[str]:
    own = [name for name, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__]
    return sorted(name for name in getattr(module, "__all__", own) if not name.startswith("_"))


def _iter_returned_classes(function: Callable[..., object]) -> Iterator[type]:
    """A result's class is public, though no package may export it."""
    for name in re.findall(r"\w+", str(function.__annotations__.get("return"))):
        kind = inspect.unwrap(function).__globals__.get(name)
        if inspect.isclass(kind) and _is_project_object(kind):
            yield kind


def _render_class_section(title: str, kind: type, described: set[object]) -> list[str]:
    described.add(kind)
    parts = [f"### {title}"]
    if issubclass(kind, predictor.Model):  # Its docstring goes on to list every setting.
        parts.append(_get_summary(kind))
    else:
        if "__init__" in vars(kind) and title.partition(".")[0] in _PACKAGES:
            parts.append(_format_signature(kind.__name__, kind.__init__))
        if not _format_docstring(kind).startswith(
            f"{kind.__name__}("
        ):  # That is what Python writes for lack of one.
            parts.append(_format_docstring(kind))
    members = _list_members(kind, described)
    if members:
        parts.append(_format_table(("Member", "Meaning"), members))
    return parts


def render_api_page() -> str:
    parts = [
        "# Python reference",
        f"{_ORIGIN} `help()` adds each parameter's type and each model's settings.\n"
        "A method that several classes inherit is listed once, under the first of them.",
    ]
    described: set[object] = set()
    for module in map(import_module, MODULES):
        parts += [f"## {module.__name__}", _get_summary(module)]
        public_members = {name: getattr(module, name) for name in _list_public_names(module)}
        classes = {}
        if module is predictor:
            classes[predictor.Model] = "predictor.Model"
        returned = []
        for name, value in public_members.items():
            if inspect.isclass(value):
                classes[value] = f"{module.__name__}.{name}"
            elif callable(value) and value not in described:
                described.add(value)
                parts += [
                    f"### {module.__name__}.{name}",
                    _format_signature(name, value),
                    _format_docstring(value),
                ]
                returned += _iter_returned_classes(inspect.unwrap(value))
        for kind in returned:
            classes.setdefault(kind, kind.__name__)
        for kind, title in classes.items():
            if kind not in described:
                parts += _render_class_section(title, kind, described)
    return "\n\n".join(filter(None, parts)) + "\n"


PAGES = {"commands.md": render_commands_page, "api.md": render_api_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
