from pathlib import Path

import pytest

from dbcascade.utils import file_transaction


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("n_successful_renames", range(4))
def test_replace_files_is_atomic(monkeypatch, n_successful_renames, is_killed):
    directory = Path("output")
    old_files = {"a": b"1", "sub/b": b"1", "removed": b"1"}
    new_files = {"a": b"2", "added": b"2", "sub/b": b"2"}
    file_transaction.replace_files(directory, old_files, [])
    allowed_renames = iter(range(n_successful_renames))
    original_replace = Path.replace

    def replace_or_interrupt(source, target):
        is_rollback = "old" in source.parts
        if next(allowed_renames, None) is None and not is_rollback:
            raise KeyboardInterrupt
        return original_replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_or_interrupt)
        if is_killed:  # a killed process cannot roll back; the next process does
            patch.setattr(file_transaction, "roll_back_transaction", lambda _: None)
        file_transaction.replace_files(directory, new_files, ["removed"])
    if is_killed:
        file_transaction.roll_back_transaction(directory)
    assert read_files(directory) == old_files

    file_transaction.replace_files(directory, new_files, ["removed"])
    assert read_files(directory) == new_files
