import os
import stat
import tempfile
from pathlib import Path

import pytest

from kabsa.tables.writer import write_table
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import validate_writable, write_atomically


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replaced_file_keeps_its_mode(tmp_path, mode):
    target = tmp_path / "a.csv"
    target.write_text("old")
    target.chmod(mode)
    with write_atomically(target) as partial:
        partial.write_text("new")
        assert get_mode(partial) == 0o600
    assert (target.read_text(), get_mode(target)) == ("new", mode)


def test_new_file_has_the_umask_mode(tmp_path):
    (tmp_path / "reference").touch()
    write_table(tmp_path / "a.csv", ["text"], [])
    assert get_mode(tmp_path / "a.csv") == get_mode(tmp_path / "reference")


@pytest.mark.parametrize("is_dangling", [False, True])
def test_symlink_is_preserved(tmp_path, is_dangling):
    link, destination = tmp_path / "a.csv", tmp_path / "share" / "latest"
    destination.parent.mkdir()
    if not is_dangling:
        destination.write_text("old")
    link.symlink_to("share/latest")
    with write_atomically(link) as partial:
        assert partial == tmp_path / ".partial-a.csv"
        partial.write_text("new")
    assert link.is_symlink() and destination.read_text() == "new"
    assert sorted(tmp_path.rglob("*")) == [link, destination.parent, destination]


def test_directory_keeps_its_mode_and_symlink(tmp_path):
    link, destination = tmp_path / "model", tmp_path / "v1"
    destination.mkdir(0o700)
    (destination / "old").touch()
    link.symlink_to(destination)
    with write_atomically(link) as partial:
        partial.mkdir()
        (partial / "new").touch()
    assert link.is_symlink() and get_mode(destination) == 0o700
    assert list(destination.iterdir()) == [destination / "new"]


def test_special_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "a.csv")
    with pytest.raises(KabsaError, match="not a regular file"):
        write_table(tmp_path / "a.csv", ["text"], [])


@pytest.fixture
def read_only_directory():
    """The superuser ignores modes, so the test then runs under an unprivileged user id."""
    user_id = os.geteuid()
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o555)
        os.seteuid(user_id or 65534)
        try:
            yield Path(name)
        finally:
            os.seteuid(user_id)


@pytest.mark.parametrize("name", ["a.csv", "new/a.csv"])
@pytest.mark.parametrize("write", [validate_writable, lambda path: write_table(path, ["a"], [])])
def test_read_only_directory_error_names_the_target(read_only_directory, name, write):
    with pytest.raises(KabsaError) as error:
        write(read_only_directory / name)
    message = str(error.value)
    assert message.startswith(f"Cannot write {read_only_directory / name}: Permission denied.")
    assert "partial" not in message


def test_a_symlink_to_a_read_only_file_is_replaced_instead_of_that_file(tmp_path):
    cached, link = tmp_path / "cached", tmp_path / "link"
    cached.write_text("old")
    cached.chmod(0o444)
    link.symlink_to(cached)
    with write_atomically(link) as partial:
        partial.write_text("new")
    assert (cached.read_text(), link.read_text()) == ("old", "new")
