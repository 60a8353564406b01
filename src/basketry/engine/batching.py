"""Small batches of rows, gathered into larger ones."""

from collections.abc import Iterable, Iterator, Sized


def in_groups[Batch: Sized](batches: Iterable[Batch], least_rows: int) -> Iterator[list[Batch]]:
    """The same batches in lists of at least so many rows, but for the last."""
    group, n_rows = [], 0
    for batch in batches:
        group.append(batch)
        if (n_rows := n_rows + len(batch)) >= least_rows:
            yield group
            group, n_rows = [], 0
    if group:
        yield group
