// What payload.py packed: gzipped JSON, whose tables are lists of columns.

async function readData() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(stream).json();
  const items = rowsOf(data.items);
  for (const item of items) item.parent = items[item.parent];
  const rules = rowsOf(data.rules).map((rule) => {
    const [left, right] = [rule.left, rule.right].map((side) => side.map((at) => items[at]));
    return { ...rule, left, right, items: [...left, ...right], confidence: rule.count / rule.leftCount || 0 };
  });
  return { ...data, items, rules };
}

function rowOf(columns, position) {
  const row = { position };
  for (const name in columns) row[name] = columns[name][position];
  return row;
}

function rowsOf(columns) {
  return (Object.values(columns)[0] ?? []).map((_, position) => rowOf(columns, position));
}

// The rows of a long table whose `item` passes a test. Only those become objects.
function rowsWhere(columns, passes) {
  const rows = [];
  columns.item.forEach((item, position) => passes(item) && rows.push(rowOf(columns, position)));
  return rows;
}

const rowsFor = (item, columns) => rowsWhere(columns, (position) => position === item.position);
