"""A site is replaced in one step."""

import os
import shutil
import sys

import pytest

from predictor.site import atomic_swap
from predictor.site.output_directory import write_site

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot swap directories.")
GENERATOR_TAG = '<meta name="generator" content="sports-predictor site">'
OLD = dict.fromkeys(["index.html", "a.html", "gone/index.html"], GENERATOR_TAG + "old")
NEW = dict.fromkeys(["index.html", "a.html", "new/index.html"], GENERATOR_TAG + "new")


def read_pages(directory):
    return {file.relative_to(directory).as_posix(): file.read_text() for file in directory.rglob("*.html")}


def test_a_kill_at_any_moment_would_leave_one_whole_site(tmp_path):
    site = tmp_path / "site"
    write_site(site, OLD)
    states = []

    def record_state(_frame, event, function):
        if event == "c_return" and function.__module__ in ("posix", "_io", "io"):
            states.append(read_pages(site))

    sys.setprofile(record_state)
    try:
        write_site(site, NEW)
    finally:
        sys.setprofile(None)
    assert (states[0], states[-1]) == (OLD, NEW)
    assert all(state in (OLD, NEW) for state in states)
    assert list(tmp_path.iterdir()) == [site]


def test_the_users_files_links_and_permissions_stay(tmp_path):
    site = tmp_path / "site"
    write_site(site, OLD)
    (site / ".git/empty").mkdir(parents=True)
    (site / ".git/HEAD").write_text("mine")
    (site / "latest").symlink_to("nowhere")
    site.chmod(0o750)
    (tmp_path / "www").symlink_to(site)
    before = (site / ".git/HEAD").stat().st_ino
    write_site(tmp_path / "www", NEW)
    assert read_pages(site) == NEW
    assert (tmp_path / "www").is_symlink()
    assert (site / ".git/HEAD").stat().st_ino == before
    assert (site / ".git/empty").is_dir()
    assert (site / "latest").readlink().name == "nowhere"
    assert site.stat().st_mode & 0o777 == 0o750


def test_a_file_that_is_added_meanwhile_stays(tmp_path, monkeypatch):
    site = tmp_path / "site"
    write_site(site, OLD)
    monkeypatch.setattr(atomic_swap.os, "fsync", lambda _: (site / "CNAME").write_text("mine"))
    write_site(site, NEW)
    assert (site / "CNAME").read_text() == "mine"


def test_only_an_abandoned_staging_directory_is_removed(tmp_path):
    write_site(tmp_path / "site", OLD)
    for name in (".site.draft-killed", ".site.draft-running", ".other.draft-killed"):
        shutil.copytree(tmp_path / "site", tmp_path / name)
        os.utime(tmp_path / name, (0, 0) if "killed" in name else None)
    write_site(tmp_path / "site", NEW)
    assert {x.name for x in tmp_path.iterdir()} == {"site", ".site.draft-running", ".other.draft-killed"}
