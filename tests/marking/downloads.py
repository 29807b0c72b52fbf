"""Folders and zips as they are downloaded. A name that ends in a slash is an empty folder."""

import io
import zipfile


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (folder / name).mkdir()
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def with_directory_bytes(content, offset, new):
    """A zip with other bytes in the last record of its directory."""
    start = content.rindex(b"PK\1\2") + offset
    return content[:start] + new + content[start + len(new) :]


def encrypted(files):
    return with_directory_bytes(zipped(files), 8, b"\1\0")
