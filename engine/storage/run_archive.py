"""The container of a `.mazerun` file: a zip of one JSON manifest, maze texts and `.npy` arrays."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Buffer, Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from mazemind.engine.atomic_write import RUN_FILE, PathLike, open_atomic
from mazemind.engine.errors import MazemindError
from mazemind.engine.limits import MAX_STEPS
from mazemind.engine.simulation.branches import MAX_BRANCH_BYTES

FORMAT_VERSION = 2
MANIFEST_NAME = "run.json"
MAX_LOG_BYTES_PER_STEP = 64
MAX_MODEL_BYTES = 2**29  # for all members other than logs and branches
MAX_STORED_BRANCH_BYTES = 2 * MAX_BRANCH_BYTES  # a single branch may exceed the memory limit
MAX_TEXT_BYTES = 2**26
MAX_PROBLEM_BYTES = 2**25  # of a maze or a .POMDP file

type Manifest = dict[str, Any]
type Members = dict[str, Any]  # path in the archive -> array or text


class InvalidRunFileError(MazemindError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"Invalid run file: {cause}.")


def write_archive(path: PathLike, manifest: Manifest, members: Mapping[str, Any]) -> None:
    """Write `members`, then `manifest` with a SHA-256 digest of both."""
    digest = hashlib.sha256()
    with (
        open_atomic(path, RUN_FILE) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name in sorted(members):
            with archive.open(name, "w") as stream:
                for data in _encode_member(members[name]):
                    digest.update(data)
                    stream.write(data)
        manifest = {"program": "mazemind", "format": FORMAT_VERSION, **manifest}
        digest.update(_serialize_for_digest(manifest))
        archive.writestr(MANIFEST_NAME, json.dumps(manifest | {"digest": digest.hexdigest()}))
        if violation := _find_size_violation(archive, manifest["last_step"]):
            raise MazemindError(f"Cannot write {path}: {violation}.")  # it could not be read back


def read_archive(path: PathLike) -> tuple[Manifest, Members]:
    """Return the manifest and the members. Sizes are checked before decompression."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive)
            step_count = min(int(manifest["last_step"]), MAX_STEPS)
            if violation := _find_size_violation(archive, step_count):
                raise InvalidRunFileError(violation)
            digest, members = hashlib.sha256(), {}
            for name in sorted(set(archive.namelist()) - {MANIFEST_NAME}):
                if not name.endswith("/"):
                    members[name] = archive.read(name)
                    digest.update(members[name])
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise MazemindError(f"Cannot read the file: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InvalidRunFileError("it is not a saved run, or it is truncated or corrupt") from error
    digest.update(_serialize_for_digest(manifest))
    if digest.hexdigest() != manifest["digest"]:
        raise InvalidRunFileError("`digest` does not match, so it was modified or corrupted")
    return manifest, {name: _decode_member(name, members.pop(name)) for name in list(members)}


def _serialize_for_digest(manifest: Manifest) -> bytes:
    covered = {key: value for key, value in manifest.items() if key not in ("digest", "revision")}
    return json.dumps(covered, sort_keys=True).encode()


def _encode_member(member: NDArray[Any] | str) -> list[Buffer]:
    """Return the member's bytes in parts. `npy.write_array` would copy them and hold the GIL."""
    if isinstance(member, str):
        return [member.encode()]
    array, header = np.asarray(member, order="C"), io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    return [header.getvalue(), array.reshape(-1).view(np.uint8).data]


def _decode_member(name: str, data: bytes) -> NDArray[Any] | str:
    if name.endswith(".npy"):
        return npy.read_array(io.BytesIO(data), allow_pickle=False)
    return data.decode()


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    manifest, has_manifest = None, MANIFEST_NAME in archive.namelist()
    if has_manifest and archive.getinfo(MANIFEST_NAME).file_size <= MAX_TEXT_BYTES:
        manifest = json.loads(archive.read(MANIFEST_NAME))
    if not isinstance(manifest, dict) or manifest.get("program") != "mazemind":
        raise InvalidRunFileError("it is a zip file, but not a saved run")
    if manifest["format"] > FORMAT_VERSION:
        raise MazemindError(
            f"The file was saved by a newer mazemind, in format {manifest['format']}. "
            f"This version reads formats up to {FORMAT_VERSION}: please upgrade."
        )
    return manifest


def _find_size_violation(archive: zipfile.ZipFile, step_count: int) -> str:
    """Return a description of an exceeded size limit, or "" if there is none."""
    log_bytes = branch_bytes = model_bytes = 0
    for member in archive.infolist():
        max_bytes = MAX_PROBLEM_BYTES if member.filename.startswith("mazes/") else MAX_TEXT_BYTES
        if member.file_size > max_bytes and not member.filename.endswith(".npy"):
            return f"{member.filename} exceeds the limit of {max_bytes >> 20} MB"
        if member.filename.startswith("logs/"):
            log_bytes += member.file_size
        elif member.filename.startswith("branches/"):
            branch_bytes += member.file_size
        else:
            model_bytes += member.file_size
    if (
        log_bytes > MAX_LOG_BYTES_PER_STEP * step_count + MAX_TEXT_BYTES
        or branch_bytes > MAX_STORED_BRANCH_BYTES
        or model_bytes > MAX_MODEL_BYTES
    ):
        total_bytes = log_bytes + branch_bytes + model_bytes
        return f"its uncompressed size, {total_bytes // 10**6:,} MB, exceeds the limit"
    return ""
