"""A build loses nothing."""

import shutil

import pytest

from rlatlas.registry import InputError, Registry
from rlatlas.site import build
from rlatlas.site.folder import publish


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def made(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{folder.name}: {name}")
    return folder


@pytest.fixture
def old_site(tmp_path):
    publish(made(tmp_path / "first", "index.html", "algorithms/gone.html"), tmp_path / "out")
    return tmp_path / "out"


def test_a_foreign_folder_is_refused(tmp_path):
    before = contents(made(tmp_path, "index.html"))
    with pytest.raises(InputError, match=r"holds index\.html, which is no part of an rlatlas site"):
        build(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        build(made(tmp_path, "notes") / "notes")


def test_a_site_that_someone_has_added_to_is_refused(old_site):
    before = contents(made(old_site, "algorithms/notes.txt"))
    with pytest.raises(InputError, match=r"holds algorithms/notes\.txt"):
        build(old_site)
    assert contents(old_site) == before


def test_a_new_site_replaces_the_whole_of_the_old(old_site, tmp_path):
    new = made(tmp_path / "second", "index.html", "algorithms/new.html")
    publish(new, old_site)
    assert contents(old_site) == contents(new)


def test_a_broken_anchor_fails_the_build_and_leaves_the_old_site(old_site, tmp_path, monkeypatch):
    (tmp_path / "tasks.md").write_text("# Tasks\n\n[Nowhere](tasks.md#nowhere)\n")
    monkeypatch.setattr("rlatlas.site.pages.MANUAL", tmp_path)
    before = contents(old_site)
    with pytest.raises(RuntimeError, match="#nowhere"):
        build(old_site, (), registry=Registry([]))
    assert contents(old_site) == before


def test_a_full_disk_leaves_the_old_site(old_site, tmp_path, monkeypatch):
    def full(source, destination):
        made(destination, "half.html")
        raise OSError(28, "No space left on device")

    before = contents(old_site)
    monkeypatch.setattr(shutil, "copytree", full)
    with pytest.raises(InputError, match="No space left"):
        publish(made(tmp_path / "second", "index.html"), old_site)
    assert contents(old_site) == before


def test_missing_results_write_nothing(tmp_path):
    with pytest.raises(InputError, match="there are no results in"):
        build(tmp_path / "out", tmp_path / "missing")
    assert not list(tmp_path.iterdir())
