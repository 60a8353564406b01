// A box that suggests products as the reader types. It is the `picker` of parts.html.

const MOST_SUGGESTIONS = 8;

// With `picksFirst`, Enter takes the best suggestion, and the list shows which that is.
function setUpPicker(input, items, onPick, { picksFirst = true } = {}) {
  const list = byId(`${input.id}-list`);
  const message = byId(`${input.id}-message`);
  let suggested = [];
  let active = -1;

  function activate(position) {
    active = position;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function option(item, at) {
    const facts = [
      item.isCategory ? "Category" : item.code !== item.name && item.code,
      item.count && counted(item.count, "basket"),
    ];
    const detail = element("small", {}, facts.filter(Boolean).join(" · "));
    const made = element("li", { id: `${list.id}-${at}`, onclick: () => pick(item) }, item.name, detail);
    made.setAttribute("role", "option");
    return made;
  }

  function show(matches, note = "") {
    suggested = matches.slice(0, MOST_SUGGESTIONS).map(({ item }) => item);
    list.replaceChildren(...suggested.map(option));
    message.textContent = note;
    list.parentNode.classList.toggle("open", Boolean(suggested.length || note));
    input.setAttribute("aria-expanded", suggested.length > 0);
    activate(picksFirst && suggested.length ? 0 : -1);
  }

  function suggest() {
    const text = input.value.trim();
    const matches = text ? matchesOf(text, items) : [];
    if (text && !matches.length) return show([], `No product on this page matches “${text}”.`);
    const more = matches.length - MOST_SUGGESTIONS;
    show(matches, more > 0 ? `And ${whole(more)} more. Type another word to narrow them down.` : "");
  }

  function pick(item) {
    input.value = "";
    show([]);
    onPick(item);
  }

  function move(step) {
    if (!suggested.length) suggest();
    else activate(step > 0 ? (active + 1) % suggested.length : (active > 0 ? active : suggested.length) - 1);
  }

  function enter() {
    if (picksFirst && !suggested.length) suggest();
    if (active >= 0) pick(suggested[active]);
    else if (!picksFirst) show([]);
  }

  const keys = { ArrowDown: () => move(1), ArrowUp: () => move(-1), Enter: enter, Escape: () => show([]) };
  input.addEventListener("input", suggest);
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", (event) => {
    if (event.key in keys && !event.isComposing) {
      event.preventDefault();
      keys[event.key]();
    }
  });
  // The box keeps the focus, or else the list would close before the click.
  list.onmousedown = (event) => event.preventDefault();
}
