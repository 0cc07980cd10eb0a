// The front page's search. Its state is the address, so that a search can be shared.

import { searcher } from "./match.js";

const PAGE_SIZE = 25;
const FIELDS = /** @type {const} */ (["q", "risk", "trust", "have"]);
const INVISIBLE = /(?!\n|\t|\ufe0e|\ufe0f)[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]/gu;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (byId("search"));
/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {string} character */
function spell(character) {
  const code = character.codePointAt(0) ?? 0;
  const [mark, digits] = code < 0x80 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return `\\${mark}${code.toString(16).padStart(digits, "0")}`;
}

/**
 * Appends an element. This is the only way that a record's text reaches the page.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 */
function add(parent, tag, className = "", text = "") {
  const child = parent.appendChild(document.createElement(tag));
  if (className) child.className = className;
  child.textContent = text.replace(INVISIBLE, spell);
  return child;
}

/** @param {import("./match.js").Artifact} artifact */
function artifactCard({ kind, name, path, summary, risk, maturity, review, review_void, problem, capabilities }) {
  const item = document.createElement("li");
  add(add(item, "h2"), "a", "", name).href = `./${path}`;
  if (summary) add(item, "p", "summary", summary);
  const badges = add(item, "p", "badges");
  add(badges, "span", "badge", kind);
  for (const word of [risk, maturity]) if (word) add(badges, "span", `badge ${word}`, word);
  const verdict = review_void ? "void" : review;
  if (verdict) add(badges, "span", `badge ${verdict}`, `review: ${verdict}`);
  if (problem) add(badges, "span", "badge bad", "cannot run");
  for (const capability of capabilities) add(badges, "code", "", capability);
  return item;
}

/** @param {import("./match.js").Entry} record */
function card(record) {
  if ("kind" in record) return artifactCard(record);
  const item = document.createElement("li");
  add(add(item, "h2"), "a", "", record.title).href = `runbooks/${record.ref.split("@")[0]}/`;
  add(item, "code", "ref", record.ref);
  if (record.summary) add(item, "p", "summary", record.summary);
  const badges = add(item, "p", "badges");
  const trust = [...form.querySelectorAll("option")].find(({ value }) => value === record.trust);
  add(badges, "span", `badge ${record.risk}`, record.risk);
  add(badges, "span", `badge ${record.trust}`, trust?.text ?? record.trust);
  for (const capability of record.capabilities) add(badges, "code", "", capability);
  return item;
}

/**
 * @param {import("./match.js").Entry[]} records
 * @param {import("./match.js").Terms} terms
 */
function start(records, terms) {
  const [one, many] = records.some((record) => "kind" in record) ? ["entry", "entries"] : ["runbook", "runbooks"];
  const search = searcher(records, terms);
  let page = 1;

  /** @param {number} wanted */
  function show(wanted) {
    const query = { q: "", risk: "", trust: "", have: "" };
    for (const name of FIELDS) query[name] = field(name).value;
    const found = search(query);
    const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
    page = Math.min(Math.max(wanted, 1), pages);

    byId("results").replaceChildren(...found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(({ record }) => card(record)));
    const all = `${records.length.toLocaleString("en")} ${records.length === 1 ? one : many}`;
    const some = found.length > 0 ? `${found.length.toLocaleString("en")} of ${all}` : `No ${one} matches.`;
    const isNear = found.length > 0 && found.every((it) => it.isNear);
    byId("count").textContent = isNear ? `Nothing fits well. The nearest ${some}` : found.length === records.length ? all : some;
    byId("pages").hidden = pages === 1;
    byId("page").textContent = `Page ${page} of ${pages}`;
    byId("previous").toggleAttribute("disabled", page === 1);
    byId("next").toggleAttribute("disabled", page === pages);

    const address = new URL(location.href);
    const state = Object.entries({ ...query, page: page > 1 ? String(page) : "" });
    address.search = new URLSearchParams(state.filter(([, value]) => value)).toString();
    history.replaceState(null, "", address);
  }

  /** @param {number} by */
  function turn(by) {
    show(page + by);
    byId("count").focus();
  }

  form.addEventListener("input", () => show(1));
  byId("previous").addEventListener("click", () => turn(-1));
  byId("next").addEventListener("click", () => turn(1));
  show(Number.parseInt(asked.get("page") ?? "", 10) || 1);
}

/** @param {string} name */
async function load(name) {
  const response = await fetch(`v1/search-${name}.json`);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

const asked = new URLSearchParams(location.search);
for (const name of FIELDS) field(name).value = asked.get(name) ?? "";
form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || form.contains(document.activeElement)) return;
  event.preventDefault();
  field("q").focus();
});

try {
  const [{ records, artifacts = [] }, terms] = await Promise.all(["index", "terms"].map(load));
  if (records.length + artifacts.length > 0) start([...records, ...artifacts], terms);
  else form.hidden = true;
} catch (error) {
  form.hidden = true;
  byId("count").append(` (Search is unavailable, because its index did not load: ${error})`);
}
