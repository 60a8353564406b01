"""The definitions, by brute force. A row is a dict from item to value."""

from itertools import combinations


def subsets(items):
    items = sorted(items)
    return [c for size in range(1, len(items) + 1) for c in combinations(items, size)]


def holding(rows, itemset):
    return [row for row in rows if all(item in row for item in itemset)]


def count(baskets, itemset):
    return len(holding(baskets, itemset))


def value(rows, itemset):
    return sum(row[item] for row in holding(rows, itemset) for item in itemset)


def counts(baskets):
    """The count of every itemset that some basket holds."""
    table = {}
    for basket in baskets:
        for itemset in subsets(basket):
            table[itemset] = table.get(itemset, 0) + 1
    return table


def values(rows):
    """The value of every itemset that some row holds."""
    table = {}
    for row in rows:
        for itemset in subsets(row):
            table[itemset] = table.get(itemset, 0) + sum(map(row.get, itemset))
    return table


def of_kind(baskets, kind, min_count):
    """Itemset to count, for every frequent itemset of one kind."""
    frequent = {itemset: n for itemset, n in counts(baskets).items() if n >= min_count}
    failed = set()
    for itemset, n in frequent.items():
        for smaller in combinations(itemset, len(itemset) - 1):
            same_count = frequent.get(smaller, len(baskets)) == n
            if kind == "maximal" or (kind == "closed" and same_count):
                failed.add(smaller)
            if kind == "generators" and same_count:
                failed.add(itemset)
    return {itemset: n for itemset, n in frequent.items() if itemset not in failed}


def ancestors(items, parents):
    """The categories of the items, at every level."""
    above = {parents[item] for item in items} - {-1}
    return above and above | ancestors(above, parents)


def with_categories(rows, parents):
    """Each row with its items' categories, each worth the sum of those items."""
    return [
        row
        | {
            category: sum(v for i, v in row.items() if category in ancestors([i], parents))
            for category in ancestors(row, parents)
        }
        for row in rows
    ]


def without_own_categories(table, kind, parents):
    stripped = {s: tuple(i for i in s if i not in ancestors(s, parents)) for s in table}
    is_stripped = kind in ("closed", "maximal")
    return {stripped[s]: n for s, n in table.items() if is_stripped or stripped[s] == s}


def itemsets(
    baskets,
    kind,
    *,
    returns=(),
    min_count=1,
    min_value=None,
    losses=False,
    top=None,
    min_size=1,
    max_size=None,
    containing=(),
    exclude=(),
    parents=None,
):
    """(items, count) best first or, with a `min_value`, (items, count, value)."""
    kept = [[item for item in basket if item not in exclude] for basket in baskets]
    table = of_kind(kept, kind, min_count)
    if parents:
        table = without_own_categories(table, kind, parents)
    found = [
        (itemset, n)
        for itemset, n in table.items()
        if min_size <= len(itemset) <= (max_size or len(itemset)) and {*containing} <= {*itemset}
    ]
    sign = -1 if losses else 1
    if min_value is not None:
        worth = values([*baskets, *returns])
        valued = [(itemset, n, worth[itemset]) for itemset, n in found]
        found = [row for row in valued if sign * row[2] >= min_value]
    return sorted(found, key=lambda row: (-sign * row[-1], len(row[0]), row[0]))[:top]
