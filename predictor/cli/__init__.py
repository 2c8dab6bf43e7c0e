"""The command line: parse, call, print. Commands import their dependencies lazily to keep `--help` fast."""

import errno
import gc
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from predictor.cli import (
    bet,
    data,
    evaluate,
    explain,
    lab,
    prices,
    publish,
    ratings,
    score,
    season,
    terms,
    tune,
)
from predictor.cli.options import flatten_option_groups
from predictor.cli.terminal import ARGUMENTS, print_notes

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_EXIT_USER_ERROR = 2
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141

app = typer.Typer(
    help="Sports forecasts, fair odds and walk-forward backtests. Try: predictor backtest demo",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    evaluate.backtest,
    evaluate.compare,
    score.score,
    prices.predict,
    bet.bet,
    prices.odds,
    explain.explain,
    prices.convert,
    ratings.ratings,
    season.simulate,
    publish.publish,
    ratings.matchmake,
    tune.tune,
    evaluate.sweep,
    data.matches,
    data.leagues,
    data.models,
    terms.accept_terms,
):
    # `convert -110` passes American odds, which would otherwise parse as an option.
    context_settings = {"ignore_unknown_options": command is prices.convert}
    app.command(context_settings=context_settings)(flatten_option_groups(command))
app.add_typer(lab.app, name="lab")


@app.callback(invoke_without_command=True)
def _handle_global_options(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")
) -> None:
    if version:
        from importlib import metadata

        print("sports-predictor", metadata.version("sports-predictor"))
    elif context.invoked_subcommand is None:
        print(context.get_help())


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # `getMessage` would convert a Diagnostic to plain text.
        print_notes(record.getMessage() if record.args else record.msg)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command.

    Args:
        arguments: The command and its options. The default is `sys.argv[1:]`.

    Returns:
        The exit code: 0, 2 for a user error or a full disk, 130 if interrupted, or 141 for a broken pipe.
    """
    try:
        return _run_and_report_errors(arguments)
    except BrokenPipeError:
        _discard_buffered_output()
        return _EXIT_BROKEN_PIPE
    except OSError as error:
        if error.errno not in _DISK_FULL_ERRNOS:
            raise
        _discard_buffered_output()
        with suppress(OSError):  # Standard error may be on the same disk.
            print_notes(
                f"Error: Cannot write {error.filename or 'the output'}: {error.strerror}."
                " Free some disk space, or choose another path."
            )
        _discard_buffered_output()
        return _EXIT_USER_ERROR


def _discard_buffered_output() -> None:
    """Redirect unwritable streams to the null device, so that the flush at exit does not fail again."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run_command(arguments: Sequence[str] | None) -> int | None:
    """Run the command, and run it again if it lacked a provider whose terms the user then accepts."""
    while True:
        try:
            return app(arguments, prog_name="predictor", standalone_mode=False)
        except ValueError as error:
            from leagues.errors import ProviderRequiredError

            if not (isinstance(error, ProviderRequiredError) and terms.prompt_for_terms(error)):
                raise


def _run_and_report_errors(arguments: Sequence[str] | None) -> int:
    """Run the command with its log on standard error, and print a user error as one line."""
    logger = logging.getLogger("leagues")
    handler = _StderrHandler()
    ARGUMENTS.set(list(sys.argv[1:] if arguments is None else arguments))
    logger.addHandler(handler)
    logger.getChild("compiling").setLevel(logging.INFO)
    try:
        exit_code = _run_command(arguments)
        sys.stdout.flush()
        return exit_code or 0
    except typer.TyperException as error:
        print_notes(f"Error: {' '.join(error.format_message().split())} See --help.")
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except typer.Abort as abort:
        # Typer treats every EOFError as an abandoned prompt. We use none of its prompts, so this is a bug.
        raise (abort.__cause__ or abort) from None
    except Exception as error:
        from leagues import UserError, diagnostics
        from predictor.cli.user_models import describe_user_model_error

        message = error if isinstance(error, UserError) else describe_user_model_error(error, ARGUMENTS.get())
        if message is None:
            raise
        print_notes(diagnostics.Diagnostic("Error: ", message))
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
    return _EXIT_USER_ERROR


def run() -> None:
    """Run the command line as a process, and exit with its code."""
    # Importing pandas and numba allocates many objects and no garbage, so collections only slow a short run.
    gc.set_threshold(200_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The shell closed it, as with >&-.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115 (it lasts as long as the process)
    exit_code = main()
    gc.freeze()
    sys.exit(exit_code)
