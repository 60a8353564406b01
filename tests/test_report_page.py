"""The report in real Chromium. Every test also fails on a network request or a console error."""

import csv
import os
import random
import shutil

import pytest

import basketry as bk

COLUMNS = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
COLUMNS |= {"price": "UnitPrice", "label": "Description"}
HOSTILE = [
    "</script><img onerror=alert(1) src=x>",
    "<b>$x$</b>",
    '=1+1,"two"',
    "{{ 7 * 7 }} %{x} <!--",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if "CI" in os.environ:
        assert chromium, "CI must have chromium on its PATH"
    elif not chromium:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def visit(report, width=1200):
        address = report.path.as_uri()
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, offline=True))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.on("console", lambda message: message.type != "error" or faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.csv"
    bk.generate("shop.D3k", output=path)
    return path


@pytest.fixture(scope="module")
def report(shop):
    return bk.report(shop, shop.with_suffix(".html"), seconds=600, **COLUMNS)


def listed(page, report):
    """The rules in the table, once it shows them all."""
    while page.is_visible("#more"):
        page.click("#more")
    rules = list(report.rules)
    rows = page.locator("#rule-table tbody tr")
    return [rules[at] for at in rows.evaluate_all("rows => rows.map(row => +row.dataset.position)")]


def labels(rule):
    return {*rule.antecedent_labels, *rule.consequent_labels}


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_charts_draw_and_fit_a_laptop_a_phone_and_paper(visit, report):
    page = visit(report)
    for chart in "count", "value", "sizes", "bundles":
        assert page.locator(f"#chart-{chart} .bars .point").count() >= 8
    assert page.locator("#chart-scatter .point").count() == len(report.rules)
    assert page.locator("#chart-network .point").count() > 10
    assert page.locator("#chart-network .js-line").count() > 10
    widths = "[...document.querySelectorAll('.main-svg')].map(svg => svg.clientWidth)"
    before = page.evaluate(widths)
    assert page.pdf().startswith(b"%PDF")
    page.wait_for_function(f"() => {widths}.join() === {before}.join()")
    phone = visit(report, width=360)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_search_filter_sort_and_download(visit, report):
    page, rules = visit(report), list(report.rules)
    first = rules[0]
    sentence = page.inner_text("#rule-table tbody td")
    assert f"with {first.antecedent_labels[0]}, {first.confidence:.0%} also hold" in sentence
    page.uncheck("#hide-copies")
    assert listed(page, report) == rules
    page.fill("#search", "PIZZA yeast")
    expected = [rule for rule in rules if "Dried yeast" in labels(rule) and "Pizza" in str(rule)]
    assert listed(page, report) == expected
    for field, scale in ("confidence", 100), ("lift", 1), ("count", 1):
        # Just above the lowest, so that each filter drops some rules.
        least = min(scale * getattr(rule, field) for rule in expected) + 0.001
        page.fill(f"#min-{field}", str(least))
        expected = [rule for rule in expected if scale * getattr(rule, field) >= least]
        assert listed(page, report) == expected != []
    page.click("[data-sort=lift]")
    assert listed(page, report) == sorted(expected, key=lambda rule: -rule.lift)
    page.click("[data-sort=lift]")
    expected.sort(key=lambda rule: rule.lift)
    assert listed(page, report) == expected
    assert [(row["antecedent"], float(row["lift"])) for row in downloaded(page)] == [
        ("|".join(rule.antecedent), rule.lift) for rule in expected
    ]
    page.fill("#search", "no such thing")
    assert page.inner_text("#status") == "No rule matches."


def test_near_copies_are_hidden_as_python_finds_them(visit, report):
    from basketry.options.parsing import parse
    from basketry.present.report.variety import near_copies

    page, copies = visit(report), near_copies(report.rules, parse("report", {}))
    assert listed(page, report) == list(report.rules.filter(~copies))
    assert f"{copies.sum()} near-copies hidden" in page.inner_text("#status")


def test_the_charts_and_the_table_are_linked(visit, report):
    page, rules = visit(report), list(report.rules)
    page.uncheck("#hide-copies")
    dots = page.locator("#chart-scatter .point")
    commonest = max(range(len(rules)), key=lambda at: (rules[at].count, -rules[at].confidence))
    x, y = centre(dots.nth(commonest))
    page.mouse.click(x, y)
    page.wait_for_selector("#status:has-text('chosen in the chart')")
    assert listed(page, report) == [rules[commonest]]

    page.click("#clear")
    x, y = centre(dots.nth(commonest))
    page.mouse.move(x + 6, y + 6)
    page.mouse.down()
    page.mouse.move(x - 100, y - 120, steps=4)
    page.mouse.up()
    page.wait_for_selector("#status:has-text('chosen in the chart')")
    chosen = listed(page, report)
    assert rules[commonest] in chosen and 1 < len(chosen) < len(rules)

    name = page.evaluate("document.getElementById('chart-network').data.at(-1).hovertext[0]")
    page.mouse.click(*centre(page.locator("#chart-network .point").first))
    page.wait_for_selector("#status:not(:has-text('chosen in the chart'))")
    expected = [rule for rule in rules if name in labels(rule)]
    assert listed(page, report) == expected != []
    opacities = dots.evaluate_all("dots => dots.map(dot => +dot.style.opacity)")
    assert [rule for rule, own in zip(rules, opacities, strict=True) if own > 0.5] == expected


@pytest.mark.parametrize("category", [None, "Category"])
def test_the_offer_box_agrees_with_recommend(visit, shop, tmp_path, category):
    baskets = bk.read(shop, category=category, **COLUMNS)
    # These have long consequents and many ties.
    rules = bk.rules(baskets, min_count=60, min_confidence=0.1, max_size=4, top=400)
    page = visit(bk.report(rules, tmp_path / "own.html"))
    pickable = page.evaluate("data.rules.items.map(item => item.code)")
    draw, n_offers = random.Random(0), 0
    for size in 1, 2, 4, 8:
        while page.locator("#picked button").count():
            page.locator("#picked button").first.press("Enter")
        for code in (basket := draw.sample(pickable, size)):
            page.fill("#pick", code)
            page.press("#pick", "Enter")
        offers = page.locator("#offers li").evaluate_all("rows => rows.map(r => r.dataset.code)")
        assert offers == rules.recommend(basket)["item"].to_list()
        n_offers += len(offers)
    assert n_offers > 8


def test_the_page_works_by_keyboard(visit, report):
    page = visit(report)

    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#item")
    page.keyboard.type("Bird feeder")
    assert all("Bird feeder" in labels(rule) for rule in listed(page, report))
    tab_to("[data-sort=count]")
    page.keyboard.press("Enter")
    assert page.inner_text("[aria-sort=descending]") == "Baskets"
    tab_to("#pick")
    page.keyboard.type("pizza\n")
    assert "3 items match" in page.inner_text("#pick-message")
    page.keyboard.type(" stone\n")
    assert "Pizza stone" in page.inner_text("#picked")


def test_names_stay_text(visit, tmp_path):
    baskets = [dict.fromkeys(HOSTILE[:2], 5), dict.fromkeys(HOSTILE[2:], 3)] * 20
    name = HOSTILE[0]
    page = visit(bk.report(baskets, tmp_path / "a.html", title=name, currency=name, seconds=600))
    page.mouse.move(*centre(page.locator("#chart-network .point").first))
    page.wait_for_selector("#chart-network .hovertext")
    assert page.text_content("#chart-network .hovertext") in HOSTILE
    assert page.locator("img, image").count() == 0
    assert page.title() == page.inner_text("h1") == name
    for place in "#bundle-table", "#together-table", "#rule-table", "#item", "#chart-count":
        assert all(own in page.text_content(place) for own in HOSTILE), place
    page.uncheck("#hide-copies")
    cells = {row["antecedent"] for row in downloaded(page)}
    assert cells == {"'" + own if own.startswith("=") else own for own in HOSTILE}


def test_a_page_with_no_findings_runs(visit, tmp_path):
    page = visit(bk.report([["a"], ["b"]], tmp_path / "a.html", seconds=600))
    assert page.locator("#chart-count .bars .point").count() == 2
