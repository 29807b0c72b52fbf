"""Cache files, each headed by its checksum. One that is missing, damaged or unwritable is no error."""

import contextlib
import hashlib
import secrets
from pathlib import Path

_CHECKSUM_BYTES = 32


def read_checked(path: Path) -> bytes | None:
    try:
        whole = path.read_bytes()
    except OSError:
        return None
    checksum, content = whole[:_CHECKSUM_BYTES], whole[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(path, content) else None


def write_checked(path: Path, content: bytes) -> None:
    partial = path.with_name(f"{secrets.token_hex(8)}.partial")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(_checksum(path, content) + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _checksum(path: Path, content: bytes) -> bytes:
    """Of the place too: a whole file meant for another name or release is as harmful as a damaged one."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + content).digest()
