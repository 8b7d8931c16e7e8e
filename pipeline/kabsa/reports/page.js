// Renders the data from page.py. Its strings enter the DOM only as text nodes and attributes.
const getById = (id) => document.getElementById(id);
const data = JSON.parse(getById("data").textContent);
const hasNet = data.has_net;

function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function setStyle(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

const setTitle = (node, title) => Object.assign(node, { title });
const setLabelColor = (node, label) => setStyle(node, { "--color": data.colors[label] });
const formatNumber = (n) => n.toLocaleString("en");
const formatCount = (n, noun) => `${formatNumber(n)} ${noun}${n === 1 ? "" : "s"}`;
const formatSigned = (n) => (n >= 0.5 ? "+" : n <= -0.5 ? "−" : "") + Math.round(Math.abs(n));
const formatInterval = (score) => `95% interval ${formatSigned(score.low)} to ${formatSigned(score.high)}`;
const formatUncertainty = (score) => `${formatInterval(score)}, ${formatCount(score.reviewCount, "review")}`;
const formatPercent = (score, label) => `${Math.round((100 * score.counts[label]) / score.total)}%`;

function parseScore([counts, reviewCount, [net, low, high]]) {
  const total = counts.reduce((a, b) => a + b);
  const polarity = low > 0 ? "positive" : high < 0 ? "negative" : "inconclusive";
  const isSmallSample = reviewCount < data.min_reviews;
  return { counts, reviewCount, total, net, low, high, polarity, isSmallSample };
}

const aspects = data.aspects.map((aspect) => ({
  ...aspect,
  ...parseScore(aspect.score),
  name: aspect.spellings[0],
}));
const compareByCount = (a, b) => b.total - a.total;
const compareByLowerBound = (a, b) => a.isSmallSample - b.isSmallSample || b.low - a.low;
const compareByUpperBound = (a, b) => a.isSmallSample - b.isSmallSample || a.high - b.high;

function createLabelBar(score) {
  const segments = score.counts.flatMap((count, label) =>
    count ? [setStyle(setLabelColor(createElement("i"), label), { flex: count })] : [],
  );
  const title = data.labels.map((name, label) => `${name} ${formatPercent(score, label)}`).join(", ");
  return Object.assign(createElement("span", "label-bar", ...segments), { title, role: "img" });
}

function createIntervalBar(score) {
  const className = `range ${score.polarity}${score.isSmallSample ? " small-sample" : ""}`;
  const node = createElement("span", className, createElement("i"), createElement("b"));
  Object.assign(node, { title: formatUncertainty(score), role: "img" });
  return setStyle(node, { "--net": score.net, "--low": score.low, "--high": score.high });
}

function createRow(tag, score, maxTotal) {
  const name = setTitle(createElement("span", "name", score.name), score.name);
  const count = createElement("span", "count", formatNumber(score.total));
  setStyle(count, { "--fraction": score.total / maxTotal });
  const node = createElement(tag, "row", name, count, createLabelBar(score));
  if (hasNet) {
    const net = createElement("span", `net ${score.polarity}`, formatSigned(score.net));
    node.append(net, createIntervalBar(score));
  }
  return node;
}

function selectButton(buttons, selectedButton) {
  for (const button of buttons) button.ariaPressed = button === selectedButton;
}

function renderTabs(parent, options, onSelect) {
  for (const [name, value] of options) {
    const button = parent.appendChild(createElement("button", "", name));
    button.onclick = () => {
      selectButton(parent.children, button);
      onSelect(value);
    };
  }
  parent.firstChild.click();
}

function createLegendItem(score, label) {
  const name = createElement("span", "", data.labels[label]);
  const percent = createElement("b", "", formatPercent(score, label));
  return setLabelColor(createElement("span", "legend-item", name, ": ", percent), label);
}

function createQuote([before, aspect, after, row]) {
  const text = createElement("p", "", before, aspect && createElement("mark", "", aspect), after);
  text.dir = "auto";
  return createElement("blockquote", "", text, createElement("cite", "", `row ${row}`));
}

// Returns one section per label that occurs, the most frequent label first.
function createQuoteSections(score, quotesByLabel) {
  const labels = [...score.counts.keys()].filter((label) => score.counts[label]);
  labels.sort((a, b) => score.counts[b] - score.counts[a]);
  return labels.map((label) => {
    const heading = createElement("h4", "", createLegendItem(score, label));
    const quotes = quotesByLabel[label].map(createQuote);
    return setLabelColor(createElement("div", "", heading, ...quotes), label);
  });
}

function renderOverall() {
  const score = parseScore(data.overall);
  const legendItems = data.labels.map((_, label) => createLegendItem(score, label));
  getById("distribution").append(createLabelBar(score), createElement("p", "legend", ...legendItems));
  if (hasNet) {
    Object.assign(getById("net"), { textContent: formatSigned(score.net), className: score.polarity });
    getById("interval").textContent = formatInterval(score);
  }
  if (!aspects.length) getById("quotes").append(...createQuoteSections(score, data.quotes));
}

function renderAspects() {
  const [quotePanel, ranking, searchInput] = ["quotes", "ranking", "search"].map(getById);
  const rows = new Map(aspects.map((aspect) => [aspect, createRow("button", aspect, aspects[0].total)]));
  const selectAspect = (aspect) => {
    selectButton(rows.values(), rows.get(aspect));
    const lines = [`${formatCount(aspect.total, "mention")} in ${formatCount(aspect.reviewCount, "review")}`];
    if (aspect.spellings[1]) lines[0] += `, also as ${aspect.spellings.slice(1).join(", ")}`;
    if (hasNet) lines.push(`Net ${formatSigned(aspect.net)}, ${formatInterval(aspect)}`);
    quotePanel.replaceChildren(
      createElement("h2", "", aspect.name),
      ...lines.map((line) => createElement("p", "note", line)),
      ...createQuoteSections(aspect, aspect.quotes),
    );
    quotePanel.scrollTop = 0;
  };
  for (const [aspect, row] of rows) {
    row.onclick = () => {
      selectAspect(aspect);
      quotePanel.firstChild.scrollIntoView({ block: "nearest" }); // off-screen in narrow viewports
    };
  }
  let comparator;
  const renderRanking = () => {
    const query = searchInput.value.trim().toLowerCase();
    const matches = aspects.filter(({ spellings }) => spellings.some((s) => s.includes(query)));
    ranking.replaceChildren(...matches.sort(comparator).map((aspect) => rows.get(aspect)));
    ranking.parentNode.scrollTop = 0;
    if (matches.length) selectAspect(matches[0]);
    else ranking.append(createElement("p", "note", "No aspect on this page matches."));
  };
  searchInput.oninput = renderRanking;
  const sortOptions = [["Most mentioned", compareByCount]];
  if (hasNet) sortOptions.push(["Most liked", compareByLowerBound], ["Most disliked", compareByUpperBound]);
  renderTabs(getById("sort-tabs"), sortOptions, (selectedComparator) => {
    comparator = selectedComparator;
    renderRanking();
  });
}

function createSvgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function createTrendChart(groups) {
  const months = groups.filter((group) => /^\d{4}-\d\d$/.test(group.name));
  if (months.length < 2) return "";
  const [width, height, left, right, top, bottom] = [getById("trend").clientWidth, 190, 44, 28, 12, 28];
  const getElapsedTime = (month) => Date.parse(month.name) - Date.parse(months[0].name);
  const minNet = Math.min(0, 10 * Math.floor(Math.min(...months.map((month) => month.low)) / 10));
  const maxNet = Math.max(0, 10 * Math.ceil(Math.max(...months.map((month) => month.high)) / 10));
  const getX = (month) => left + ((width - left - right) * getElapsedTime(month)) / getElapsedTime(months.at(-1));
  const getY = (net) => top + ((height - top - bottom) * (maxNet - net)) / (maxNet - minNet);
  const getPoints = (field) => months.map((month) => `${getX(month)},${getY(month[field])}`);
  const chart = createSvgElement("svg", { width, height, role: "img", "aria-label": "Net sentiment by month" });
  const addShape = (...args) => chart.append(createSvgElement(...args));
  for (const net of new Set([minNet, 0, maxNet])) {
    addShape("path", { d: `M${left},${getY(net)}H${width - right}`, class: net ? "" : "zero" });
    if (!net || Math.abs(getY(net) - getY(0)) > 12) {
      addShape("text", { x: left - 10, y: getY(net) + 4, class: "y-tick" }, formatSigned(net));
    }
  }
  addShape("polygon", { points: [...getPoints("high"), ...getPoints("low").reverse()] });
  addShape("polyline", { points: getPoints("net") });
  let lastTickX = -Infinity;
  for (const month of months) {
    const x = getX(month);
    const tooltip = createSvgElement("title", {}, `${month.name}: ${formatSigned(month.net)}, ${formatInterval(month)}`);
    addShape("circle", { cx: x, cy: getY(month.net), r: 3.5, class: month.isSmallSample ? "small-sample" : "" }, tooltip);
    if (x - lastTickX < 70) continue;
    addShape("text", { x, y: height - 8 }, month.name);
    lastTickX = x;
  }
  return chart;
}

// Returns the cells with a group's most positive and most negative aspect.
function createTopAspectCells(breakdown, groupIndex) {
  const scores = aspects.flatMap(({ name }, aspectIndex) => {
    const cell = breakdown.aspects[aspectIndex][groupIndex];
    return cell ? [{ ...parseScore(cell), name }] : [];
  });
  return [[compareByLowerBound, "positive"], [compareByUpperBound, "negative"]].map(([comparator, polarity]) => {
    const [top] = scores.sort(comparator);
    if (top?.polarity !== polarity || top.isSmallSample) return createElement("span", "top-aspect note", "–");
    const net = createElement("b", polarity, formatSigned(top.net));
    const node = createElement("span", "top-aspect", net, " ", top.name);
    return setTitle(node, `${top.name}: ${formatUncertainty(top)}`);
  });
}

function renderBreakdowns() {
  let breakdown;
  const aspectSelect = getById("aspect-select");
  const renderGroups = () => {
    const aspectIndex = aspectSelect ? aspectSelect.selectedIndex - 1 : -1;
    const groups = (breakdown.aspects[aspectIndex] ?? breakdown.overall).flatMap((cell, index) =>
      cell ? [{ ...parseScore(cell), name: breakdown.groups[index], index }] : [],
    );
    const maxTotal = Math.max(...groups.map((group) => group.total));
    const hasTopAspects = hasNet && aspects.length > 0 && aspectIndex < 0;
    const rows = groups.map((group) => {
      const row = createRow("div", group, maxTotal);
      if (hasTopAspects) row.append(...createTopAspectCells(breakdown, group.index));
      return row;
    });
    getById("breakdown").classList.toggle("has-top-aspects", hasTopAspects);
    getById("groups").replaceChildren(...rows);
    getById("trend").replaceChildren(hasNet && breakdown.monthly ? createTrendChart(groups) : "");
    getById("breakdown-note").textContent = breakdown.note;
  };
  aspectSelect?.append(...aspects.map((aspect) => new Option(aspect.name)));
  aspectSelect?.addEventListener("change", renderGroups);
  addEventListener("resize", renderGroups);
  const options = data.breakdowns.map((b) => [b.monthly ? `${b.column}, by month` : b.column, b]);
  renderTabs(getById("columns"), options, (selectedBreakdown) => {
    breakdown = selectedBreakdown;
    renderGroups();
  });
}

renderOverall();
if (aspects.length) renderAspects();
if (data.breakdowns.length) renderBreakdowns();
