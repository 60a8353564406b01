"""Paths, streams and archives as files that can be read again and again, a piece at a time."""

import glob
import importlib
import io
import os
import re
import sys
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import IO, Any

from basketry.errors import BasketryError
from basketry.reading.phrases import first_line, listed
from basketry.support.scratch import too_small, writing_scratch

SAMPLE_BYTES = 1 << 16
BLOCK_BYTES = 1 << 20

_USUAL_LINE = 1024
_FORMATS = {b"PAR1": "parquet", b"PK\x03\x04": "zip", b"\xd0\xcf\x11\xe0": "excel"}
_PACKED = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)")
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/)|/$")
_DOCUMENT = re.compile(r"(?i)(^|/)(read.?me|licen[cs]e)[^/]*$|\.(md|pdf|html?|names|docx?)$")
_FIRST_LINE_END = re.compile(rb"\r*\n|\r")

Name = str | IO[Any]


class Spool:
    """Keeps what is unzipped, decoded or piped in: in a scratch file once past `most` bytes."""

    def __init__(self, most: int | None = None) -> None:
        self.most = most
        self._store, self._lock = tempfile.SpooledTemporaryFile(most or 0), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._store.close)

    def keep(self, name: str, blocks: Iterable[bytes]) -> File:
        with self._lock:
            offset = end = self._store.seek(0, os.SEEK_END)
        for block in blocks:
            with self._lock, writing_scratch():
                self._store.seek(end)
                end += self._store.write(block)
                self._store.flush()

        def read(start: int, stop: int) -> bytes:
            with self._lock:
                self._store.seek(offset + start)
                return self._store.read(max(min(stop, end - offset) - start, 0))

        return File(name, end - offset, read, self)


@dataclass(frozen=True, eq=False)
class File:
    """`read` gives the bytes from one position to another. `path` is set while they are still what
    lies on disk, and `encoding` once they were turned into UTF-8 from another one."""

    name: str
    size: int
    read: Callable[[int, int], bytes]
    spool: Spool
    path: str | None = None
    encoding: str | None = None

    @cached_property
    def start(self) -> bytes:
        return self.read(0, SAMPLE_BYTES)

    @property
    def data(self) -> bytes:
        return self.read(0, self.size)

    @property
    def format(self) -> str:
        return _FORMATS.get(self.start[:4], "text")

    @cached_property
    def line_end(self) -> bytes:
        first = _FIRST_LINE_END.search(self.start)
        return first[0][-1:] if first else b"\n"

    def holding(self, blocks: Iterable[bytes]) -> File:
        return replace(self.spool.keep(self.name, blocks), encoding=self.encoding)

    def blocks(self, stop: int | None = None) -> Iterator[bytes]:
        stop = self.size if stop is None else stop
        return (self.read(at, min(at + BLOCK_BYTES, stop)) for at in range(0, stop, BLOCK_BYTES))

    def end_of_line(self, position: int) -> int:
        """Where the line after the one at this position starts."""
        at, step = position, _USUAL_LINE
        while at < self.size:
            if found := self.read(at, at + step).find(self.line_end) + 1:
                return at + found
            at, step = at + step, SAMPLE_BYTES
            if self.spool.most and at - position > self.spool.most:
                raise too_small(f"a line of {self.name} is longer than {self.spool.most:,} bytes")
        return self.size

    def spans(self, start: int, size: int, stop: int | None = None) -> Iterator[tuple[int, int]]:
        """Ranges of whole lines, of about this size. There is at least one."""
        stop = self.size if stop is None else stop
        while (cut := self.end_of_line(start + size)) < stop:
            yield start, cut
            start = cut
        yield start, stop

    def piece(self, start: int, stop: int) -> Piece:
        return Piece(self, start, self.read(start, stop))

    def pieces(self, start: int = 0, size: int = BLOCK_BYTES) -> Iterator[Piece]:
        return (self.piece(*span) for span in self.spans(start, size))


@dataclass(frozen=True, eq=False)
class Piece:
    """Whole lines of a file, from the position `start`."""

    file: File
    start: int
    text: bytes

    def line_at(self, position: int) -> str:
        end = self.file.line_end
        above = sum(block.count(end) for block in self.file.blocks(self.start))
        return f"line {1 + above + self.text.count(end, 0, position):,} of {self.file.name}"


def named_files(source: object) -> list[Name] | None:
    """The paths and streams that a source names, or None if it is data in memory."""
    names = source if isinstance(source, list | tuple) and source else [source]
    if not all(isinstance(name, str | os.PathLike) or _is_stream(name) for name in names):
        return None
    found = [file for name in names for file in _expand(name)]
    # A file that two patterns both match must not count twice.
    return list({resolved(file) or id(file): file for file in found}.values())


def resolved(file: Name) -> str | None:
    """The file on disk behind a path or a stream, if there is one."""
    name = file if isinstance(file, str) else getattr(file, "name", None)
    name = "/dev/stdin" if name == "<stdin>" else name
    return os.path.realpath(name) if isinstance(name, str) and os.path.isfile(name) else None


def open_file(source: Name, spool: Spool | None = None) -> File:
    """The content of a path or stream, unpacked if it is in gzip, bzip2 or xz."""
    name = source if isinstance(source, str) else str(getattr(source, "name", "the input"))
    name, spool = "standard input" if name == "<stdin>" else name, spool or Spool()
    with _reading(name):
        if not isinstance(source, str):
            file = spool.keep(name, _blocks(source))
        elif os.path.isfile(source) and (size := os.path.getsize(source)):
            path = os.path.abspath(source)
            file = File(name, size, partial(_read_path, path, name, size), spool, path)
        else:
            # A pipe has no size, and cannot be opened again.
            with open(source, "rb") as stream:
                file = spool.keep(name, _blocks(stream))
    return _unpacked(file)


def members(file: File) -> tuple[list[File], list[str]]:
    """The files in a zip archive, and a note on them. Any other file stands for itself."""
    if file.format != "zip":
        return [file], []
    import zipfile

    with _unpacking(file, "zip", zipfile.BadZipFile), zipfile.ZipFile(_Stream(file)) as archive:
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return [file], []
        names = sorted({name for name in archive.namelist() if not _HIDDEN.search(name)})
        documents, files = list(filter(_DOCUMENT.search, names)), []
        if not (wanted := [name for name in names if name not in documents]):
            raise BasketryError(f"There is no data in {file.name}.")
        for name in wanted:
            with archive.open(name) as stream:
                files.append(_unpacked(file.spool.keep(f"{name} in {file.name}", _blocks(stream))))
    unread = f", and not {listed(documents)}" if documents else ""
    return files, [f"Read {listed(wanted, 5)} in {file.name}{unread}."] * (len(names) > 1)


class _Stream(io.RawIOBase):
    """A file as the standard library's unpackers want it."""

    def __init__(self, file: File) -> None:
        self._file, self._position = file, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max((0, self._position, self._file.size)[whence] + offset, 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        content = self._file.read(start, self._file.size if size < 0 else start + size)
        self._position += len(content)
        return content


def _unpacked(file: File) -> File:
    if not (packed := _PACKED.match(file.read(0, 10))):
        return file
    library = importlib.import_module(str(packed.lastgroup))
    source = file.path or _Stream(file)
    damage = getattr(library, "LZMAError", OSError)
    with _unpacking(file, library.__name__, damage), library.open(source) as stream:
        return file.holding(_blocks(stream))


def _blocks(stream: IO[Any]) -> Iterator[bytes]:
    while block := stream.read(BLOCK_BYTES):
        yield block.encode() if isinstance(block, str) else block


def _read_path(path: str, name: str, size: int, start: int, stop: int) -> bytes:
    with _reading(name), open(path, "rb") as stream:
        stream.seek(start)
        return stream.read(max(min(stop, size) - start, 0))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise BasketryError(f"Cannot read {name}: {reason}.") from None


@contextmanager
def _unpacking(file: File, kind: str, damage: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, UnicodeError, zlib.error, damage) as error:
        raise BasketryError(f"{file.name} is a damaged {kind} file: {first_line(error)}.") from None
    except RuntimeError as error:  # A password, or a method that Python lacks.
        raise BasketryError(f"Unzip {file.name} first: {first_line(error)}.") from None


def _is_stream(source: object) -> bool:
    return callable(getattr(source, "readline", None))


def _expand(name: Any) -> list[Name]:
    if not isinstance(name, str | os.PathLike):
        return [name]
    if name == "-":
        return [getattr(sys.stdin, "buffer", sys.stdin)]
    path = os.path.expanduser(os.fsdecode(name))
    if os.path.isdir(path):
        example = os.path.join(path, "*.csv")
        raise BasketryError(f"{path} is a folder. Name a file, or a pattern such as '{example}'.")
    if os.path.exists(path):
        return [path]
    if matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return [*matches]
    if "://" in path:
        raise BasketryError(f"{path} is not a local file. Download it first.")
    if any(wildcard in path for wildcard in "*?"):
        raise BasketryError(f"No file matches {path}.")
    hint = "" if "." in path or os.sep in path else " In Python, a basket is a list of items."
    raise BasketryError(f"There is no file {path}.{hint}")
