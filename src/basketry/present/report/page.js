"use strict";
// Names reach the page only as text nodes, never as markup.

const PAGE_OF_RULES = 15;
const MOST_OFFERS = 5;
// The page's width and the gap between its columns, in page.css's print layout.
const PRINT_WIDTH = 1020;
const GAP = 28;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const whole = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (ratio) => `${ratio < 0.0995 ? +(100 * ratio).toPrecision(2) : Math.round(100 * ratio)}%`;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

async function drawCharts() {
  const canDrag = matchMedia("(pointer: fine)").matches;
  const config = { displayModeBar: false, responsive: true, doubleClick: false };
  const charts = [];
  for (const [name, figure] of Object.entries(data.charts)) {
    // On a touch screen a drag has to scroll the page.
    const dragmode = name === "scatter" && canDrag ? "select" : false;
    charts.push(await Plotly.newPlot(`chart-${name}`, figure.data, { ...figure.layout, dragmode }, config));
  }
  addEventListener("beforeprint", () => {
    for (const chart of charts) {
      const columns = chart.closest(".columns")?.children.length ?? 1;
      Plotly.relayout(chart, { width: (PRINT_WIDTH + GAP) / columns - GAP });
    }
  });
  addEventListener("afterprint", () => {
    for (const chart of charts) Plotly.relayout(chart, { width: null });
  });
}

function readRules({ items: itemList, columns, baskets, firstDoubtful }) {
  const items = new Map(itemList.map((item) => [item.id, item]));
  for (const item of itemList) item.words = folded(`${item.name} ${item.code}`);
  const rules = columns.count.map((_, position) => {
    const rule = Object.fromEntries(Object.entries(columns).map(([name, own]) => [name, own[position]]));
    const [left, right] = [rule.left, rule.right].map((ids) => ids.map((id) => items.get(id)));
    return {
      ...rule,
      position,
      isDoubtful: position >= firstDoubtful,
      left,
      right,
      items: [...left, ...right],
      confidence: rule.count / rule.leftCount || 0,
      lift: (rule.count * baskets) / (rule.leftCount * rule.rightCount) || 0,
      usual: rule.rightCount / baskets || 0,
    };
  });
  return { items, rules };
}

function listed(items, tag = "b") {
  return items.flatMap((item, at) => [
    at === 0 ? "" : at === items.length - 1 ? " and " : ", ",
    element(tag, item.name),
  ]);
}

const byName = (items) => [...items.values()].sort((a, b) => a.name.localeCompare(b.name));

function doubt(rule) {
  const mark = Object.assign(element("span", "could be chance"), { className: "flag" });
  return rule.isDoubtful ? [" ", mark] : [];
}

// As variety.py, but in the reader's order, and with no limit on the items that they asked for.
function withoutNearCopies(rules, isAskedFor) {
  const [shared, of] = data.rules.maxOverlap;
  const taken = new Map();
  return rules.filter(({ items }) => {
    const lists = items.map((item) => taken.get(item) ?? taken.set(item, []).get(item));
    const overlaps = (other) =>
      of * other.filter((item) => items.includes(item)).length > shared * Math.min(items.length, other.length);
    const isCopy = lists.some(
      (list, at) => (list.length >= data.rules.maxPerItem && !isAskedFor(items[at])) || list.some(overlaps),
    );
    if (!isCopy) lists.forEach((list) => list.push(items));
    return !isCopy;
  });
}

function ruleRow(rule) {
  const sentence = element(
    "td",
    "Of ", counted(rule.leftCount, "basket"), " with ", ...listed(rule.left), ", ",
    percent(rule.confidence), " also hold ", ...listed(rule.right),
    `, against ${percent(rule.usual)} of all baskets.`, ...doubt(rule),
  );
  const figures = {
    Confidence: percent(rule.confidence),
    Lift: `${rule.lift.toFixed(1)}×`,
    Baskets: whole(rule.count),
  };
  const row = element("tr", sentence);
  row.dataset.position = rule.position;
  for (const [name, text] of Object.entries(figures)) {
    row.appendChild(element("td", text)).dataset.name = name;
  }
  return row;
}

function download(rules) {
  const lines = [data.rules.header, ...rules.map((rule) => rule.line), ""];
  const link = element("a");
  // The byte order mark tells a spreadsheet that this is UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\n")], { type: "text/csv" }));
  link.download = "rules.csv";
  link.click();
}

function setUpTable({ items, rules }) {
  const scatter = byId("chart-scatter");
  const network = byId("chart-network");
  const itemTrace = network.data.length - 1;
  let sort = { by: "position", ascending: true };
  let chosenDots = null;
  let shown = [];
  let limit = PAGE_OF_RULES;

  function update() {
    const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
    const chosenItem = byId("item").value && items.get(+byId("item").value);
    const [confidence, lift, count] = ["confidence", "lift", "count"].map((name) => +byId(`min-${name}`).value);
    const matches = rules.filter(
      (rule) =>
        (!chosenDots || chosenDots.has(rule.position)) &&
        (!chosenItem || rule.items.includes(chosenItem)) &&
        words.every((word) => rule.items.some((item) => item.words.includes(word))) &&
        100 * rule.count >= confidence * rule.leftCount &&
        rule.lift >= lift &&
        rule.count >= count,
    );
    matches.sort((a, b) => (sort.ascending ? 1 : -1) * (a[sort.by] - b[sort.by]));
    const isAskedFor = (item) => item === chosenItem || words.some((word) => item.words.includes(word));
    shown = byId("hide-copies").checked && !chosenDots ? withoutNearCopies(matches, isAskedFor) : matches;
    const rows = shown.slice(0, limit).map(ruleRow);
    byId("rule-table").tBodies[0].replaceChildren(...rows);
    byId("more").hidden = shown.length <= limit;
    const hidden = matches.length - shown.length;
    byId("status").textContent = !shown.length
      ? "No rule matches."
      : `Showing ${whole(rows.length)} of ${counted(shown.length, "rule")}` +
        (chosenDots ? " chosen in the chart" : "") +
        (hidden ? `, with ${whole(hidden)} near-${hidden === 1 ? "copy" : "copies"} hidden.` : ".");
    highlight(matches);
  }

  function highlight(matches) {
    const isFiltered = matches.length < rules.length;
    const ids = new Set(matches.flatMap((rule) => rule.items.map((item) => item.id)));
    const nodes = network.data[itemTrace].customdata.flatMap((id, at) => (ids.has(id) ? [at] : []));
    const dots = isFiltered ? matches.map((rule) => rule.position) : null;
    Plotly.update(scatter, { selectedpoints: [dots] }, { selections: [] });
    Plotly.restyle(network, { selectedpoints: [isFiltered ? nodes : null] }, [itemTrace]);
  }

  function refilter() {
    limit = PAGE_OF_RULES;
    update();
  }

  function showOnly({ dots = null, item = "" }) {
    byId("filters").reset();
    byId("item").value = item;
    chosenDots = dots && new Set(dots.map((dot) => dot.pointIndex));
    refilter();
  }

  const named = new Set(rules.flatMap((rule) => rule.items));
  byId("item").append(...byName(named).map((item) => new Option(item.name, item.id)));
  byId("filters").oninput = byId("hide-copies").oninput = refilter;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => showOnly({});
  byId("download").onclick = () => download(shown);
  byId("more").onclick = () => {
    limit *= 4;
    update();
  };
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.onclick = () => {
      const by = button.dataset.sort;
      sort = { by, ascending: by === sort.by ? !sort.ascending : by === "position" };
      document.querySelector("[aria-sort]").removeAttribute("aria-sort");
      button.parentNode.setAttribute("aria-sort", sort.ascending ? "ascending" : "descending");
      refilter();
    };
  }
  const reveal = () => byId("rule-table").tBodies[0].rows[0]?.scrollIntoView({ block: "nearest" });
  const chooseDots = (event) => {
    if (event?.points.length) {
      showOnly({ dots: event.points });
      reveal();
    }
  };
  scatter.on("plotly_click", chooseDots);
  scatter.on("plotly_selected", chooseDots);
  network.on("plotly_click", ({ points: [point] }) => {
    showOnly({ item: point.customdata });
    reveal();
  });
  update();
}

// As Rules.recommend: by confidence, then the earlier rule, then the item's code.
function offersFor(picked, { items, rules }) {
  const held = new Set([...picked].flatMap((item) => [item, items.get(item.parent)]));
  const offers = new Map();
  const applying = rules.filter((rule) => rule.left.every((item) => held.has(item)));
  for (const rule of applying.sort((a, b) => b.confidence - a.confidence)) {
    for (const item of rule.right) {
      if (!held.has(item) && !offers.has(item)) offers.set(item, rule);
    }
  }
  return [...offers].slice(0, MOST_OFFERS);
}

function setUpOffers(known) {
  const items = byName(known.items);
  const picked = new Set(known.rules[0].left);

  function chip(item) {
    const button = element("button", item.name);
    button.setAttribute("aria-label", `Remove ${item.name}`);
    button.onclick = () => {
      picked.delete(item);
      update();
      byId("pick").focus();
    };
    return element("li", button);
  }

  function offerRow([item, rule]) {
    const reason = element(
      "small",
      `In ${percent(rule.confidence)} of ${counted(rule.leftCount, "basket")} with `,
      ...listed(rule.left, "span"), ...doubt(rule),
    );
    const row = element("li", element("b", item.name), reason);
    row.dataset.code = item.code;
    return row;
  }

  function update() {
    const offers = offersFor(picked, known);
    byId("picked").replaceChildren(...[...picked].map(chip));
    byId("offers").replaceChildren(...offers.map(offerRow));
    byId("no-offer").hidden = offers.length > 0;
    byId("no-offer").textContent = picked.size ? "No rule adds to this basket." : "Add an item first.";
  }

  function add() {
    const typed = byId("pick").value.trim();
    const exact = items.find((item) => item.name === typed) ?? items.find((item) => item.code === typed);
    const same = items.filter((item) => folded(item.name) === folded(typed));
    const similar = same.length ? same : items.filter((item) => folded(item.name).includes(folded(typed)));
    const item = exact ?? (similar.length === 1 && similar[0]);
    byId("pick-message").textContent = item
      ? ""
      : similar.length
        ? `${whole(similar.length)} items match. Choose one from the list.`
        : `No rule on this page names “${typed}”.`;
    if (item) {
      picked.add(item);
      byId("pick").value = "";
      update();
    }
  }

  byId("pickable").append(...items.map((item) => new Option(item.code === item.name ? "" : item.code, item.name)));
  byId("pick-form").onsubmit = (event) => {
    event.preventDefault();
    add();
  };
  // Choosing from the list needs no second click.
  byId("pick").oninput = (event) => event.inputType === "insertReplacementText" && add();
  update();
}

drawCharts().then(() => {
  if (data.rules) {
    const known = readRules(data.rules);
    setUpTable(known);
    setUpOffers(known);
  }
  document.body.dataset.ready = "true";
});
