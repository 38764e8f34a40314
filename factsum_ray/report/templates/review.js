"use strict";
// Text from the drafts reaches the page only through textContent and text nodes, so markup in it stays text.

const byId = (id) => document.getElementById(id);
const drafts = JSON.parse(byId("drafts").textContent);
let shown = drafts;
let current = null;
let chosenSentence = -1;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// ---- What the editor did. A draft's `work` may hold `choice` (accept or reject), `text` and unsaved `typing`.

// Some browsers give every local file the same storage, so the keys hold this file's path.
const storagePrefix = `factsum-review:1:${location.pathname}:`;

function useStorage(action) {
  try {
    return action(localStorage);
  } catch {
    byId("unsaved").hidden = false;
    return null;
  }
}

const load = (key) => useStorage((storage) => JSON.parse(storage.getItem(storagePrefix + key)));
const store = (key, value) => useStorage((storage) => storage.setItem(storagePrefix + key, JSON.stringify(value)));
const textOf = (draft) => draft.work.text ?? draft.summary;
const isEditing = () => current?.work.typing !== undefined;

function decisionOf(draft) {
  if (!draft.work.choice) return "";
  if (draft.work.choice === "reject") return "rejected";
  return textOf(draft) === draft.summary ? "accepted" : "edited";
}

function change(changes) {
  Object.assign(current.work, changes);
  store(current.key, current.work);
  showStatus(current);
  showProgress();
}

function decide(choice, text = textOf(current)) {
  change({ choice, text: text === current.summary ? undefined : text, typing: undefined });
  open(shown[shown.indexOf(current) + 1] ?? current);
  byId("work").focus({ preventScroll: true });
}

function edit(typing) {
  change({ typing });
  showDraft();
  byId(typing === undefined ? "work" : "editor").focus({ preventScroll: true });
}

function exportDecisions() {
  const lines = drafts.filter(decisionOf).map((draft) => {
    const decision = decisionOf(draft);
    const justification = decision === "rejected" ? "" : textOf(draft);
    return JSON.stringify({ ...draft.record, justification, decision }) + "\n";
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: "decisions.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// ---- The list

const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function listItem(draft) {
  const { claim, verdict, report } = draft.record;
  const flags = draft.flags.length ? plural(draft.flags.length, "flag") : "";
  draft.status = element("span", "tag");
  const tags = [element("span", "tag", verdict), element("span", `tag ${draft.grave ? "grave" : "warning"}`, flags)];
  const title = element("span", "title", (claim || draft.summary || report).slice(0, 200));
  const item = element("button", "", title, element("span", "tags", ...tags, draft.status));
  item.tabIndex = -1;
  item.onclick = () => open(draft);
  return item;
}

function showStatus(draft, tag = draft.status) {
  const unfinished = draft.work.typing !== undefined;
  tag.textContent = unfinished ? "edit not saved" : decisionOf(draft);
  tag.className = `tag ${unfinished ? "warning" : decisionOf(draft)}`;
}

function showProgress() {
  const count = (decision) => drafts.filter((draft) => decisionOf(draft) === decision).length;
  const decided = drafts.length - count("");
  const counts = ["accepted", "edited", "rejected"].map((decision) => `${count(decision)} ${decision}`);
  const filtered = shown.length < drafts.length ? ` · ${shown.length.toLocaleString("en")} shown` : "";
  byId("progress").textContent = `${decided} of ${plural(drafts.length, "draft")} decided: ${counts.join(", ")}${filtered}`;
  byId("export").disabled = !decided;
}

function mentions(draft, term) {
  const { id, claim, speaker, verdict, report } = draft.record;
  draft.folded ??= fold([id, claim, speaker, verdict, draft.summary, report].join("\n"));
  return draft.folded.includes(term) || fold(draft.work.text ?? "").includes(term);
}

function applyFilters() {
  const terms = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const wanted = byId("filter").value;
  shown = drafts.filter((draft) => {
    const groups = ["all", decisionOf(draft) || "undecided", draft.flags.length && "flagged"];
    const matches = groups.includes(wanted) && terms.every((term) => mentions(draft, term));
    draft.item.hidden = !matches;
    return matches;
  });
  open(shown.includes(current) ? current : shown[0]);
  showProgress();
}

// ---- The open draft

function open(draft) {
  if (current) Object.assign(current.item, { ariaCurrent: "false", tabIndex: -1 });
  current = draft ?? null;
  byId("nothing").hidden = Boolean(current);
  byId("work").hidden = byId("pane").hidden = !current;
  if (!current) return;
  const { claim, verdict, speaker, date, id, url, language, report } = draft.record;
  Object.assign(draft.item, { ariaCurrent: "true", tabIndex: 0 });
  reveal(draft.item, byId("list"));
  store("open", draft.key);
  for (const name of ["claim", "draft", "editor", "report"]) byId(name).lang = language;
  byId("claim").textContent = claim;
  byId("verdict").textContent = verdict;
  byId("source").textContent = [speaker, date, id].filter(Boolean).join(" · ");
  byId("link").hidden = !/^https?:\/\//i.test(url);
  byId("link").href = byId("link").hidden ? "#" : url;
  const flagLine = ({ kind, text }) => element("p", "", element("b", "", kind), text && `: ${text}`);
  byId("flags").replaceChildren(...draft.flags.map(flagLine));
  fill(byId("report"), report, draft.sentences, (text, kept) => element("span", kept ? "sentence" : "sentence dropped", text));
  byId("pane").scrollTop = byId("work").scrollTop = 0;
  showDraft();
}

// Writes the text into the container, with an element made for each [start, end, detail] span of it.
function fill(container, text, spans, make) {
  const content = document.createDocumentFragment();
  let position = 0;
  for (const [start, end, detail] of spans) {
    const gap = text.slice(position, start);
    const endsParagraph = gap.includes("\n") && !gap.trim();
    content.append(endsParagraph ? element("span", "break", gap) : gap, make(text.slice(start, end), detail));
    position = end;
  }
  container.replaceChildren(content, text.slice(position));
}

function showDraft() {
  const text = textOf(current);
  const spans = [];
  for (const entry of current.evidence) {
    // After an edit, the sentences that were left as they were keep their evidence.
    const start = text.indexOf(entry.text, spans.at(-1)?.[1]);
    if (start >= 0) spans.push([start, start + entry.text.length, entry.sentences]);
  }
  fill(byId("draft"), text, spans, (sentence, evidence) => {
    const span = element("span", evidence.length ? "sentence" : "sentence unsupported", sentence);
    const onfocus = () => chooseSentence(draftSentences().indexOf(span));
    const onclick = () => byId("pane").scrollIntoView({ block: "nearest" });
    return Object.assign(span, { evidence, onfocus, onclick, role: "button", tabIndex: 0 });
  });
  const method = current.method === "model" ? "Machine-written draft" : "Machine-written draft: sentences chosen from the report";
  byId("authorship").textContent = text === current.summary ? [method, current.note].filter(Boolean).join("; ") : "Your edit of a machine-written draft";
  showStatus(current, byId("decision"));
  byId("editor").value = current.work.typing ?? "";
  byId("editor").hidden = byId("editing").hidden = !isEditing();
  byId("draft").hidden = byId("deciding").hidden = isEditing();
  byId("undo").disabled = !current.work.choice;
  byId("accept").disabled = !text.trim();
  byId("save").disabled = !byId("editor").value.trim();
  chooseSentence(0);
}

const draftSentences = () => [...byId("draft").querySelectorAll(".sentence")];

function chooseSentence(index) {
  const sentences = draftSentences();
  chosenSentence = Math.max(0, Math.min(index, sentences.length - 1));
  sentences.forEach((span, place) => (span.ariaPressed = String(place === chosenSentence)));
  const evidence = sentences[chosenSentence]?.evidence ?? [];
  const inReport = byId("report").querySelectorAll(".sentence");
  inReport.forEach((span, place) => span.classList.toggle("evidence", evidence.includes(place)));
  if (inReport[evidence[0]]) reveal(inReport[evidence[0]], byId("pane"));
  const found = evidence.length ? `${plural(evidence.length, "sentence")} of the report lit up` : "no evidence found in the report";
  byId("support").textContent = sentences.length && !isEditing() ? `Sentence ${chosenSentence + 1} of ${sentences.length}: ${found}.` : "";
}

// Scrolls one box only: scrollIntoView would move the whole page on a narrow screen.
function reveal(child, box) {
  const top = child.offsetTop - box.scrollTop;
  if (top < 0 || top + child.offsetHeight > box.clientHeight) box.scrollTop = child.offsetTop - box.clientHeight / 4;
}

// ---- Buttons and keys

const step = (by) => open(shown[shown.indexOf(current) + by] ?? current);
const press = (id) => () => byId(id).offsetParent && byId(id).click();
const MOVING_KEYS = {
  j: () => step(1),
  k: () => step(-1),
  n: () => chooseSentence(chosenSentence + 1),
  p: () => chooseSentence(chosenSentence - 1),
  "/": () => byId("search").focus(),
  e: () => (isEditing() ? byId("editor").focus() : press("edit")()),
};
const DECIDING_KEYS = { a: press("accept"), r: press("reject"), u: press("undo"), x: press("export") };

function onKey(event) {
  if (event.isComposing) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  let action;
  if (event.key === "Enter" && modified) action = press("save");
  else if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "search")) action = () => event.target.blur();
  // A held key may run through the list, but must not decide drafts that nobody has read.
  else if (!modified && !event.target.matches("input, textarea, select")) action = MOVING_KEYS[event.key] ?? (!event.repeat && DECIDING_KEYS[event.key]);
  if (!action) return;
  event.preventDefault();
  action();
}

// The second click of a double click would decide the next draft.
byId("accept").onclick = ({ detail }) => detail < 2 && decide("accept");
byId("reject").onclick = ({ detail }) => detail < 2 && decide("reject");
byId("save").onclick = () => decide("accept", byId("editor").value.trim());
byId("edit").onclick = () => edit(textOf(current));
byId("restore").onclick = () => edit(current.summary);
byId("cancel").onclick = () => edit(undefined);
byId("undo").onclick = () => {
  change({ choice: undefined });
  showDraft();
};
byId("editor").oninput = ({ target }) => {
  change({ typing: target.value });
  byId("save").disabled = !target.value.trim();
};
byId("export").onclick = exportDecisions;
byId("search").oninput = applyFilters;
byId("filter").onchange = applyFilters;
document.addEventListener("keydown", onKey);

// The same page in another tab.
addEventListener("storage", ({ key }) => {
  const draft = drafts.find((each) => storagePrefix + each.key === key);
  if (!draft) return;
  draft.work = load(draft.key) ?? {};
  showStatus(draft);
  showProgress();
  if (draft === current) showDraft();
});
addEventListener("beforeunload", (event) => {
  if (!byId("unsaved").hidden && drafts.some(decisionOf)) event.preventDefault();
});

const lastOpen = load("open");
for (const draft of drafts) {
  draft.work = load(draft.key) ?? {};
  draft.item = byId("list").appendChild(listItem(draft));
  showStatus(draft);
  if (draft.key === lastOpen) current = draft;
}
applyFilters();
