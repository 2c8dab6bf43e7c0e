"""Writing a site to its output directory, atomically and without losing any file that is not ours."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from backtests.outputs import is_read_only, read_file_head
from leagues.errors import UserError
from predictor.site.atomic_swap import STAGING_PREFIX, swap_directory, write_durably

FRONT_PAGE = "index.html"
_GENERATOR_TAG = b'<meta name="generator" content="sports-predictor site">'
_MANIFEST = ".pages"
"""Lists the pages of the last run, so that the next run can remove those that it does not write."""


def check_output_directory(directory: Path) -> None:
    """Raise UserError unless `directory` is missing, empty, or one of our sites."""
    try:
        if not os.path.lexists(directory):
            if not directory.parent.is_dir():
                raise UserError(
                    f"Cannot write {directory}: {directory.parent} is not a directory. Create it first."
                )
            return
        if not directory.is_dir():
            raise UserError(f"{directory} is not a directory. Name a new or empty directory for the site.")
        is_empty = all(entry.name.startswith(STAGING_PREFIX) for entry in directory.iterdir())
        if not is_empty and not _is_generated_page(directory / FRONT_PAGE):
            raise UserError(
                f"{directory} holds files, and is not a site from sports-predictor."
                " Name a new or empty directory."
            )
        if is_read_only(directory):
            raise UserError(f"{directory} is read-only. Make it writable, or name another directory.")
    except OSError as error:
        raise UserError(f"Cannot write {directory}: {error.strerror}. Choose another path.") from error


def write_site(directory: Path, pages: Mapping[str, str]) -> None:
    """Replace the site in `directory` with `pages`, which maps relative paths to HTML. Other files stay."""
    check_output_directory(directory)
    texts = {**pages, _MANIFEST: "\n".join(pages) + "\n"}
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    try:
        for path in map(directory.joinpath, pages):
            if os.path.lexists(path) and not _is_generated_page(path):
                raise UserError(
                    f"{path} is not a page from sports-predictor, and would be overwritten. Move it."
                )
        obsolete = [name for name in _read_manifest(directory) if name not in pages]
        if not swap_directory(directory, files, obsolete):
            _write_in_place(directory, files)
    except OSError as error:
        raise UserError(f"Cannot write {directory}: {error.strerror}. It is unchanged.") from error
    for name in obsolete:
        with suppress(OSError):  # A league's directory is removed with its last page.
            (directory / name).unlink(missing_ok=True)
            (directory / name).parent.rmdir()


def _write_in_place(directory: Path, files: Mapping[str, bytes]) -> None:
    """Update a directory that cannot be exchanged, such as a mount point or one with a read-only parent."""
    created: list[Path] = []
    try:
        for path in sorted({directory} | {(directory / name).parent for name in files}):
            if not path.is_dir():
                path.mkdir()
                created.append(path)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=directory) as staging:
            _replace_files(directory, Path(staging), files)
    except BaseException:
        for path in reversed(created):
            with suppress(OSError):
                path.rmdir()
        raise


def _replace_files(directory: Path, staging: Path, files: Mapping[str, bytes]) -> None:
    """Stage every new file and a backup of every old one, then replace them, and roll back on a failure."""
    # The front page identifies the directory as ours, so it is written first.
    names = sorted(files, key=lambda name: name != FRONT_PAGE)
    for index, name in enumerate(names):
        write_durably(staging / f"{index}.new", files[name])
        if (directory / name).exists():
            write_durably(staging / f"{index}.old", (directory / name).read_bytes())
    try:
        for index, name in enumerate(names):
            (staging / f"{index}.new").replace(directory / name)
    except BaseException:
        for index, name in enumerate(names):
            if (staging / f"{index}.new").exists():
                continue
            if (staging / f"{index}.old").exists():
                (staging / f"{index}.old").replace(directory / name)
            else:
                (directory / name).unlink()
        raise


def _is_generated_page(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and _GENERATOR_TAG in read_file_head(path, 256)


def _read_manifest(directory: Path) -> list[str]:
    """Return the pages of the last run that are still ours and lie inside `directory`."""
    if not (directory / _MANIFEST).is_file():
        return []
    names = (directory / _MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
    generated = [name for name in names if _is_generated_page(directory / name)]
    return [name for name in generated if (directory / name).resolve().is_relative_to(directory.resolve())]
