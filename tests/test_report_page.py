"""The report in Chromium and in Firefox. A script's error or a request fails any test."""

import random
from urllib.parse import quote

import polars as pl
import pytest
from browsers import BROWSERS, opened
from selenium.webdriver.common.keys import Keys

import basketry as bk
from basketry.association.arrays import united
from basketry.options.parsing import parse
from basketry.present.report.variety import distinct

COLUMNS = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
COLUMNS |= {"price": "UnitPrice", "label": "Description", "customer": "CustomerID"}
TEACUP = "GREEN REGENCY TEACUP AND SAUCER"
HOSTILE = [
    "</script><img onerror=alert(1) src=x>",
    "<b>$x$</b> &amp; #item=1",
    '=1+1,"two"',
    "{{ 7 * 7 }} %{x} <!--",
]


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    with opened(request.param, tmp_path_factory.mktemp("downloads")) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    yield lambda report, *more: browser.visit(report.path, *more)
    assert browser.faults() == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def orders(folder):
    bk.generate("shop.D3k", output=folder / "shop.csv")
    return bk.read(folder / "shop.csv", category="Category", split="Region", **COLUMNS)


@pytest.fixture(scope="module")
def shop(orders, folder):
    return bk.report(orders, folder / "shop.html", currency="€")


@pytest.fixture(scope="module")
def retail(data, folder):
    return bk.report(data / "online_retail.csv.gz", folder / "retail.html", **COLUMNS)


@pytest.fixture(scope="module")
def groceries(data, folder):
    """Every rule is kept, so most could be chance."""
    source, output = data / "groceries.csv", folder / "groceries.html"
    return bk.report(source, output, layout="baskets", max_p_value=1, max_size=2)


@pytest.fixture(scope="module")
def superstore(data, folder):
    columns = {"basket": "Order ID", "item": "Product Name", "value": "Profit"}
    source, output = data / "superstore.csv", folder / "superstore.html"
    return bk.report(source, output, category="Sub-Category", **columns)


def listed(page, report):
    """The rules in the table, once it shows them all."""
    while page.element("#more").is_displayed():
        page.click("#more")
    rules = list(report.rules)
    return [rules[at] for at in page.each("#rule-table tbody tr", "+e.dataset.position")]


def labels(rule):
    return {" ".join(own.split()) for own in (*rule.antecedent_labels, *rule.consequent_labels)}


def suggestions(page, box):
    return page.each(f"#{box}-list li", "e.firstChild.textContent.replace(/ +/g, ' ').trim()")


def empty_the_basket(page):
    while page.each("#picked button"):
        page.element("#picked button").send_keys(Keys.ENTER)


def cells(page, table):
    return page.each(f"{table} tbody tr", "[...e.cells].map((cell) => cell.innerText.trim())")


def test_a_search_lists_only_the_rules_of_one_product(visit, retail, groceries):
    page = visit(retail)
    page.click("#hide-copies")
    page.fill("#search", "green regency teacup\n")
    assert listed(page, retail) == [rule for rule in retail.rules if TEACUP in labels(rule)] != []
    page = visit(groceries)
    page.click("#hide-copies")
    for typed, item in ("ice cream", "ice cream"), ("HAM", "ham"), ("hamb", "hamburger meat"):
        page.fill("#search", typed + "\n")
        expected = [rule for rule in groceries.rules if item in rule.antecedent + rule.consequent]
        assert listed(page, groceries) == expected != []


def test_every_box_finds_a_product_as_people_type_it(visit, retail):
    page = visit(retail)
    for typed in "green regency teacups", "regency teacup, green", "green teacup & saucer", "22697":
        page.fill("#find", typed)
        assert TEACUP in suggestions(page, "find")[:2], typed
    page.fill("#find", "50\N{RIGHT SINGLE QUOTATION MARK}s")
    found = suggestions(page, "find")
    assert found and all("50'S" in name for name in found)
    for box in "search", "pick":
        page.fill(f"#{box}", "50's")
        assert suggestions(page, box) == found
    page.fill("#pick", "egency")
    assert suggestions(page, "pick") == [] and "No product" in page.text("#pick-message")

    empty_the_basket(page)
    page.fill("#pick", "LUNCH BAG BLACK SKULL.\nred alarm clock\n")
    assert page.text("#picked") == "LUNCH BAG BLACK SKULL. ALARM CLOCK BAKELIKE RED"
    empty_the_basket(page)
    page.fill("#pick", "SPACEBOY CHILDRENS CUP\n")
    assert page.text("#offers li:first-child").startswith("SPACEBOY CHILDRENS BOWL In 73% of")


def test_the_suggestions_work_by_keyboard_and_by_mouse(visit, shop):
    page = visit(shop)
    page.press(Keys.TAB, "pizza")
    names = suggestions(page, "find")
    assert sorted(names) == ["Pizza cutter", "Pizza flour", "Pizza stone"]
    assert page.element("#find-list").is_displayed()
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.UP)
    assert page.each("#find-list li", "e.ariaSelected") == ["false", "false", "true"]
    page.press(Keys.ENTER)
    page.wait_for("product.open")
    assert page.text("#product-name") == names[2]
    page.press(Keys.ESCAPE)
    page.wait_for("!product.open && document.activeElement.id === 'find'")
    page.press("tea", Keys.ESCAPE)
    assert suggestions(page, "find") == []

    page.fill("#search", "pizza")
    page.click("#search-list li:nth-child(2)")
    page.press("yeast", Keys.DOWN, Keys.ENTER)
    assert page.each("#active-filters button") == [f"With {names[1]}", "With Dried yeast"]
    rules = listed(page, shop)
    assert rules and all({names[1], "Dried yeast"} <= labels(rule) for rule in rules)


def test_a_product_s_page_holds_its_figures(visit, shop, orders, folder):
    lines = pl.read_csv(folder / "shop.csv", infer_schema_length=None).with_columns(
        value=pl.col("Quantity") * pl.col("UnitPrice")
    )
    own = lines.filter(Description="Olive oil")
    bought = own.filter(pl.col("Quantity") > 0)
    baskets = lines.filter(pl.col("Quantity") > 0).join(bought, "InvoiceNo", how="semi")
    page = visit(shop)
    page.click("#substitute-table a[href$='" + own["StockCode"][0] + "']")
    page.wait_for("product.open")
    figures = page.each("#product-figures dd", "e.firstChild.textContent")
    assert figures == [
        f"€{own['value'].sum():,.0f}",
        f"{bought['InvoiceNo'].n_unique():,}",
        f"{bought['CustomerID'].n_unique():,}",
        f"€{baskets['value'].sum():,.0f}",
    ]
    assert cells(page, "#product-substitutes")[0][0] == "Rapeseed oil"
    page.click("#product-origin a")
    page.wait_for("document.getElementById('product-name').textContent !== 'Olive oil'")
    assert page.text("#product-name") == own["Category"][0]
    assert len(cells(page, "#product-members")) == 8
    page.driver.back()
    page.wait_for("document.getElementById('product-name').textContent === 'Olive oil'")

    rule = bk.rules(
        orders, min_count=20, max_size=2, antecedent_containing="Bird feeder", by="affinity",
        min_confidence=0, measures=["missed_count", "opportunity"],
    )[0]  # fmt: skip
    page = visit(shop, 1200, f"#item={rule.antecedent[0]}")
    name, count, confidence, _, missed, opportunity = cells(page, "#product-partners")[0]
    assert (name, count, confidence) == ("Bird seed", str(rule.count), f"{rule.confidence:.0%}")
    assert (int(missed), float(opportunity[1:])) == (
        rule.missed_count,
        pytest.approx(rule.opportunity, abs=0.5),
    )
    promise = page.text("#product-rules")
    page.click("#product-rules")
    assert page.each("#active-filters button") == ["With Bird feeder"]
    assert not page.value("product.open") and promise == f"List its {len(listed(page, shop))} rules"


def test_a_product_in_no_listed_rule_has_its_page_and_its_offers(visit, orders, folder):
    report = bk.report(orders, folder / "short.html", max_rules=1)
    assert "Bird feeder" not in labels(report.rules[0])
    page = visit(report)
    page.fill("#find", "bird feeders\n")
    page.wait_for("product.open")
    assert cells(page, "#product-partners")[0][0] == "Bird seed"
    assert page.text("#product-offers li:first-child").startswith("Bird seed In 74% of")


def test_the_offers_are_those_of_recommend(visit, shop, orders, folder):
    # These have categories, long consequents and many ties.
    own = bk.rules(orders, min_count=60, min_confidence=0.1, max_size=4, top=400)
    pages = (shop, shop.recommender), (bk.report(own, folder / "own.html"), own)
    for report, rules in pages:
        page, draw, n_offers = visit(report), random.Random(0), 0
        pickable = sorted({code for rule in rules for code in rule.antecedent if "=" not in code})
        for size in 1, 1, 2, 5:
            empty_the_basket(page)
            page.fill("#pick", "\n".join([*(basket := draw.sample(pickable, size)), ""]))
            offers = page.each("#offers li", "e.dataset.code")
            assert offers == rules.recommend(basket)["item"].to_list()
            n_offers += len(offers)
        assert n_offers > 8


def test_sorting_changes_only_the_order(visit, shop):
    page, found = visit(shop), shop.rules.found
    kept = distinct(united(found.antecedents, found.consequents), parse("report", {}))
    rules = [shop.rules[at] for at in kept]
    assert listed(page, shop) == rules
    assert f"{len(shop.rules) - len(rules)} near-copies are hidden" in page.text("#status")
    for column, sign in ("confidence", -1), ("confidence", 1), ("count", -1):
        page.click(f"#rule-table [data-column={column}] button")
        assert listed(page, shop) == sorted(rules, key=lambda rule: sign * getattr(rule, column))


def test_the_download_is_the_table(visit, groceries, shop):
    page = visit(groceries)
    page.fill("#search", "sugar\n")
    page.click("#rule-table [data-column=count] button")
    rules, rows = listed(page, groceries), page.download()
    assert [[*row.values()][:2] for row in rows] == [[*r.antecedent, *r.consequent] for r in rules]
    assert [int(row["Baskets with both"]) for row in rows] == [rule.count for rule in rules]
    marks = page.each("#rule-table tbody tr", "e.querySelector('.flag')?.innerText ?? ''")
    assert [row["Note"] for row in rows] == marks and set(marks) == {"", "could be chance"}
    first, rule = visit(shop).download()[0], shop.rules[0]
    assert [*first.values()][::9] == [*map(" + ".join, (rule.antecedent_labels, rule.antecedent))]
    assert not any("_" in heading or "antecedent" in heading for heading in first)


def test_filters_combine_and_each_can_be_removed(visit, shop):
    page, rules = visit(shop), list(shop.rules)
    page.click("#hide-copies")
    commonest = max(range(len(rules)), key=lambda at: (rules[at].count, -rules[at].confidence))
    dot = f"#chart-scatter .point:nth-child({commonest + 1})"
    page.point_at(dot).pause(0.2).click().perform()
    page.wait_for("document.querySelector('#active-filters button')")
    assert listed(page, shop) == [rules[commonest]]
    page.fill("#search", "pizza\n")
    assert page.each("#active-filters button") == ["Search: pizza", "1 dot chosen in the chart"]
    assert "No rule" in page.text("#status")
    page.click("#active-filters li:last-child button")
    assert listed(page, shop) == [rule for rule in rules if "Pizza" in str(labels(rule))]

    page.click("#clear")
    page.fill("#min-confidence", "60")
    page.drag(dot, (6, 60), (-50, -60), (-240, -100))
    page.wait_for("document.querySelectorAll('#active-filters button').length === 2")
    both = listed(page, shop)
    lit = "[...document.querySelectorAll('#chart-scatter .point')].map(e => e.style.opacity > 0.5)"
    page.wait_for(f"{lit}.join() === '{','.join(str(rule in both).lower() for rule in rules)}'")
    assert both
    page.click("#active-filters li:first-child button")
    dragged = listed(page, shop)
    assert both == [rule for rule in dragged if rule.confidence >= 0.595] != dragged
    page.click("#clear")
    page.click("#network button")
    name = page.text("#network li:first-child a")
    assert listed(page, shop) == [rule for rule in rules if name in labels(rule)]


def test_a_least_figure_keeps_the_rules_that_show_it(visit, shop):
    page = visit(shop)
    page.click("#hide-copies")
    rules, shown = listed(page, shop), cells(page, "#rule-table")
    rounded_up = next(at for at, rule in enumerate(rules) if 0.5 < 100 * rule.confidence % 1 < 0.9)
    for column, box in enumerate(["confidence", "affinity", "count"], 1):
        figures = [float(row[column].rstrip("%\N{MULTIPLICATION SIGN}")) for row in shown]
        page.fill(f"#min-{box}", f"{figures[rounded_up]:g}")
        expected = [r for r, own in zip(rules, figures, strict=True) if own >= figures[rounded_up]]
        assert listed(page, shop) == expected
        page.click("#clear")


def test_the_money_and_the_losses_skip_nothing_in_silence(visit, retail, superstore, data):
    page = visit(superstore)
    lines = pl.read_csv(
        data / "superstore.csv", separator=";", decimal_comma=True, encoding="cp1252"
    )
    for table, column in ("#loss-table", "Product Name"), ("#category-loss-table", "Sub-Category"):
        worst = lines.group_by(column).agg(pl.sum("Profit"))["Profit"].sort()[:12]
        expected = [f"\N{MINUS SIGN}{-loss:,.2f}" for loss in worst if loss < 0]
        assert [row[1] for row in cells(page, table)] == expected
    assert "fewer than 5 baskets" in page.text("#losses-skipped")
    assert "Nothing stands out" in page.text("#rules")
    page = visit(retail)
    assert "only refunded" in page.text("#loss-table")
    assert "AMAZON FEE (\N{MINUS SIGN}221,520.50)" in page.text("#losses-skipped")
    assert "giant baskets, of more than" in page.text("#bundles-skipped")

    assert page.text("#top-value li:first-child") == "REGENCY CAKESTAND 3 TIER 164,762.19"
    assert "Amounts are money" in page.text("#top-value")
    assert "POSTAGE" not in page.text(".ranking") and "DOTCOM POSTAGE" in page.text("#left-out")
    bottom, top = page.each("#top-value, #left-out", "e.getBoundingClientRect().toJSON()")
    assert 0 <= top["top"] - bottom["bottom"] < 40


def test_each_printed_sheet_of_rules_has_the_filters_and_the_headings(visit, shop):
    page = visit(shop)
    page.click("#hide-copies")
    page.fill("#min-confidence", "40")
    n_rules, width = len(listed(page, shop)), page.each("#chart-scatter svg", "e.clientWidth")[0]
    sheets = [sheet for sheet in page.sheets() if "basketswith" in sheet and "Of" in sheet]
    sheets = [sheet for sheet in sheets if sheet.count("Chancewouldgive") > 12]
    assert n_rules > 100 and len(sheets) > 1
    for sheet in sheets:
        assert "Filters:Confidence40%ormore" in sheet and "ConfidenceAgainstchance" in sheet
    page.wait_for(f"document.querySelector('#chart-scatter svg').clientWidth === {width}")
    page.click("#rule-table tbody a")
    page.wait_for("product.open")
    (sheet,) = page.sheets()
    assert "Whatgoeswithit" in sheet and "Ataglance" not in sheet


def test_a_narrow_screen_shows_labels_whole_and_apart(visit, retail):
    page = visit(retail, 320)
    assert page.value("document.documentElement.scrollWidth") <= 320
    for labelled in (
        "#network a",
        "#chart-scatter text",
        "#chart-sizes text",
        ".ranking a, .ranking b",
    ):
        boxes = page.each(labelled, "e.getBoundingClientRect().toJSON()")
        assert len(boxes) > 5 and "\N{HORIZONTAL ELLIPSIS}" not in page.text(".ranking, #network")
        for at, box in enumerate(boxes):
            assert 0 <= box["left"] < box["right"] <= 320
            for other in boxes[:at]:
                sides = ("left", "right"), ("top", "bottom")
                assert any(max(box[a], other[a]) >= min(box[b], other[b]) for a, b in sides)
    names = page.each("#rule-table tbody tr:first-child [data-name]", "e.dataset.name")
    assert names == ["Confidence", "Against chance", "Baskets", "Customers"]
    page.element("#more").send_keys(Keys.ENTER)
    row, box = page.value("[document.activeElement.sectionRowIndex, "
        "document.activeElement.getBoundingClientRect().toJSON()]")  # fmt: skip
    assert row == 15 and 0 <= box["top"] < box["bottom"] <= 801
    page.press(Keys.TAB, Keys.ENTER)
    page.wait_for("product.open")
    assert page.value("product.scrollWidth <= product.clientWidth")


def test_names_stay_text(visit, folder):
    baskets = [dict.fromkeys(HOSTILE[:2], 5), dict.fromkeys(HOSTILE[2:], 3)] * 60
    name = HOSTILE[0]
    report = bk.report(baskets, folder / "hostile.html", title=name, currency=name)
    page = visit(report, 1200, f"#item={quote(HOSTILE[1])}")
    assert page.text("#product-name") == HOSTILE[1]
    page.click("#product-close")
    page.point_at("#chart-scatter .point").perform()
    page.wait_for("document.querySelector('.hovertext')")
    assert any(own in page.each(".hovertext", "e.textContent")[0] for own in HOSTILE)
    page.fill("#find", "img")
    assert suggestions(page, "find") == [name]
    assert page.each("img, image") == [] and page.driver.title == page.text("h1") == name
    for place in "#bundle-table", "#together-table", "#rule-table", "#network", "#top-count":
        assert all(own in page.text(place) for own in HOSTILE), place
    page.click("#hide-copies")
    firsts = {row["If the basket holds"] for row in page.download()}
    assert firsts == {"'" + own if own.startswith("=") else own for own in HOSTILE}


def test_a_page_with_nothing_on_it_runs(visit, folder):
    page = visit(bk.report([["a"], ["b"]], folder / "bare.html"))
    page.click("#top-count a")
    page.wait_for("product.open")
    assert page.text("#product-figures") == "Baskets 1 50% of all"
