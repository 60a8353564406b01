"""Files, frames and lists to `Baskets`."""

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.reading.rounds import read_into_memory
from basketry.reading.sources import Source, open_source


def read_baskets(source: Source, options: Options) -> Baskets:
    """Read a source into memory."""
    if not isinstance(source, Baskets):
        return read_into_memory(open_source(source, options), options)
    if given := reading_given(options):
        raise BasketryError(
            f"These baskets are already read, so `{next(iter(given))}` cannot apply. "
            "Give it to read() with the original source."
        )
    return source
