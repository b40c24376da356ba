const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const targetOf = link => document.getElementById(decodeURIComponent(link.hash.slice(1)));

/** An item shows if it, with the headings above it, has every word that was typed. */
function setUpFilter() {
  const box = document.getElementById("filter");
  const items = all("[data-name]");
  const plain = text => text.toLowerCase().replace(/[_.]/g, " ");
  const namesOf = item =>
    item ? `${namesOf(item.parentNode.closest("[data-name]"))} ${plain(item.dataset.name)}` : "";

  function show(text) {
    box.value = text;
    const words = plain(text).split(" ");
    const found = items.filter(item => words.every(word => namesOf(item).includes(word)));
    for (const item of items) item.hidden = !found.some(one => item.contains(one));
    for (const link of all("nav a")) link.closest("li").hidden = targetOf(link).hidden;
    document.getElementById("nothing").hidden = found.length > 0 || !text;
    // Each step of the history keeps its own filter, so that Back finds the page as it was left.
    history.replaceState({filter: text}, "");
  }

  function arrive() {
    const target = location.hash && targetOf(location);
    const isNew = !history.state;
    const wasHidden = target && target.hidden;
    show(isNew ? (wasHidden ? "" : box.value) : history.state.filter);
    if (isNew && wasHidden) target.scrollIntoView();
  }

  box.addEventListener("input", () => show(box.value));
  addEventListener("popstate", arrive);
  addEventListener("pageshow", arrive);
  arrive();
  document.querySelector("aside details").open = matchMedia("(min-width: 1100px)").matches;
}

function setUpEnlarging() {
  const dialog = document.getElementById("enlarged");
  const large = new Image();
  let shown;

  function enlarge(button) {
    const image = (shown = button).firstElementChild;
    large.src = image.src;
    large.className = "";
    large.alt = dialog.querySelector("span").textContent = image.alt;
    large.style.setProperty("--shape", image.width / image.height);
    dialog.append(large);
    if (!dialog.open) dialog.showModal();
  }

  for (const button of all("figure > button")) {
    button.addEventListener("click", () => enlarge(button));
    const image = button.firstElementChild;
    // Three panels in a row cannot be read in one column.
    const widen = () =>
      button.parentNode.classList.toggle("panorama", image.naturalWidth > 2 * image.naturalHeight);
    image.addEventListener("load", widen);
    widen();
  }
  large.addEventListener("click", () => large.classList.toggle("magnified"));
  dialog.addEventListener("click", event => event.target === dialog && dialog.close());
  dialog.addEventListener("close", () => large.remove());
  dialog.addEventListener("keydown", event => {
    const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    const buttons = all("figure:not([hidden]) > button");
    const next = buttons[buttons.indexOf(shown) + step];
    if (next) enlarge(next);
  });
}

/** The columns that name a row stay in view, as far as they leave room for its numbers. */
function setUpTable(frame) {
  const box = frame.querySelector(".hepfit");
  const {rows, caption} = box.querySelector("table");
  const title = document.createElement("span");
  title.append(...caption.childNodes);
  caption.append(title);

  function markEnd() {
    box.classList.toggle("goes-on", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
  }

  function pinLabels() {
    const scrolls = box.scrollWidth > box.clientWidth;
    const lefts = [0];
    for (const cell of [...rows[0].cells].slice(0, scrolls ? Math.max(1, frame.dataset.labels) : 0)) {
      const right = lefts.at(-1) + cell.getBoundingClientRect().width;
      if (right > 0.7 * box.clientWidth) break;
      lefts.push(right);
    }
    for (const cell of all("th, td", box)) {
      cell.classList.toggle("label", cell.cellIndex < lefts.length - 1);
      cell.classList.toggle("last-label", cell.cellIndex === lefts.length - 2);
      cell.style.left = `${lefts[cell.cellIndex] ?? 0}px`;
    }
    markEnd();
  }

  box.addEventListener("scroll", markEnd);
  new ResizeObserver(pinLabels).observe(box);
}

async function loadPlotly(packed) {
  const bytes = Uint8Array.from(atob(packed), letter => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = document.createElement("script");
  script.textContent = await new Response(stream).text();
  document.head.append(script);
}

async function drawChart(box) {
  const chart = JSON.parse(box.nextElementSibling.textContent);
  const axis = {gridcolor: "#e4e4e4", zeroline: false, automargin: true};
  // A finger scrolls the page, and zooms with the buttons.
  const isTouch = matchMedia("(pointer: coarse)").matches;
  const buttons = [...(isTouch ? ["zoomIn2d", "zoomOut2d"] : []), "zoom2d", "pan2d", "resetScale2d"];
  await Plotly.newPlot(box, chart.traces, {
    xaxis: {...axis, title: {text: chart.x}},
    yaxis: {...axis, title: {text: chart.y}, type: "log", tickformat: "~r"},
    font: {color: "#222"},
    margin: {l: 50, r: 10, t: 30, b: 55},
    showlegend: true,
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom"},
    dragmode: isTouch ? false : "zoom",
    hovermode: "closest",
    hoverdistance: 60,
  }, {displaylogo: false, displayModeBar: true, modeBarButtons: [buttons]});
  new ResizeObserver(() => box.offsetWidth && Plotly.Plots.resize(box)).observe(box);
}

setUpFilter();
setUpEnlarging();
all(".table").forEach(setUpTable);
addEventListener("beforeprint", () => all("main details").forEach(part => (part.open = true)));
const plotly = document.getElementById("plotly");
if (plotly) loadPlotly(plotly.textContent).then(() => all(".chart").forEach(drawChart));
