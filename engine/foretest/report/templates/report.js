const contentOf = element => JSON.parse(element.firstElementChild.textContent);

function draw(element, data, own) {
  const small = element.classList.contains("small");
  const layout = {
    margin: {l: 60, r: 10, t: 20, b: 40}, font: {family: getComputedStyle(document.body).fontFamily},
    height: small ? 220 : 360, ...own, ...(small && {showlegend: false}),
  };
  const options = {responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]]};
  element.style.height = `${layout.height}px`;
  Plotly.react(element, data, layout, {...options, toImageButtonOptions: {format: "svg"}});
}

document.querySelectorAll(".chart").forEach(element => {
  const {data, layout} = contentOf(element);
  draw(element, data, layout);
});

const trades = document.getElementById("trades");
if (trades) {
  const view = contentOf(trades), run = document.getElementById("run"), stock = document.getElementById("stock");
  (run.onchange = stock.onchange = () => {
    const [days, shares, prices] = view.trades[run.value][stock.value] || [[], [], []];
    const marks = (side, name, symbol, color) => {
      const own = values => values.filter((_, place) => shares[place] * side > 0);
      return {x: own(days).map(day => view.dates[day]), y: own(prices), text: own(shares), name, mode: "markers",
              marker: {symbol, color, size: 9}};
    };
    const closes = {x: view.dates, y: view.closes[stock.value], name: view.names[0], mode: "lines", line: {color: "#777"}};
    draw(trades, [closes, marks(1, view.names[1], "triangle-up", "#0072B2"),
                  marks(-1, view.names[2], "triangle-down", "#D55E00")], {});
  })();
}

document.querySelectorAll("table.sortable th").forEach(heading => {
  heading.tabIndex = 0;
  heading.onkeydown = event => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const body = heading.closest("table").tBodies[0], falling = heading.ariaSort !== "descending";
    const text = row => row.cells[heading.cellIndex].textContent;
    const number = row => heading.className ? NaN : parseFloat(text(row).replaceAll(",", ""));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = falling ? "descending" : "ascending";
    // A missing figure comes last either way.
    const order = (a, b) => isNaN(number(a)) - isNaN(number(b))
      || (falling ? -1 : 1) * (number(a) - number(b) || text(a).localeCompare(text(b)));
    body.append(...[...body.rows].sort(order));
  };
});
