"""Lists of arrays and frames on the disk."""

import io
import pickle
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from basketry.support.scratch import scratch_file, writing_scratch


class _Narrowing(pickle.Pickler):
    """Writes whole numbers in the fewest bytes that hold them. They load with their own type."""

    def reducer_override(self, array: object) -> Any:
        if isinstance(array, np.ndarray) and array.dtype.kind == "i" and array.size:
            narrow = np.min_scalar_type(min(int(array.min()), -1 - int(array.max())))
            if narrow.itemsize < array.itemsize:
                return np.asarray, (array.astype(narrow), array.dtype)
        return NotImplemented


class Shelves:
    """Arrays and frames in one scratch file, in a list for each key.

    The room of what is taken out serves again. That keeps the file short, and the system writes
    to pages that it already holds several times as fast as to new ones.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.size = file, 0
        self._places: dict[Hashable, deque[list[range]]] = defaultdict(deque)
        self._free: deque[range] = deque()

    def add(self, key: Hashable, content: Any) -> None:
        _Narrowing(pickled := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(content)
        rest, places = pickled.getbuffer(), []
        with writing_scratch():
            while rest:
                places.append(place := self._room_for(len(rest)))
                self._file.seek(place.start)
                self._file.write(rest[: len(place)])
                rest = rest[len(place) :]
            self._file.flush()
        self._places[key].append(places)

    def read(self, key: Hashable) -> Iterator[Any]:
        return map(self._load, self._places[key])

    def take(self, key: Hashable) -> Iterator[Any]:
        """Read for the last time."""
        while self._places[key]:
            content = self._load(places := self._places[key].popleft())
            self._free += places
            yield content

    def _room_for(self, n_bytes: int) -> range:
        """As much of it as is free in one piece."""
        if not self._free:
            self._free.append(range(self.size, self.size + n_bytes))
            self.size += n_bytes
        room = self._free.popleft()
        if len(room) > n_bytes:
            self._free.appendleft(room[n_bytes:])
        return room[:n_bytes]

    def _load(self, places: list[range]) -> Any:
        pieces = []
        for place in places:
            self._file.seek(place.start)
            pieces.append(self._file.read(len(place)))
        return pickle.loads(b"".join(pieces))


@contextmanager
def shelves() -> Iterator[Shelves]:
    with scratch_file() as file:
        yield Shelves(file)
