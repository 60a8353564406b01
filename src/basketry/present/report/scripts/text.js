// Figures as words, and text as elements. Names reach the page as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const whole = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

// A filter compares these rounded figures, since they are what the reader sees.
function shownPercent(ratio) {
  if (ratio < 0.0995) return +(100 * ratio).toPrecision(2);
  return Math.min(Math.round(100 * ratio), ratio < 1 ? 99 : Infinity);
}
const shownTimes = (ratio) => (ratio < 9.95 ? +ratio.toFixed(1) : Math.round(ratio));

const percent = (ratio) => `${shownPercent(ratio)}%`;

function times(ratio) {
  if (ratio === null) return "–";
  return `${ratio < 9.95 ? ratio.toFixed(1) : whole(ratio)}×`;
}

function amount(value, { prefix, alwaysCents }) {
  if (value === null) return "–";
  const size = Math.abs(value);
  const digits = alwaysCents || (size < 100 && !Number.isInteger(size)) ? 2 : 0;
  const figure = size.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return `${value < 0 ? "−" : ""}${prefix}${figure}`;
}

function link(item) {
  return element("a", { className: "item", href: `#item=${encodeURIComponent(item.code)}` }, item.name);
}

function links(items) {
  return items.flatMap((item, at) => [at === 0 ? "" : at === items.length - 1 ? " and " : ", ", link(item)]);
}

const doubt = (finding) => (finding.isDoubtful ? [" ", element("span", { className: "flag" }, "could be chance")] : []);

// A narrow screen shows each figure under the name of its column.
function tableRow(table, first, figures) {
  const row = element("tr", {}, element("td", {}, ...first));
  for (const heading of table.querySelectorAll("th[data-column]")) {
    const cell = row.appendChild(element("td", {}, figures[heading.dataset.column]));
    cell.dataset.name = heading.firstChild.textContent;
  }
  return row;
}

// A button that takes something away. The focus moves to `next`, since the button goes too.
function chip(text, remove, next) {
  const onclick = () => {
    remove();
    next.focus({ preventScroll: true });
  };
  return element("li", {}, element("button", { type: "button", ariaLabel: `Remove: ${text}`, onclick }, text));
}
