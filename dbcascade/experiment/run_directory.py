"""The run directory: a manifest of planned trials, each finished trial's files, and the outputs.

The outputs (tables, reports and figures) derive only from the trials that the manifest lists, so
trials of an earlier configuration can remain without affecting them. While its trials run, a new
manifest is stored in a separate file. It is published in one transaction with its outputs.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dbcascade.utils.errors import InputError, format_items
from dbcascade.utils.file_edits import compute_digests, find_edited_files
from dbcascade.utils.file_transaction import (
    FileContents,
    filter_contained_paths,
    replace_files,
    roll_back_transaction,
)
from dbcascade.utils.files import PARTIAL_SUFFIX, open_atomic, write_text_atomic
from dbcascade.utils.strict_json import format_json, parse_json

FORMAT_VERSION = 3
MANIFEST_FILE = "manifest.json"
PENDING_MANIFEST_FILE = "trials/pending.json"
OUTPUT_INDEX_FILE = "trials/outputs.json"
LOCK_FILE = ".dbcascade.lock"
ARCHIVE_DIRECTORY = "superseded"
BACKUP_DIRECTORY = "edited"
TABLE_NAMES = ["trials", "summary", "f1", "layers", "features"]
# Every file and subdirectory that a run may write or remove.
RESERVED_NAMES = [
    *(f"{table}.csv" for table in TABLE_NAMES),
    *(MANIFEST_FILE, "report.md", "report.html"),
    *("trials", "predictions", "models", "figures", "latex", ARCHIVE_DIRECTORY),
]

Manifest = dict[str, Any]
TrialRecord = dict[str, Any]


class RunDirectory:
    """The files of one experiment under `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"RunDirectory({str(self.path)!r})"

    def _read_json(self, name: str) -> dict[str, Any]:
        """Return the object in the file `name`, or {} if the file is missing or corrupt."""
        try:
            content = parse_json((self.path / name).read_bytes())
        except OSError, ValueError:
            return {}
        return content if isinstance(content, dict) else {}

    def read_manifest(self) -> Manifest:
        """Return the published manifest, from which the outputs derive."""
        manifest = self._read_json(MANIFEST_FILE)
        if manifest.get("tool") != "dbcascade":
            raise InputError(
                f"{self.path} is not a run directory: it has no {MANIFEST_FILE} from dbcascade run"
            )
        if manifest["format"] > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {manifest['format']}, from a newer release; expected "
                f"at most {FORMAT_VERSION}. Upgrade dbcascade"
            )
        return manifest

    def read_latest_manifest(self) -> Manifest:
        """Return the manifest of the last run, finished or not, or {} if there was no run."""
        return self._read_json(PENDING_MANIFEST_FILE) or self._read_json(MANIFEST_FILE)

    def check_owner(self, experiment_name: str) -> None:
        """Raise InputError unless the directory is new, is empty or holds `experiment_name`."""
        if not self.path.exists() or self._is_empty():
            return
        try:
            stored_name = self.read_manifest()["config"]["name"]
        except InputError as error:
            raise InputError(f"{error}; choose another directory with --out") from None
        if stored_name != experiment_name:
            raise InputError(
                f"{self.path} holds the experiment {stored_name!r}, not {experiment_name!r}; "
                "choose another directory with --out"
            )

    def check_comparison_output(self) -> None:
        """Raise InputError unless the directory is new, is empty or holds a comparison of runs."""
        if not self.path.exists() or self._is_empty():
            return
        if (self.path / MANIFEST_FILE).exists() or not self._read_json(OUTPUT_INDEX_FILE):
            raise InputError(
                f"{self.path} is neither empty nor an earlier comparison; choose another "
                "directory with --out"
            )

    def _is_empty(self) -> bool:
        """Return whether the directory holds nothing but a lock file and temporary files."""
        return self.path.is_dir() and all(
            path.name == LOCK_FILE or path.suffix == PARTIAL_SUFFIX for path in self.path.iterdir()
        )

    def check_inputs_not_overwritten(self, input_paths: Iterable[Path]) -> None:
        """Raise InputError if any of `input_paths` is, or is inside, a path that a run writes."""
        reserved_paths = [self.path / name for name in RESERVED_NAMES]
        reserved_paths = [path for path in reserved_paths if path.exists()]
        for input_path in filter(Path.exists, input_paths):
            for path in (input_path, *input_path.resolve().parents):
                if any(map(path.samefile, reserved_paths)):
                    raise InputError(
                        f"{input_path} is an input file, but the run writes its results to that "
                        f"location; move the file out of {self.path}, or choose another --out"
                    )

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the directory exclusively, and undo any interrupted write.

        The operating system releases the lock when its process dies, so it cannot become stale.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            acquired_lock = FileLock(self.path / LOCK_FILE).acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"another run is using {self.path}; wait for it, or choose another --out"
            ) from None
        with acquired_lock:
            roll_back_transaction(self.path)
            for directory in (self.path, self.path / "trials"):
                for temporary_path in directory.glob(f".*{PARTIAL_SUFFIX}"):
                    temporary_path.unlink()
            yield

    def write_pending_manifest(self, manifest: Manifest) -> None:
        """Record that the trials of `manifest` are running. No output changes until `publish`."""
        text = _format_manifest(manifest)
        if not self._read_json(MANIFEST_FILE):  # marks a new directory as a run directory
            write_text_atomic(self.path / MANIFEST_FILE, text)
        write_text_atomic(self.path / PENDING_MANIFEST_FILE, text)

    def get_trial_path(self, key: str, suffix: str) -> Path:
        return self.path / "trials" / f"{Path(key).name}.{suffix}"

    def read_record(self, key: str) -> TrialRecord:
        """Return the record of the trial `key`, or {} if there is none."""
        return self._read_json(f"trials/{key}.json")

    def has_finished_trial(self, key: str, require_model: bool = False) -> bool:
        """Return whether the trial `key` succeeded. A failed trial has a record, but is retried."""
        suffixes = ["csv", "dbc"] if require_model else ["csv"]
        has_files = all(self.get_trial_path(key, suffix).exists() for suffix in suffixes)
        return has_files and "fit_seconds" in self.read_record(key)

    def write_trial(
        self,
        key: str,
        record: Mapping[str, Any],
        predictions_csv: str = "",
        model_bytes: bytes | None = None,
    ) -> None:
        """Write a trial's files. `record` is written last, since it marks the trial as finished."""
        if "error" in record and self.has_finished_trial(key):
            return  # the trial was rerun only to save its model, and its scores remain valid
        if predictions_csv:
            write_text_atomic(self.get_trial_path(key, "csv"), predictions_csv)
        if model_bytes:
            with open_atomic(self.get_trial_path(key, "dbc")) as stream:
                stream.write(model_bytes)
        write_text_atomic(self.get_trial_path(key, "json"), format_json(record))

    def is_published(self, manifest: Manifest) -> bool:
        """Return whether all outputs exist and are up to date with the trials of `manifest`."""
        output_index = self._read_json(OUTPUT_INDEX_FILE)
        return (
            bool(output_index.get("complete"))
            and all((self.path / name).exists() for name in output_index["files"])
            and manifest == self._read_json(MANIFEST_FILE)
            and not (self.path / PENDING_MANIFEST_FILE).exists()
        )

    def publish(
        self,
        outputs: FileContents,
        log_callback: Callable[[str], None],
        manifest: Manifest | None = None,
    ) -> Path | None:
        """Replace the outputs, and the manifest if one is passed, in one transaction.

        If that removes finished trials from the tables, move the old outputs to an archive
        directory and return its path. A saved model that no new model replaces stays in place.
        An output that was edited is kept in a backup directory, which `log_callback` is told.
        """
        old_index = self._read_json(OUTPUT_INDEX_FILE)
        old_names = filter_contained_paths(
            self.path, [*old_index.get("files", []), *old_index.get("old_models", [])]
        )
        old_models = [
            name for name in old_names if name.startswith("models/") and name not in outputs
        ]
        removed_names = set(old_names).difference(old_models)
        old_digests, digests = old_index.get("digests", {}), compute_digests(outputs)
        edited_names = find_edited_files(
            self.path, {*removed_names, *outputs}, old_digests, digests
        )
        backup_name = self._find_unused_subdirectory(BACKUP_DIRECTORY)
        backups = {f"{backup_name}/{name}": self.path / name for name in edited_names}
        new_index = {"files": list(outputs), "old_models": old_models, "complete": True}
        new_index["digests"] = old_digests | digests
        new_files = {**outputs, **backups, OUTPUT_INDEX_FILE: format_json(new_index).encode()}
        archive_path = None
        if manifest:
            new_files[MANIFEST_FILE] = _format_manifest(manifest).encode()
            removed_names.add(PENDING_MANIFEST_FILE)
            if old_names and self._has_superseded_trials(manifest):
                archive_path = self.path / self._find_unused_subdirectory(ARCHIVE_DIRECTORY)
        replace_files(self.path, new_files, removed_names, archive_path)
        if archive_path:
            shutil.rmtree(archive_path / "trials")  # holds only the index and the pending manifest
        if edited_names:
            log_callback(
                f"kept a backup of {format_items(edited_names)}, which may have been edited, "
                f"in {self.path / backup_name}"
            )
        return archive_path

    def _has_superseded_trials(self, new_manifest: Manifest) -> bool:
        """Return whether `new_manifest` omits a finished trial of the published manifest."""
        omitted_keys = _get_trial_keys(self.read_manifest()) - _get_trial_keys(new_manifest)
        return any(map(self.has_finished_trial, omitted_keys))

    def _find_unused_subdirectory(self, parent_name: str) -> str:
        names = (f"{parent_name}/{number}" for number in count(1))
        return next(name for name in names if not (self.path / name).exists())

    def prune(self) -> int:
        """Remove the superseded trials, models and archives, and return the number of trials."""
        required_stems = _get_trial_keys(self.read_manifest()) | {Path(OUTPUT_INDEX_FILE).stem}
        trial_paths = [
            path
            for path in self.path.glob("trials/*")
            if path.suffix in (".json", ".csv", ".dbc") and path.stem not in required_stems
        ]
        output_index = self._read_json(OUTPUT_INDEX_FILE)
        old_models = filter_contained_paths(self.path, output_index.get("old_models", []))
        for path in trial_paths + [self.path / name for name in old_models]:
            path.unlink(missing_ok=True)
        output_index["old_models"] = []
        write_text_atomic(self.path / OUTPUT_INDEX_FILE, format_json(output_index))
        if (self.path / ARCHIVE_DIRECTORY).exists():
            shutil.rmtree(self.path / ARCHIVE_DIRECTORY)
        return len({path.stem for path in trial_paths})


def _get_trial_keys(manifest: Manifest) -> set[str]:
    return {trial["key"] for trial in manifest["trials"]}


def _format_manifest(manifest: Manifest) -> str:
    return format_json(manifest, indent=1, ensure_ascii=False)
