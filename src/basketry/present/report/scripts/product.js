// The page of one product or category. It is open while the address ends in #item=CODE, so that
// the browser's Back button works, and a reader can pass the address on.

const MOST_MEMBERS = 8;

function productFigures(item, { words, nBaskets }) {
  const figures = [
    [words.value, item.value !== undefined && amount(item.value, words)],
    ["Baskets", item.count !== undefined && whole(item.count), `${percent(item.count / nBaskets)} of all`],
    ["Customers", item.customers !== undefined && whole(item.customers)],
    [
      "Whole baskets",
      item.basketValue !== undefined && amount(item.basketValue, words),
      item.count && `${amount(item.basketValue / item.count, words)} a basket`,
    ],
  ];
  return figures
    .filter(([, figure]) => figure)
    .map(([name, figure, note]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, figure, element("small", {}, note || ""))),
    );
}

function productOrigin(item) {
  const ancestors = [];
  for (let above = item.parent; above; above = above.parent) ancestors.unshift(above);
  const kind = item.isCategory ? "A category" : item.code === item.name ? "A product" : `Product ${item.code}`;
  return [kind, ...ancestors.flatMap((above, at) => [at ? " › " : " in ", link(above)])];
}

// Fill one part of the page, if it has that part. With no rows, it says so.
function fillPart(id, rowsOfList, isShown = true) {
  const part = byId(id);
  if (!part) return;
  const list = part.querySelector("table, ol");
  const rows = isShown ? rowsOfList(list) : [];
  (list.tBodies?.[0] ?? list).replaceChildren(...rows);
  part.hidden = !isShown;
  part.classList.toggle("empty", !rows.length);
}

function showProduct(item, data) {
  const { items, words } = data;
  const partnerRow = (table, pair) =>
    tableRow(table, [link(items[pair.partner]), ...doubt(pair)], {
      count: whole(pair.count),
      confidence: percent(pair.count / item.count),
      affinity: times(pair.affinity),
      missed: whole(item.count - pair.count),
      opportunity: amount(pair.opportunity ?? null, words),
    });
  const substituteRow = (table, pair) =>
    tableRow(table, [link(items[pair.substitute])], {
      customers: whole(pair.customers),
      count: whole(pair.count),
      expected: whole(pair.expected),
    });
  const memberRow = (table, member) =>
    tableRow(table, [link(member)], { count: whole(member.count), value: amount(member.value ?? null, words) });
  const members = () => items.filter((other) => other.parent === item).sort((a, b) => b.count - a.count);
  const isGoods = !item.isCategory && !item.isLeftOut;

  byId("product-name").textContent = item.name;
  byId("product-origin").replaceChildren(...productOrigin(item));
  byId("product-figures").replaceChildren(...productFigures(item, data));
  byId("product-left-out").hidden = !item.isLeftOut;
  fillPart("product-partners", (table) => rowsFor(item, data.partners).map((pair) => partnerRow(table, pair)), !item.isLeftOut);
  fillPart("product-substitutes", (table) => rowsFor(item, data.substitutes).map((pair) => substituteRow(table, pair)), isGoods);
  fillPart("product-members", (table) => members().slice(0, MOST_MEMBERS).map((own) => memberRow(table, own)), item.isCategory);
  fillPart("product-offers", () => offerRows(new Set([item]), data), isGoods);
}

function setUpProducts(data, listRulesOf) {
  const view = byId("product");
  const byCode = new Map(data.items.map((item) => [item.code, item]));
  const addressed = () => byCode.get(new URLSearchParams(location.hash.slice(1)).get("item"));

  function leave() {
    // A hash that names nothing leaves the page where the reader was.
    if (addressed()) location.hash = "#report";
    view.close();
  }

  function follow() {
    const item = addressed();
    if (!item) return view.close();
    showProduct(item, data);
    const nRules = data.rules.filter((rule) => rule.items.includes(item)).length;
    Object.assign(byId("product-rules"), {
      hidden: !nRules,
      textContent: `List its ${counted(nRules, "rule")}`,
      onclick: () => (leave(), listRulesOf(item)),
    });
    if (!view.open) view.showModal();
    view.scrollTop = 0;
    byId("product-name").focus();
  }

  setUpPicker(byId("find"), data.items, (item) => (location.hash = link(item).hash));
  addEventListener("hashchange", follow);
  view.oncancel = byId("product-close").onclick = leave;
  // The dialog has no padding, so only a click on what lies behind it has it as its target.
  view.addEventListener("click", (event) => event.target === view && leave());
  follow();
}
