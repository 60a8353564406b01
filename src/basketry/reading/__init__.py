"""Files, frames and lists to `Baskets`."""

from dataclasses import replace

from basketry.errors import BasketryError
from basketry.model.baskets import Baskets
from basketry.options.parsing import reading_given
from basketry.options.table import Options
from basketry.reading.sources import Source, read_source


def read_baskets(source: Source, options: Options) -> Baskets:
    """Read a source into memory."""
    given = reading_given(options)
    if not isinstance(source, Baskets):
        return replace(read_source(source, options), options=given)
    if given:
        raise BasketryError(
            f"These baskets are already read, so `{next(iter(given))}` cannot apply. "
            "Give it to read() with the original source."
        )
    return source
