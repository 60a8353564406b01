"""What item ids and value units stand for."""

import difflib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl

from basketry.engine.arrays import Flags, Ids, Ints
from basketry.errors import BasketryError

_MOST_CODES_SHOWN, _MOST_HINTS = 10, 3
# How many names on each side of a mistyped one are compared with it.
_NEIGHBOURS = 2_500


class _Index:
    """Texts in ascending order, each with its id."""

    def __init__(self, texts: list[str]) -> None:
        self.ids = sorted(range(len(texts)), key=texts.__getitem__)
        self.texts = [texts[at] for at in self.ids]

    def of(self, text: str) -> list[int]:
        return self.ids[bisect_left(self.texts, text) : bisect_right(self.texts, text)]

    def near(self, text: str) -> list[int]:
        """The ids of the texts that hold this one, or else of those that are spelled like it."""
        holding = [at for at, own in zip(self.ids, self.texts, strict=True) if text in own]
        if 0 < len(holding) <= _MOST_CODES_SHOWN:
            return holding
        at = bisect_left(self.texts, text)
        around = {*self.texts[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]}
        return [self.of(near)[0] for near in difflib.get_close_matches(text, around, _MOST_HINTS)]


@dataclass(frozen=True, eq=False)
class Catalog:
    """Item id i is `items[i]`. Items stand in ascending order, so ids sort as names do.

    `labels` has no nulls. `parents` is set where items and categories are mined together, and
    gives the id of each item's finest category, of each category's next coarser one, or -1.
    `levels` are the columns of categories, coarse to fine. A category's code is `level=name`.

    Names are looked up and spelled in plain Python, which still works in a forked process.
    """

    items: pl.Series
    labels: pl.Series | None = None
    parents: Ids | None = None
    ignore_case: bool = False
    levels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    def __getstate__(self) -> dict[str, object]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @cached_property
    def is_category(self) -> Flags:
        flags = np.zeros(len(self), bool)
        if self.parents is not None:
            flags[self.parents[self.parents >= 0]] = True
        if self.levels:
            starts = tuple(f"{level}=" for level in self.levels)
            flags |= np.array([code.startswith(starts) for code in self._codes.to_list()], bool)
        return flags

    @cached_property
    def ancestors(self) -> Ids:
        """Row i holds the categories of id i, finest first, and then -1."""
        columns, above = [], self.parents
        while self.parents is not None and above is not None and (above >= 0).any():
            columns.append(above)
            above = np.where(above >= 0, self.parents[above], above)
        return np.stack(columns, axis=1) if columns else np.empty((len(self), 0), np.int32)

    def with_members(self, chosen: Flags) -> Flags:
        """The chosen ids, and all that lie within a chosen category."""
        return chosen | np.append(chosen, False)[self.ancestors].any(axis=1)

    def only(self, kept: Flags) -> Catalog:
        """Without the other ids, so id i becomes `kept[:i].sum()`. Chains skip what is gone."""
        parents = None
        if self.parents is not None:
            new_ids = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
            parents = np.full(int(kept.sum()), -1, np.int32)
            for above in new_ids[self.ancestors[kept]].T:
                parents = np.where(parents < 0, above, parents)
        labels = None if self.labels is None else self.labels.filter(kept)
        return replace(self, items=self.items.filter(kept), labels=labels, parents=parents)

    @cached_property
    def short_names(self) -> pl.Series:
        """Labels or else codes, with `BEEF` for `category=BEEF` where nothing else is called so."""
        names = self._codes if self.labels is None else self.labels
        if not self.is_category.any():
            return names
        level = re.compile("".join(f"{re.escape(own)}=|" for own in self.levels) + "[^=]*=|")
        texts, codes = names.to_list(), self._codes.to_list()
        bare = {at: level.sub("", codes[at], 1) for at in np.flatnonzero(self.is_category).tolist()}
        uses = Counter(bare.get(at, text) for at, text in enumerate(texts))
        uses.update(codes)
        for at, name in bare.items():
            texts[at] = name if uses[name] == 1 else texts[at]
        return pl.Series(names.name, texts, pl.String)

    @cached_property
    def display_names(self) -> pl.Series:
        """What a reader sees: the short name, with the code added where two items share it."""
        if self.labels is None:
            return self.short_names
        uses = Counter(names := self.short_names.to_list())
        pairs = zip(names, self._codes.to_list(), strict=True)
        shown = [f"{name} ({code})" if uses[name] > 1 else name for name, code in pairs]
        return pl.Series(self.short_names.name, shown, pl.String)

    def find(self, name: object, option: str = "items") -> int | None:
        """The id of an item, given by its code, as itself or as text, or else by its label."""
        if (known := self._found.get((type(name), str(name)))) is not None:
            return known
        found = self._by_code(name) or self._by_label(str(name))
        if len(found) > 1:
            codes = ", ".join(repr(self.items[at]) for at in found[:_MOST_CODES_SHOWN])
            more = len(found) - _MOST_CODES_SHOWN
            raise BasketryError(
                f"`{option}` names {name!r}, which is the label of {len(found):,} items. Give the "
                f"code of one: {codes}{f' and {more:,} more' if more > 0 else ''}."
            )
        return self._found.setdefault((type(name), str(name)), found[0]) if found else None

    def ids(self, names: Iterable[object], option: str) -> tuple[int, ...]:
        """The distinct ids of the items that an option names, in ascending order."""
        return tuple(sorted({self._known(name, option) for name in names}))

    def ids_in(self, other: Catalog) -> Ids:
        """Each item's id in other data, or -1. Only codes count."""
        ids = pl.int_range(len(other), dtype=pl.Int32, eager=True)
        found = pl.repeat(None, len(self), dtype=pl.Int32, eager=True)
        for own, theirs in (self._codes, other._codes), (other._keys(self), other._keys(other)):
            first = theirs.is_first_distinct()
            found = found.fill_null(
                own.replace_strict(
                    theirs.filter(first), ids.filter(first), default=None, return_dtype=pl.Int32
                )
            )
        return found.fill_null(-1).to_numpy(writable=True)

    @cached_property
    def _codes(self) -> pl.Series:
        return self.items.cast(pl.String)

    @cached_property
    def _found(self) -> dict[tuple[type, str], int]:
        return {}

    @cached_property
    def _code_index(self) -> _Index:
        return _Index(list(map(self._key, self.items.to_list())))

    @cached_property
    def _label_index(self) -> _Index:
        return _Index(list(map(_folded, self.short_names.to_list())))

    def _keys(self, catalog: Catalog) -> pl.Series:
        """What `_key` gives for each item of a catalog."""
        if catalog.items.dtype.is_integer():
            return catalog._codes
        if catalog.items.dtype != pl.String:
            return pl.Series(map(self._key, catalog.items), dtype=pl.String)
        texts = catalog.items.str.strip_chars().str.normalize("NFC")
        return texts.str.to_lowercase() if self.ignore_case else texts

    def _key(self, name: object) -> str:
        # One gap turns a pandas column of whole codes into floats.
        if isinstance(name, float | np.floating) and float(name).is_integer():
            return str(int(name))
        text = unicodedata.normalize("NFC", str(name).strip())
        return text.lower() if self.ignore_case else text

    def _by_code(self, name: object) -> list[int]:
        found = self._code_index.of(self._key(name))
        if not found and self.items.dtype.is_float():
            found = self._code_index.of(str(name).removesuffix(".0"))
        # The exact code wins where two differ only in spaces or Unicode form.
        return [at for at in found if self._codes[at] == str(name)] or found[:1]

    def _by_label(self, name: str) -> list[int]:
        """Case and spacing count only where they tell labels apart."""
        if self.labels is None and self.parents is None:
            return []
        found = self._label_index.of(_folded(name))
        if self.labels is None:
            found = [at for at in found if self.is_category[at]]
        if not found and name.endswith(")"):
            # A shared label is displayed with its code.
            coded = self._by_code(name[name.rfind("(") + 1 : -1])
            return [at for at in coded if self.display_names[at] == name]
        return [at for at in found if self.short_names[at] == name] or found

    def _known(self, name: object, option: str) -> int:
        found = self.find(name, option)
        if found is not None:
            return found
        near = [self._codes[at] for at in self._code_index.near(self._key(name))]
        near = near or [self.display_names[at] for at in self._label_index.near(_folded(str(name)))]
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if len(near) else ""
        raise BasketryError(f"`{option}` names {name!r}, which is not an item of this data.{hint}")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lower().split())


@dataclass(frozen=True, eq=False)
class Context:
    """What a result needs to know of the baskets that it came from.

    Values, `total` among them, are whole numbers of the unit 10 ** -decimals. Where the data has
    no values, each entry is worth 1.
    """

    catalog: Catalog
    n_baskets: int
    total: int
    decimals: int = 0
    has_values: bool = False
    has_customers: bool = False

    def amount(self, units: int) -> Decimal:
        """One value, exactly."""
        return Decimal(int(units)).scaleb(-self.decimals)

    def amounts(self, units: Ints) -> np.ndarray:
        """Values for a table: integers where the unit is 1, else the nearest floats."""
        if self.decimals == 0:
            return units
        return units / 10.0**self.decimals if self.decimals > 0 else units * 10.0**-self.decimals
