"""From a path to its bytes, and from bytes to UTF-8, a block at a time."""

import codecs
import lzma
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
lazy from charset_normalizer import from_bytes

from hopsage.errors import HopsageError
from hopsage.tables.layout import flag

BLOCK = 1 << 22
MOST_GROWTH = 500  # ordinary tables shrink 3 to 30 times
ANY_GROWTH_UP_TO = 256 << 20

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
# On a few accented letters, detection cannot tell one code page from another, so only the commonest is a candidate.
_USUAL_ENCODINGS = ["utf_16", "utf_32", "cp1252"]
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]


@contextmanager
def unpacked(path: Path) -> Generator[tuple[Iterator[bytes], str]]:
    """The file's blocks and its extension, both without any compression."""
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    with path.open("rb") as file, ExitStack() as stack:
        if suffix in _CODECS:
            stream = pa.CompressedInputStream(file, _CODECS[suffix])
        elif suffix == ".xz":
            stream = lzma.LZMAFile(file)  # noqa: SIM115
        elif suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file))
            name = _only_file(archive)
            stream, inner = archive.open(name), Path(name).suffix.lower()
        else:
            yield _blocks(file), suffix
            return
        yield _within_limit(_blocks(stack.enter_context(stream)), file), inner


def refuse_bomb(packed: int, size: int, leeway: int = 1) -> None:
    """`leeway` multiplies both limits, for a format that packs ordinary tables more tightly."""
    if size > leeway * max(ANY_GROWTH_UP_TO, MOST_GROWTH * packed):
        raise HopsageError(
            f"It unpacks to over {leeway * ANY_GROWTH_UP_TO >> 20:,} MB, at more than {leeway * MOST_GROWTH:,} times "
            "its size. If you trust it, save it as CSV without compression, or give it as a frame in Python."
        )


def as_utf8(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """`encoding` is only for bytes that are not UTF-8 already, since one command may read files of both kinds."""
    for block in blocks:
        if block.isascii() and not _is_wide(block):
            yield block  # ASCII says nothing of the encoding, so the first other block decides
        else:
            yield from _recoded(chain([block], blocks), "utf-8" if _is_utf8(block) else encoding or _detected(block))


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK), b"")


def _only_file(archive: zipfile.ZipFile) -> str:
    files = [file for file in archive.infolist() if not file.is_dir() and not Path(file.filename).name.startswith(".")]
    if len(files) != 1:
        raise HopsageError(f"It holds {len(files)} files. Unzip it, and name the one that you mean.")
    if files[0].flag_bits & 1:
        raise HopsageError("It needs a password. Unzip it first.")
    return files[0].filename


def _within_limit(blocks: Iterable[bytes], packed: IO[bytes]) -> Iterator[bytes]:
    """Blocks that have grown too much are held back, so that no work is spent on a file that is then refused."""
    held, size = [], 0
    for block in blocks:
        held.append(block)
        refuse_bomb(packed.tell(), size := size + len(block))
        if size <= MOST_GROWTH * packed.tell():
            yield from held
            held = []
    yield from held


def _is_wide(block: bytes) -> bool:
    """UTF-16 with no byte-order mark would pass for UTF-8, but for its zeros."""
    return b"\0" in block[:4]


def _is_utf8(block: bytes) -> bool:
    """A full block may end within a character."""
    with suppress(UnicodeError):
        codecs.utf_8_decode(block, None, len(block) < BLOCK)
        return not _is_wide(block)
    return False


def _detected(block: bytes) -> str:
    if match := from_bytes(block, cp_isolation=_WIDE_ENCODINGS if _is_wide(block) else _USUAL_ENCODINGS).best():
        return match.encoding
    raise _not_text("UTF-8, nor in UTF-16 or Windows-1252")


def _recoded(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        texts = codecs.iterdecode(blocks, encoding)
        yield next(texts, "").removeprefix("\ufeff").encode()
        yield from map(str.encode, texts)
    except UnicodeError:
        raise _not_text(f"{encoding} throughout") from None


def _not_text(tried: str) -> HopsageError:
    return HopsageError(f"It is not text in {tried}. Name its encoding with {flag('encoding')}.")
