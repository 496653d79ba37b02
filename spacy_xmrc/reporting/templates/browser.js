"use strict";
// Users' text reaches the page only as text nodes.
const PAGE_SIZE = 20;
const CONTEXT_CHARS = 600;
const { passages, sets } = JSON.parse(document.getElementById("data").textContent);
const [setBox, outcomeBox, typeBox, confidenceBox, searchBox, found, list, more] = [
  "set", "outcome", "type", "confidence", "search", "found", "list", "more",
].map((id) => document.getElementById(id));
const [PASSAGE, ID, QUESTION, TYPE, OUTCOME, GOLDS, FIRST, FINAL] = Array(8).keys();
let matches = [];
let normalizedPassages;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function normalizeText(text) {
  return text.normalize("NFKC").toLowerCase();
}

function populateOptions(box, column) {
  const counts = new Map();
  for (const row of sets[setBox.value].rows) counts.set(row[column], (counts.get(row[column]) || 0) + 1);
  const options = [...counts].sort().map(([name, n]) => new Option(`${name} (${n.toLocaleString("en")})`, name));
  box.replaceChildren(new Option("Any", ""), ...options);
}

function chooseSet() {
  populateOptions(outcomeBox, OUTCOME);
  populateOptions(typeBox, TYPE);
  applyFilters();
}

function applyFilters() {
  const { rows } = sets[setBox.value];
  const [minScore, maxScore] = confidenceBox.value.split(",").map(Number);
  const [outcome, type, query] = [outcomeBox.value, typeBox.value, normalizeText(searchBox.value.trim())];
  if (query) normalizedPassages ??= passages.map(([text]) => normalizeText(text));
  const inPassage = query ? normalizedPassages.map((text) => text.includes(query)) : [];
  matches = rows.filter((row) => {
    const score = (row[FINAL] ?? row[FIRST])?.[2] ?? 0;
    if ((outcome && row[OUTCOME] !== outcome) || (type && row[TYPE] !== type)) return false;
    if (score < minScore || score >= maxScore) return false;
    return !query || inPassage[row[PASSAGE]] || (row.normalized ??= normalizeText(`${row[ID]} ${row[QUESTION]}`)).includes(query);
  });
  found.textContent = `${matches.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} questions`;
  list.replaceChildren();
  showMore();
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + PAGE_SIZE).map(renderExample));
  more.hidden = list.childElementCount >= matches.length;
}

// Split the text at every mark boundary. Unless `whole`, long unmarked segments are elided.
function highlightSpans(characters, marks, whole) {
  const boundaries = [...new Set([0, characters.length, ...marks.flatMap(([start, end]) => [start, end])])];
  boundaries.sort((a, b) => a - b);
  const text = (start, end) => characters.slice(start, end).join("");
  return boundaries.slice(1).map((end, index) => {
    const start = boundaries[index];
    const kinds = marks.filter((mark) => mark[0] <= start && end <= mark[1]).map((mark) => mark[2]);
    if (kinds.length) return createElement("mark", { className: kinds.join(" ") }, text(start, end));
    if (whole || end - start <= 2 * CONTEXT_CHARS) return text(start, end);
    return `${text(start, start + CONTEXT_CHARS)} … ${text(end - CONTEXT_CHARS, end)}`;
  });
}

function renderExample(row) {
  const [text, lang] = passages[row[PASSAGE]];
  const characters = Array.from(text); // offsets count code points
  const textProperties = { dir: "auto", lang };
  const answers = createElement("dl", { className: "answers" });
  const marks = [];

  function renderSpan(span, kind) {
    if (typeof span === "string") return createElement("bdi", { lang }, span);
    if (span[0] === null) return createElement("em", {}, "no answer");
    marks.push([span[0], span[1], kind]);
    return createElement("bdi", { lang }, characters.slice(span[0], span[1]).join(""));
  }

  function appendAnswer(name, kind, ...content) {
    answers.append(createElement("dt", { className: kind }, name), createElement("dd", {}, ...content));
  }

  if (row[GOLDS]) {
    const golds = row[GOLDS].length ? row[GOLDS] : [[null]];
    appendAnswer("Gold", "gold", ...golds.flatMap((span) => [" | ", renderSpan(span, "gold")]).slice(1));
  }
  const [firstName, finalName] = sets[setBox.value].readers;
  const readers = [[firstName, "first", row[FIRST]], [finalName, "final", row[FINAL]]];
  for (const [name, kind, span] of readers.slice(firstName === finalName ? 1 : 0)) {
    const score = createElement("small", {}, span?.[2] ? ` ${span[2].toFixed(2)}` : "");
    appendAnswer(name, kind, span ? renderSpan(span, kind) : createElement("em", {}, "no label"), score);
  }

  const passage = createElement("p", { className: "passage", ...textProperties }, ...highlightSpans(characters, marks, false));
  const article = createElement(
    "article",
    {},
    createElement("p", { className: "note" }, `${row[OUTCOME]} · ${row[TYPE]} · `, createElement("bdi", {}, row[ID])),
    createElement("p", { className: "question", ...textProperties }, row[QUESTION]),
    answers,
    passage,
  );
  if (passage.textContent !== text) {
    const button = createElement("button", { type: "button" }, "Show the whole passage");
    button.addEventListener("click", () => {
      passage.replaceChildren(...highlightSpans(characters, marks, true));
      button.remove();
    });
    article.append(button);
  }
  return article;
}

if (sets.length) {
  setBox.append(...sets.map(({ name }, index) => new Option(name, index)));
  setBox.addEventListener("change", chooseSet);
  for (const box of [outcomeBox, typeBox, confidenceBox]) box.addEventListener("change", applyFilters);
  searchBox.addEventListener("input", applyFilters);
  more.addEventListener("click", showMore);
  chooseSet();
} else {
  document.getElementById("filters").remove();
  found.textContent = "This run has neither a dev set nor labels.";
}
