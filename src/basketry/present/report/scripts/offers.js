// What to offer with a basket. A test holds both ways of ranking equal to `Rules.recommend`.

const MOST_OFFERS = 5;

// The recommender's rules stand heaviest first, and then the best-sellers, whose `item` is -1.
// An offer scores the weights of all its rules that apply, and the first of those is its reason.
function offersByWeight(basket, { items, recommender }) {
  const held = new Set([...basket].map((item) => item.position));
  const offers = new Map();
  for (const rule of rowsWhere(recommender, (item) => item < 0 || held.has(item))) {
    const from = items[rule.item];
    if (offers.has(rule.offer)) offers.get(rule.offer).score += rule.weight;
    else if (!held.has(rule.offer)) {
      const reason = { left: from ? [from] : [], leftCount: from?.count, count: rule.count };
      offers.set(rule.offer, { ...reason, item: items[rule.offer], score: rule.weight });
    }
  }
  return [...offers.values()].sort((a, b) => b.left.length - a.left.length || b.score - a.score);
}

// Rules that the page's maker supplied: by confidence, then the earlier rule.
function offersByConfidence(basket, { rules }) {
  const held = new Set(basket);
  for (const item of held) if (item.parent) held.add(item.parent);
  const offers = new Map();
  const applying = rules.filter((rule) => rule.left.every((item) => held.has(item)));
  for (const rule of applying.sort((a, b) => b.confidence - a.confidence)) {
    for (const item of rule.right) {
      if (!held.has(item) && !offers.has(item)) offers.set(item, { ...rule, item });
    }
  }
  return [...offers.values()];
}

function offerRow(offer) {
  const reason = offer.left.length
    ? [`In ${percent(offer.count / offer.leftCount || 0)} of the ${counted(offer.leftCount, "basket")} with `, ...links(offer.left)]
    : [`A best-seller, in ${counted(offer.count, "basket")}`];
  const row = element("li", {}, link(offer.item), element("small", {}, ...reason, ...doubt(offer)));
  row.dataset.code = offer.item.code;
  return row;
}

function offerRows(basket, data) {
  const offers = (data.recommender ? offersByWeight : offersByConfidence)(basket, data);
  return offers.slice(0, MOST_OFFERS).map(offerRow);
}

function setUpOffers(data) {
  const basket = new Set(data.rules[0]?.left);
  const conditions = new Set(data.rules.flatMap((rule) => rule.left));

  function update() {
    const chips = [...basket].map((item) => chip(item.name, () => (basket.delete(item), update()), byId("pick")));
    const rows = offerRows(basket, data);
    byId("picked").replaceChildren(...chips);
    byId("offers").replaceChildren(...rows);
    byId("empty-basket").hidden = basket.size > 0;
    byId("no-offer").hidden = rows.length > 0;
  }

  const pickable = data.items.filter((item) => !item.isCategory || conditions.has(item));
  setUpPicker(byId("pick"), pickable, (item) => (basket.add(item), update()));
  update();
}
