"""Options to propose for a table whose layout is not plain.

A column's name only puts it forward. It is proposed if the first rows show that it does the job.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from basketry.errors import BasketryError
from basketry.options.table import Options
from basketry.reading.column_types import numbers_in
from basketry.reading.dates import dates_in, times_in
from basketry.reading.names import clean_or_null
from basketry.reading.phrases import quoted
from basketry.reading.tables import Table

_ROWS, _MOST_COLUMNS = 5000, 200
# What may be blank or odd in a real column that is filled, or constant in a basket.
_FEW = 0.1
_LARGEST_MEAN_BASKET = 100
# Discounts change a price by up to about this part.
_NEARLY = 0.3

# Patterns for a column's name, in lower case and with a space between its words.
_ID = r"(id|no|nr|num|number|nummer|code|key|ref|reference)"
_ORDER = (
    "(invoice|order|basket|transaction|trans|txn|receipt|ticket|bill|cart|session|sale|check|visit"
    "|bon|beleg|rechnungs?|bestell(ung)?|auftrags?|commande|facture|pedido|ordine|paragon|чек|заказ)"
)
_PRODUCT = (
    "(item|product|article|goods|artikel|produkt|produit|producto|prodotto|produto|towar|товар)"
)
_BASKET = rf"^(\w+ )?{_ORDER} ?{_ID}$|^({_ID} )?{_ORDER}$|^tid$"
_CUSTOMER = r"customer|cust\b|member|user|client|household|buyer|shopper|kunde|email"
_PLACE = r"^(store|shop|till|register|branch|outlet|filiale|kasse)"
_CODE = rf"stock ?code|\b(sku|upc|ean|asin|gtin|plu|barcode)\b|{_PRODUCT} ?{_ID}$"
_NAME = rf"{_PRODUCT}s?( ?(name|title|description|desc|detail|list))?$|^(description|bezeichnung)$"
_LINE = rf"^(order ?(line ?)?item|line( ?item)?) ?{_ID}$"
_QUANTITY = r"quantity|\b(qty|qte|units|menge|anzahl|quantité|cantidad|количество)\b"
_PRICE = r"price|preis|prix|precio|цена"
_VALUE = r"sales|revenue|amount|total|value|umsatz|betrag|montant|сумма"
_SIDE_FIGURE = r"tax|vat|disc|freight|ship|fee|refund|return|compare|cost|order total|weight"
_NO_ITEM = rf"{_QUANTITY}|{_PRICE}|{_VALUE}|{_SIDE_FIGURE}|categ|type|group|{_CUSTOMER}"

Roles = list[tuple[str, "_Column"]]


@dataclass(frozen=True, eq=False)
class _Column:
    """The first cells of a column, as clean text or null."""

    name: str
    cells: pl.Series
    is_nested: bool

    @cached_property
    def words(self) -> str:
        apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name.replace("#", " no "))
        return " ".join(re.findall(r"[^\W_]+", apart.lower()))

    def is_named(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words))

    @cached_property
    def distinct(self) -> pl.Series:
        return self.cells.drop_nulls().unique()

    @property
    def is_filled(self) -> bool:
        return self.cells.null_count() <= _FEW * len(self.cells)

    @property
    def never_repeats(self) -> bool:
        return len(self.distinct) == len(self.cells) - self.cells.null_count()

    @cached_property
    def numbers(self) -> pl.Series | None:
        parsed = (numbers_in(self.cells, mark) for mark in ".,")
        return next((own for own in parsed if own.null_count() == self.cells.null_count()), None)

    @cached_property
    def days(self) -> pl.Series | None:
        parsed = (dates_in(self.cells, order).cast(pl.Date) for order in ("dmy", "mdy"))
        is_dated = self.is_filled and (self.numbers is None or self.is_named("date|day"))
        blanks = self.cells.null_count()
        return (
            next((own for own in parsed if own.null_count() == blanks), None) if is_dated else None
        )

    @cached_property
    def is_time(self) -> bool:
        return self.is_filled and not times_in(self.distinct).has_nulls()

    @cached_property
    def could_be_ids(self) -> bool:
        """Whether it holds names or whole numbers, and no amounts, dates or times."""
        numbers = self.numbers
        is_amount = numbers is not None and (numbers.cast(pl.Float64) % 1 != 0).any()
        return len(self.distinct) > 1 and not (is_amount or self.days is not None or self.is_time)

    @cached_property
    def holds_lists(self) -> bool:
        """Whether its cells have parts, and the same part comes now first and now later."""
        if self.is_nested or not self.could_be_ids:
            return self.is_nested
        is_spaced = self.distinct.str.contains(r"^[0-9 ]+$").all()
        parts = self.cells.drop_nulls().str.extract_all(
            "[0-9]+" if is_spaced else r"""[^,;|\[\]'"\s](?:[^,;|\[\]]*[^,;|\[\]'"\s])?"""
        )
        later = pl.Series([part for own in parts.to_list() for part in own[1:]], dtype=pl.String)
        also_first = later.is_in(parts.list.first().implode()).sum()
        return len(later) > len(parts) / 4 and also_first >= len(later) / 2


def proposal(table: Table, options: Options) -> str:
    """Options that were tried on the first rows, such as "`basket` 'a' `item` 'b'", or ""."""
    try:
        columns = _first_cells(table)
    except BasketryError:
        return ""

    def given(names: Sequence[str | int]) -> list[_Column]:
        return [own for name in names for own in columns if own.name == table.find(name)]

    basket, item = given(options.basket), given(options.item)
    filled = [own for own in columns if own.is_filled and own.could_be_ids]
    lists = [own for own in item or columns if own.holds_lists]
    items = [own for own in item or filled if own not in lists]
    named = item or [own for own in items if _is_named_as_item(own)]
    unnamed = [own for own in items if not own.is_named(_NO_ITEM) and not own.never_repeats]
    ids = basket or [own for own in filled if own.never_repeats and own.is_named(_BASKET)][:1]
    row_ids: Roles = [("basket", own) for own in ids]

    if across := _item_columns(columns):
        is_all = len(across) + len(ids) == len(columns)
        layout, roles = "baskets", row_ids + [("item", own) for own in across if not is_all]
    elif (roles := _matrix(columns)) or len(columns) < 2:
        layout = "matrix"
    elif roles := _order_lines(columns, basket, [own for own in named if own not in lists]):
        layout = ""
    elif lists:
        best = max(lists, key=lambda own: (own.is_named(_NAME), len(own.distinct)))
        layout, roles = "baskets", [*row_ids, ("item", best)]
    else:
        layout, roles = "", [] if named else _order_lines(columns, basket, unnamed)
    if not (roles or across):
        return ""
    spelled = (
        f"`{role}` {quoted(own.name) if table.has_header else own.name}" for role, own in roles
    )
    return " ".join([f"`layout` {layout}", *spelled] if layout else spelled)


def _first_cells(table: Table) -> list[_Column]:
    frame = table.head(table.columns[:_MOST_COLUMNS], _ROWS)
    texts: list[pl.Series] = []
    for name, cells in frame.to_dict().items():
        is_plain = not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration))
        blank = pl.Series(dtype=pl.String).clear(len(cells))
        text = clean_or_null(cells.alias("")).cast(pl.String) if is_plain else blank
        # Files that were joined repeat their header.
        texts.append(
            (text.replace(name, None) if table.has_header else text).alias(str(len(texts)))
        )
    rows = pl.DataFrame(texts)
    if pl.List not in frame.dtypes:
        rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    pairs = zip(frame.schema.items(), rows, strict=True)
    return [_Column(name, cells, dtype == pl.List) for (name, dtype), cells in pairs]


def _is_named_as_item(column: _Column) -> bool:
    is_other = column.is_named(rf"{_LINE}|{_QUANTITY}|{_PRICE}|{_VALUE}|categ")
    return column.is_named(f"{_CODE}|{_NAME}") and not is_other


def _item_columns(columns: Sequence[_Column]) -> list[_Column]:
    """Columns such as Item1, Item2 and Item3, which hold the same items."""
    families = defaultdict(list)
    for column in columns:
        if len(parts := re.split(r"\s*\d+", column.words)) == 2:
            families["".join(parts)].append(column)
    for stem, (first, *others) in families.items():
        is_named = re.search(f"{_CODE}|{_NAME}", stem) and not re.search(_NO_ITEM, stem)
        if others and first.is_filled and first.could_be_ids:
            is_shared = others[0].distinct.is_in(first.distinct.implode()).mean()
            is_most = stem and len(others) + 2 >= len(columns) and first.numbers is None
            if is_named or (is_most and isinstance(is_shared, float) and is_shared >= 0.5):
                return [first, *others]
    return []


def _matrix(columns: Sequence[_Column]) -> Roles:
    """A column of ids beside nothing but flags."""
    flags = ["0", "1", "0.0", "1.0", "true", "false"]
    others = [own for own in columns if not own.distinct.str.to_lowercase().is_in(flags).all()]
    is_matrix = len(others) == 1 and len(columns) > 2 and others[0].never_repeats
    return [("basket", others[0])] if is_matrix else []


def _order_lines(columns: Sequence[_Column], basket: list[_Column], items: list[_Column]) -> Roles:
    for key in [basket] if basket else _basket_keys(columns) if items else []:
        baskets = _codes(key)
        fitting = [own for own in items if own not in key and _is_item(own, baskets)]
        if not (basket or key[0].is_named(_BASKET)):
            # Otherwise the departments of a product table would pass for baskets.
            fitting = [own for own in fitting if not own.never_repeats]
        if not fitting:
            continue
        # A code is better than a name, unless some lines lack it.
        item = min(
            fitting,
            key=lambda own: (own.cells.null_count(), not own.is_named(_CODE), -len(own.distinct)),
        )
        rest = [own for own in columns if own.is_filled and own not in (*key, item)]
        labels = (own for own in rest if own.is_named(_NAME) and own.numbers is None)
        roles = [*(("basket", own) for own in key), ("item", item), *_figures(rest, item, baskets)]
        if item.is_named(_CODE):
            roles += [("label", own) for own in labels if not _varies(own.cells, item.cells)][:1]
        return roles
    return []


def _basket_keys(columns: Sequence[_Column]) -> Iterator[list[_Column]]:
    """The columns that could name a basket together, the likeliest first."""
    finest = sorted(columns, key=lambda own: -len(own.distinct))
    others = [own for own in finest if own.could_be_ids and own.is_filled]
    others = [own for own in others if not _is_named_as_item(own) and not own.is_named(_LINE)]
    dates = [own for own in columns if own.days is not None]
    orders = [own for own in finest if own.is_named(_BASKET) and own.days is None]
    customers = [own for own in others if own.is_named(_CUSTOMER)]
    others = [own for own in others if not own.is_named(f"{_NO_ITEM}|{_PLACE}")]
    runs = [own for own in others if own.cells.drop_nulls().rle_id().max() == len(own.distinct) - 1]
    # With no names to go by, a column of numbers beside a date may be a customer's.
    unknown = [own for own in others if dates and own.name.isdigit() and own.numbers is not None]
    moments = [own for own in dates if own.distinct.str.contains(":").all()]
    moments += [own for own in columns if own.is_time and dates]
    for column in (*orders, *runs, *customers, *unknown):
        key, ids = [column], _codes([column])
        # A customer comes again, and numbers of receipts may start anew each day or in each store.
        if dates and (column in customers or all(_varies(own.days, ids) for own in dates)):
            key.append(dates[0])
            ids = _codes(key)
        if all(_varies(own.cells, ids) for own in moments):
            key += [own for own in columns if own.is_named(_PLACE) and _varies(own.cells, ids)]
        if _groups_lines(_codes(key)):
            yield key
    for key in ([dates[0], own] if own.is_time else [own] for own in moments):
        if _groups_lines(_codes(key)):
            yield key


def _codes(key: Sequence[_Column]) -> pl.Series:
    """Each line's basket. An id that stands only on an order's first line is filled down."""
    parts = (own.cells.forward_fill() if own.never_repeats else own.cells for own in key)
    return pl.select(pl.concat_str(parts, separator="\0")).to_series()


def _groups_lines(baskets: pl.Series) -> bool:
    named = baskets.drop_nulls()
    is_filled = baskets.null_count() <= _FEW * len(baskets)
    return is_filled and named.n_unique() < len(named) <= _LARGEST_MEAN_BASKET * named.n_unique()


def _varies(cells: pl.Series | None, within: pl.Series) -> bool:
    """Whether cells differ within more than a few of the groups that have several lines."""
    lines = pl.DataFrame({"cell": cells, "group": within}).drop_nulls()
    groups = (
        lines.group_by("group").agg(pl.len(), pl.col("cell").n_unique()).filter(pl.col("len") > 1)
    )
    return bool((groups["cell"] > 1).sum() > _FEW * len(groups))


def _is_item(column: _Column, baskets: pl.Series) -> bool:
    """An item varies within a basket, and is no number of a line in its basket or in the file."""
    if column.numbers is None or column.is_named("product|sku|stock"):
        return _varies(column.cells, baskets)
    number = pl.col("number")
    lines = pl.DataFrame({"number": column.numbers, "basket": baskets}).drop_nulls()
    first = number.min()
    counts_up = number == first + (number.rank().over("basket") - 1) * first.clip(1, 1000)
    is_line = lines.select((counts_up.mean() >= 1 - _FEW) | (number.diff() == 1).all()).item()
    return _varies(column.cells, baskets) and not is_line


def _figures(columns: Sequence[_Column], item: _Column, baskets: pl.Series) -> Roles:
    """The quantity, and the price or the value. A price does not grow with the quantity."""
    numeric = [own for own in columns if own.numbers is not None and not own.is_named(_SIDE_FIGURE)]
    # In some languages an amount is a number of units.
    amounts = [own for own in numeric if own.words == "amount" and own.cells.mode().min() == "1"]
    quantity = next((own for own in numeric if own.is_named(_QUANTITY)), next(iter(amounts), None))
    numeric = [own for own in numeric if own is not quantity and not own.is_named(_QUANTITY)]
    prices = [own for own in numeric if own.is_named(_PRICE) and not own.is_named(_VALUE)]
    # An order's total stands on each of its lines.
    values = [own for own in numeric if own.is_named(_VALUE) and _varies(own.cells, baskets)]
    net = [own for own in values if own.is_named(r"\bnet")]
    money = next(iter([*net, *prices, *values]), None)
    if quantity is None or money is None:
        return [(role, own) for role, own in (("quantity", quantity), ("value", money)) if own]
    lines = pl.DataFrame({"item": item.cells, "money": money.numbers, "units": quantity.numbers})
    # From one line of an item to the next, does the figure stay, or does it follow the quantity?
    figure, units = (
        pl.col(name).cast(pl.Float64).abs().log().diff().over("item") for name in ("money", "units")
    )
    steps = lines.select(stays=figure.abs(), follows=(figure - units).abs()).drop_nans()
    as_price, as_value = (
        ((one < other) & (one < _NEARLY)).sum() for one, other in (steps, steps.get_columns()[::-1])
    )
    is_price = money in prices if as_price == as_value else as_price > as_value
    return [("quantity", quantity), ("price" if is_price else "value", money)]
