"""From a path to its bytes, and from bytes to UTF-8."""

import codecs
import lzma
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.tables.layout import flag

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
# On a few accented letters, detection cannot tell one code page from another, so only the commonest is a candidate.
_USUAL_ENCODINGS = ["utf_16", "utf_32", "cp1252"]


def unpacked(path: Path) -> tuple[bytes, str]:
    """The file's bytes and its extension, both without any compression."""
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    if suffix in _CODECS:
        with pa.input_stream(path, _CODECS[suffix]) as stream:
            return stream.read(), inner
    if suffix == ".xz":
        return lzma.decompress(path.read_bytes()), inner
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = [Path(name) for name in archive.namelist() if not name.endswith("/")]
            files = [file for file in files if not file.name.startswith(".")]
            if len(files) != 1:
                raise HopsageError(f"It holds {len(files)} files. Unzip it, and name the one that you mean.")
            return archive.read(files[0].as_posix()), files[0].suffix.lower()
    return path.read_bytes(), suffix


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """`encoding` is only for bytes that are not UTF-8 already, since one command may read files of both kinds."""
    with suppress(pa.ArrowInvalid):
        if not data.isascii():
            pa.array([data], pa.large_binary()).cast(pa.large_string())
        return data.removeprefix(codecs.BOM_UTF8)
    from charset_normalizer import from_bytes

    if encoding is None and (match := from_bytes(data, cp_isolation=_USUAL_ENCODINGS).best()):
        encoding = match.encoding
    try:
        return data.decode(encoding or "utf-8").encode().removeprefix(codecs.BOM_UTF8)
    except (UnicodeError, LookupError):
        tried = encoding or "UTF-16 or Windows-1252"
        raise HopsageError(
            f"It is not text in UTF-8, nor in {tried}. Name its encoding with {flag('encoding')}."
        ) from None
