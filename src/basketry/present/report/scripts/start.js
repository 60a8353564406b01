async function start() {
  const data = await readData();
  await drawCharts(data.charts);
  setUpProducts(data, byId("rule-table") && setUpRules(data));
  if (byId("offers")) setUpOffers(data);
  document.body.dataset.ready = "true";
}

start();
