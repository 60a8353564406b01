// The table of rules: its filters, its order, its links with the charts, and its download.

const FIRST_RULES = 15;
// Redrawing thousands of dots at every key would slow the typing. In milliseconds.
const TYPING_PAUSE = 200;
const MINIMUMS = [
  { id: "min-confidence", of: (rule) => shownPercent(rule.confidence), text: (least) => `Confidence ${least}% or more` },
  { id: "min-affinity", of: (rule) => shownTimes(rule.affinity), text: (least) => `${least}× chance or more` },
  { id: "min-count", of: (rule) => rule.count, text: (least) => `In ${least} baskets or more` },
];

// As `distinct` of variety.py, but with no limit on the items that the reader asked for.
function withoutNearCopies(rules, askedFor, { maxOverlap: [shared, of], maxPerItem }) {
  const taken = new Map();
  return rules.filter(({ items }) => {
    const lists = items.map((item) => taken.get(item) ?? taken.set(item, []).get(item));
    const overlaps = (other) =>
      of * other.filter((item) => items.includes(item)).length > shared * Math.min(items.length, other.length);
    const isCopy = lists.some((list, at) => (list.length >= maxPerItem && !askedFor.has(items[at])) || list.some(overlaps));
    if (!isCopy) lists.forEach((list) => list.push(items));
    return !isCopy;
  });
}

function ruleRow(rule) {
  const sentence = [
    `Of ${counted(rule.leftCount, "basket")} with `, ...links(rule.left),
    `, ${percent(rule.confidence)} also hold `, ...links(rule.right),
    `. Chance would give ${percent(rule.expected / rule.leftCount || 0)}.`, ...doubt(rule),
  ];
  const row = tableRow(byId("rule-table"), sentence, {
    confidence: percent(rule.confidence),
    affinity: times(rule.affinity),
    count: whole(rule.count),
    customers: whole(rule.customers),
  });
  row.dataset.position = rule.position;
  return row;
}

function download(header, rules) {
  const text = [header, ...rules.map((rule) => rule.line), ""].join("\n");
  // The byte order mark tells a spreadsheet that this is UTF-8.
  const file = new Blob(["\ufeff", text], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "rules.csv" }).click();
}

// Gives a function that lists all the rules of one item.
function setUpRules(data) {
  const [search, scatter, table] = ["search", "chart-scatter", "rule-table"].map(byId);
  const chosenItems = new Set();
  let chosenDots = null;
  let sort = { by: "position", ascending: true };
  let limit = FIRST_RULES;
  let listed = [];
  let redrawing;

  // Each filter in force: what it says, which rules pass it, what it asks for, and how it goes.
  function* filters() {
    const holding = (items) => ({ items, passes: (rule) => rule.items.some((item) => items.has(item)) });
    if (search.value.trim()) {
      const meant = new Set(itemsMeant(search.value, data.items));
      yield { text: `Search: ${search.value.trim()}`, ...holding(meant), remove: () => (search.value = "") };
    }
    for (const item of chosenItems) {
      yield { text: `With ${item.name}`, ...holding(new Set([item])), remove: () => chosenItems.delete(item) };
    }
    for (const { id, of, text } of MINIMUMS) {
      const least = byId(id).valueAsNumber;
      if (least > 0) yield { text: text(least), passes: (rule) => of(rule) >= least, remove: () => (byId(id).value = "") };
    }
    if (chosenDots) {
      const text = `${counted(chosenDots.size, "dot")} chosen in the chart`;
      yield { text, passes: (rule) => chosenDots.has(rule.position), remove: () => (chosenDots = null) };
    }
  }

  function refilter() {
    const active = [...filters()];
    const matches = data.rules.filter((rule) => active.every(({ passes }) => passes(rule)));
    const askedFor = new Set(active.flatMap(({ items = [] }) => [...items]));
    // Near-copies go by the page's own order, so that sorting never changes which rules are listed.
    const hides = byId("hide-copies").checked && !chosenDots;
    listed = hides ? withoutNearCopies(matches, askedFor, data.variety) : matches;
    showFilters(active, matches.length - listed.length);
    highlight(active.length ? matches : null);
    limit = FIRST_RULES;
    showRows();
  }

  function showFilters(active, nCopies) {
    const chips = active.map(({ text, remove }) => chip(text, () => (remove(), refilter()), byId("status")));
    byId("active-filters").replaceChildren(...chips);
    byId("clear").hidden = !active.length;
    byId("copies").textContent = nCopies ? `${whole(nCopies)} near-${nCopies === 1 ? "copy is" : "copies are"} hidden.` : "";
    byId("printed-filters").textContent = active.length ? `Filters: ${active.map(({ text }) => text).join("; ")}` : "";
  }

  function showRows() {
    const direction = sort.ascending ? 1 : -1;
    listed.sort((a, b) => direction * (a[sort.by] - b[sort.by]) || a.position - b.position);
    const rows = listed.slice(0, limit).map(ruleRow);
    table.tBodies[0].replaceChildren(...rows);
    byId("more").hidden = listed.length <= limit;
    byId("download").disabled = !listed.length;
    byId("showing").textContent = listed.length
      ? `Showing ${whole(rows.length)} of ${counted(listed.length, "rule")}.`
      : "No rule in this table matches. A product's own page may still say what goes with it.";
  }

  // The charts grey out what is not among `matches`, unless that is null.
  function highlight(matches) {
    const dots = matches?.map((rule) => rule.position) ?? null;
    const redraw = () => Plotly.update(scatter, { selectedpoints: [dots] }, { selections: [] });
    clearTimeout(redrawing);
    if (dots || scatter.data[0].selectedpoints) redrawing = setTimeout(redraw, TYPING_PAUSE);
    const codes = new Set(matches?.flatMap((rule) => rule.items.map((item) => item.code)));
    for (const node of byId("network").querySelectorAll("li")) {
      node.classList.toggle("faded", matches !== null && !codes.has(node.dataset.code));
    }
  }

  function clear() {
    for (const { remove } of [...filters()]) remove();
  }

  function choose(item) {
    chosenItems.add(item);
    refilter();
  }

  const reveal = () => (table.tBodies[0].rows[0] ?? byId("status")).scrollIntoView({ block: "nearest" });

  function chooseDots(event) {
    if (event?.points.length) {
      chosenDots = new Set(event.points.map((dot) => dot.pointIndex));
      refilter();
      reveal();
    }
  }

  function showMore() {
    const nShown = limit;
    limit *= 4;
    showRows();
    // The button has moved far down, so the reader goes on from the first new rule.
    const row = Object.assign(table.tBodies[0].rows[nShown], { tabIndex: -1 });
    row.focus({ preventScroll: true });
    row.scrollIntoView({ block: "center" });
  }

  function sortBy(heading) {
    const by = heading.dataset.column ?? "position";
    sort = { by, ascending: by === sort.by ? !sort.ascending : by === "position" };
    table.querySelector("[aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sort.ascending ? "ascending" : "descending");
    showRows();
  }

  setUpPicker(search, data.items, choose, { picksFirst: false });
  byId("filters").oninput = byId("hide-copies").oninput = refilter;
  byId("clear").onclick = () => {
    clear();
    refilter();
    byId("status").focus({ preventScroll: true });
  };
  byId("download").onclick = () => download(data.header, listed);
  byId("more").onclick = showMore;
  for (const button of table.tHead.querySelectorAll("button")) button.onclick = () => sortBy(button.parentNode);
  scatter.on("plotly_click", chooseDots);
  scatter.on("plotly_selected", chooseDots);
  for (const dot of byId("network").querySelectorAll("button")) {
    dot.onclick = () => {
      choose(data.items.find((item) => item.code === dot.parentNode.dataset.code));
      reveal();
    };
  }
  refilter();
  return (item) => {
    clear();
    byId("hide-copies").checked = false;
    choose(item);
    byId("filters").scrollIntoView();
    byId("status").focus({ preventScroll: true });
  };
}
