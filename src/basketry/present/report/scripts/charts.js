// The charts that Plotly draws.

async function drawCharts(figures) {
  const canDrag = matchMedia("(pointer: fine)").matches;
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  for (const [name, figure] of Object.entries(figures)) {
    // On a touch screen a drag has to scroll the page.
    const dragmode = name === "scatter" && canDrag ? "select" : false;
    const chart = await Plotly.newPlot(`chart-${name}`, figure.data, { ...figure.layout, dragmode }, config);
    // The page is not yet laid out for paper when this is heard, so page.css names the width.
    const width = +getComputedStyle(chart).getPropertyValue("--print-width");
    addEventListener("beforeprint", () => Plotly.relayout(chart, { width }));
    addEventListener("afterprint", () => Plotly.relayout(chart, { width: null }));
  }
}
