"""Lists of arrays and frames on the disk."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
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
    """Arrays and frames in one scratch file, in a list for each key."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.size = file, 0
        self._places: dict[int, list[int]] = defaultdict(list)

    def add(self, key: int, content: Any) -> None:
        with writing_scratch():
            self._file.seek(self.size)
            _Narrowing(self._file, pickle.HIGHEST_PROTOCOL).dump(content)
            self._file.flush()
        self._places[key].append(self.size)
        self.size = self._file.tell()

    def read(self, key: int) -> Iterator[Any]:
        for place in self._places[key]:
            self._file.seek(place)
            yield pickle.load(self._file)


@contextmanager
def shelves() -> Iterator[Shelves]:
    with scratch_file() as file:
        yield Shelves(file)
