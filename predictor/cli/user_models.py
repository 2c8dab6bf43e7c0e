"""A user's model, named as FILE.py:CLASS. Only the command line executes such a file; a preset never does."""

import ast
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from backtests import Forecaster
from leagues.errors import UserError, format_suggestion

_SPEC = re.compile(r"(?P<file>[^=]+?\.py)(?::(?P<name>[^:]*)(?::(?P<settings>.*))?)?", re.IGNORECASE)


class UserModelSpec(NamedTuple):
    """The three parts of `FILE.py:CLASS:key=value,...`. An absent part is empty."""

    file: Path
    class_name: str
    settings: str


def parse_user_spec(spec: str) -> UserModelSpec | None:
    """Return the parts of `spec`, or None if it names a built-in model."""
    match = _SPEC.fullmatch(spec.strip())
    if match is None:
        return None
    file = Path(match["file"]).expanduser()
    return UserModelSpec(file, (match["name"] or "").strip(), match["settings"] or "")


def create_user_model(spec: UserModelSpec) -> Forecaster:
    """Execute the file of `spec`, and instantiate its class with the settings as keyword arguments.

    Raises:
        UserError: The file or the constructor fails, or the class is missing or is not a `Forecaster`.
    """
    namespace = vars(_execute_module(spec.file))
    classes = {name: value for name, value in namespace.items() if isinstance(value, type)}
    model_names = [name for name, value in classes.items() if issubclass(value, Forecaster)]
    if not spec.class_name:
        example = model_names[-1] if model_names else "MyModel"
        raise UserError(f"Name the model's class after its file, as in {spec.file}:{example}.")
    if spec.class_name not in classes:
        hint = format_suggestion(spec.class_name, model_names)
        hint = hint or f" Its models are: {', '.join(model_names) or 'none'}."
        raise UserError(f"{spec.file} has no class {spec.class_name!r}.{hint}")
    if spec.class_name not in model_names:
        raise UserError(
            f"{spec.file}: {spec.class_name} needs the methods update(matches) and predict(fixtures)."
        )
    settings = _parse_settings(spec)
    try:
        return classes[spec.class_name](**settings)
    except Exception as error:
        remedy = f"Give any arguments as in {spec.file}:{spec.class_name}:k=20."
        raise UserError(f"{_format_error(spec.file, error)} {remedy}") from None


def describe_user_model_error(error: Exception, arguments: list[str]) -> str | None:
    """Return one line on `error` if it passed through a model file in `arguments`, or else None."""
    for argument in arguments:
        spec = parse_user_spec(re.sub("^(--model=|-m)", "", argument))
        if spec and _find_error_line(spec.file, error):
            return f"{_format_error(spec.file, error)} Fix the model."
    return None


def _format_error(file: Path, error: BaseException) -> str:
    """Return one line with the location, type and message of an `error` that `file` raised."""
    line_number = _find_error_line(file, error)
    cause = str(error)
    if isinstance(error, SyntaxError) and line_number is None:
        line_number = error.lineno
        cause = error.msg
    location = f"{file}, line {line_number}" if line_number else str(file)
    return f"{location}: {type(error).__name__}: {' '.join(cause.split()).rstrip('.')}."


def _find_error_line(file: Path, error: BaseException) -> int | None:
    """Return the last line number of `file` in the traceback of `error`, or in that of a worker process."""
    text = "".join(traceback.format_tb(error.__traceback__)) + str(error.__cause__ or "")
    line_numbers = re.findall(rf'File "{re.escape(str(file.resolve()))}", line (\d+)', text)
    return int(line_numbers[-1]) if line_numbers else None


def _execute_module(file: Path) -> ModuleType:
    try:
        source = file.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read the model's file {file}: {error.strerror}. Check its name.") from None
    module = ModuleType(f"_user_model_{re.sub(r'[^0-9A-Za-z]', '_', file.stem)}")
    module.__file__ = str(file.resolve())
    directory = str(file.resolve().parent)
    if directory not in sys.path:  # It may import its sibling files, as when Python runs it.
        sys.path.append(directory)
    sys.modules[module.__name__] = module  # A dataclass looks up its module while it is being defined.
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UserError(f"{_format_error(file, error)} Fix the file.") from None
    finally:
        # A worker process cannot import it. Classes of an unregistered module are pickled by value instead.
        del sys.modules[module.__name__]
    return module


def _parse_settings(spec: UserModelSpec) -> dict[str, object]:
    settings: dict[str, object] = {}
    for item in filter(str.strip, spec.settings.split(",")):
        key, _, text = (part.strip() for part in item.partition("="))
        if not text:
            raise UserError(f"{spec.file}:{spec.class_name}: write each setting as key=value, not {item!r}.")
        settings[key] = parse_literal(text)
    return settings


def parse_literal(text: str) -> object:
    """Return the Python literal that `text` spells, such as a number or a boolean, or else `text` itself."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text
