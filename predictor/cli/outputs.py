"""Checks, made before any work is done, that each output can be written and overwrites no input."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Context, Option

if TYPE_CHECKING:
    from backtests.outputs import OutputType

# A lookahead, because an ensemble's members are specifications nested in a specification.
_FILE_SETTING = re.compile(r"(?=(?:preset|player[-_]ratings)\s*=([^,]+))", re.IGNORECASE)


def _enable_force(context: Context, force: bool) -> bool:
    if force:
        from backtests.outputs import force_overwrite

        context.with_resource(force_overwrite())
    return force


Force = Annotated[
    bool, Option("--force", callback=_enable_force, help="Let an output replace any file but an input.")
]
"""The option applies to every writer while the command runs, so a command need only declare it."""


def check_outputs(
    inputs: Iterable[str | Path], outputs: Iterable[tuple[Path | None, "OutputType | None"]]
) -> None:
    """Reject an output that cannot be written, or that would overwrite an input or another output.

    Args:
        inputs: The files and directories that the run reads.
        outputs: Pairs of an optional path and its kind. The kind None is an append-only file that validates
            its own content, as a ledger does.
    """
    from backtests.outputs import PLOT, check_replaceable, is_read_only

    used_paths = [Path(os.path.realpath(os.path.expanduser(name))) for name in inputs]  # noqa: PTH111
    for output, kind in outputs:
        if output is None:
            continue
        try:
            used_paths.append(_resolve_output_path(output, used_paths))
        except OSError as error:
            raise BadParameter(f"cannot write {output}: {error.strerror}. Choose another name.") from None
        if kind is PLOT:
            from backtests.plots.canvas import get_image_format

            get_image_format(output)
        if kind is not None:
            check_replaceable(output, kind)
        elif output.is_file() and is_read_only(output):
            raise BadParameter(f"{output} is read-only. Make it writable, or name another file.")


def _resolve_output_path(output: Path, used_paths: list[Path]) -> Path:
    """Return the real path of `output`, if it is writable and distinct from `used_paths`."""
    path = Path(os.path.realpath(output))
    if path in used_paths or _is_indirect_input(path, used_paths):
        raise BadParameter(
            f"{output} is also a source, another input or another output. Choose another name."
        )
    if set(used_paths).intersection(path.parents):
        raise BadParameter(f"{output} is inside a source directory. Choose another path.")
    if path.is_dir() or not path.parent.is_dir():
        raise BadParameter(f"cannot write {output}. Name a file in a directory that exists.")
    is_stream = output.exists() and not output.is_file()
    if not is_stream and not os.access(path.parent, os.W_OK):
        raise BadParameter(f"cannot write {output}: its directory is read-only. Choose another path.")
    return path


def _is_indirect_input(path: Path, inputs: list[Path]) -> bool:
    """Return whether `inputs` reach `path` through a link, or as an auxiliary file of a source."""
    from leagues.providers import is_lookup_file

    if not path.is_file():
        return False
    for source in inputs:
        if source.parent == path.parent and is_lookup_file(path):
            return True
        files = source.rglob("*") if source.is_dir() else [source]
        if any(file.is_file() and file.samefile(path) for file in files):
            return True
    return False


def find_model_files(specs: Iterable[str]) -> list[Path]:
    """Return the code, presets and player ratings that `--model` options read, also through a preset."""
    from predictor.cli.user_models import parse_user_spec

    pending_specs = list(specs)
    files = [user_spec.file for user_spec in map(parse_user_spec, pending_specs) if user_spec]
    while pending_specs:
        for value in _FILE_SETTING.findall(pending_specs.pop()):
            # A plus sign starts an ensemble's next member, unless it is part of the file name.
            for name in (value, value.partition("+")[0]):
                file = Path(os.path.expanduser(name.strip()))  # noqa: PTH111 (Path.expanduser may raise)
                if file not in files and os.path.isfile(file):  # noqa: PTH113
                    files.append(file)
                    pending_specs += _read_preset_settings(file)
    return files


def _read_preset_settings(file: Path) -> list[str]:
    """Return the settings of a preset as `key=value` texts, or none if `file` is not a preset."""
    from leagues.errors import UserError
    from predictor.models.base.presets import read_preset

    try:
        settings = read_preset(str(file)).settings
    except UserError:
        return []
    texts = []
    for name, value in settings.items():
        texts += [f"{name}={item}" for item in (value if isinstance(value, list) else [value])]
    return texts
