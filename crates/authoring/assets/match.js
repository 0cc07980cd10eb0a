// Which records answer a search. These are the rules of `runbooks search` and of the allowlist.

/**
 * One of `records` in v1/search-index.json.
 * @typedef {object} Summary
 * @property {string} ref
 * @property {string} title
 * @property {string} [summary]
 * @property {string[]} tags
 * @property {string[]} capabilities
 * @property {string} risk
 * @property {string} trust
 * @property {string} [keywords]
 */

/**
 * One of `artifacts` there: a Runner, skill, agent, command, tool or sandbox.
 * @typedef {object} Artifact
 * @property {string} kind
 * @property {string} name
 * @property {string} path
 * @property {string} summary
 * @property {string[]} capabilities
 * @property {string} [risk]
 * @property {string} [maturity]
 * @property {string} [review]
 * @property {boolean} [review_void]
 * @property {string} [problem]
 * @property {string} keywords
 */

/** @typedef {Summary | Artifact} Entry */

/**
 * v1/search-terms.json, whose entries are those records and then those artifacts.
 * @typedef {object} Terms
 * @property {string} common
 * @property {Record<string, number>} forms
 * @property {[number, number][][]} terms
 */

/** @typedef {{q: string, risk: string, trust: string, have: string}} Query */

const RISKS = ["read-only", "reversible", "destructive", "irreversible"];
const MOST_WORDS = 200;

/**
 * @param {string} grant
 * @param {string} capability
 */
function covers(grant, capability) {
  if (grant.endsWith("*")) {
    const start = grant.slice(0, -1);
    return capability.startsWith(start) || start === `${capability}:`;
  }
  return capability === grant || (grant.startsWith("cli:") && capability.startsWith(`${grant}:`));
}

/**
 * Whether one slip turns `word` into `form`: a letter added, dropped or changed, or two swapped.
 * @param {string[]} word
 * @param {string[]} form
 */
function isSlip(word, form) {
  const at = word.findIndex((letter, index) => letter !== form[index]);
  if (at < 0) return form.length - word.length <= 1;
  const agree = (/** @type {number} */ one, /** @type {number} */ other) => word.slice(at + one).join() === form.slice(at + other).join();
  return agree(1, 1) || agree(0, 1) || agree(1, 0) || (word[at] === form[at + 1] && word[at + 1] === form[at] && agree(2, 2));
}

/**
 * @param {Terms} table
 * @returns {(query: string) => {place: number, isNear: boolean}[]} best first
 */
export function ranker({ common, forms, terms }) {
  const [ignored, known] = [new Set(common.split(" ")), new Map(Object.entries(forms))];
  /** @param {string[]} parts */
  const telling = (parts) =>
    parts
      .map((part) => part.toLowerCase())
      .filter((word) => [...word].length >= 2 && [...word].length <= 80 && /\P{N}/u.test(word) && !ignored.has(word))
      .slice(0, MOST_WORDS);

  /**
   * @param {string} word
   * @param {boolean} mustBeKnown
   */
  function weights(word, mustBeKnown) {
    const term = known.get(word);
    /** @type {Map<number, number>} */
    const found = new Map(term === undefined ? [] : terms[term]);
    const letters = [...word];
    if (term !== undefined || mustBeKnown || letters.length < 4) return found;
    for (const [form, like] of known) {
      if (!form.startsWith(word) && !(letters.length >= 6 && form.startsWith(letters[0] ?? "") && isSlip(letters, [...form]))) continue;
      for (const [place, weight] of terms[like] ?? []) {
        const [best, half] = [found.get(place) ?? 0, Math.trunc(weight / 2)];
        found.set(place, Math.abs(half) > Math.abs(best) || half === Math.abs(best) ? half : best);
      }
    }
    return found;
  }

  return (query) => {
    const spaced = query.replace(/(?<=\p{Lowercase})(?=\p{Uppercase})|(?<=[\p{Alphabetic}\p{N}])(?=\p{Uppercase}\p{Lowercase})/gu, " ");
    const words = new Set(telling(spaced.split(/[^\p{Alphabetic}\p{N}]/u)));
    const joined = query.split(/[^\p{Alphabetic}\p{N}_-]/u).map((run) => run.replace(/[_-]/g, ""));
    /** @type {Map<number, {place: number, score: number, count: number, about: number}>} */
    const found = new Map();
    for (const word of new Set([...words, ...telling(joined)])) {
      const isName = !words.has(word);
      const worth = isName ? words.size : 1;
      for (const [place, weight] of weights(word, isName)) {
        const { score, count, about } = found.get(place) ?? { score: 0, count: 0, about: 0 };
        found.set(place, { place, score: score + Math.abs(weight), count: count + worth, about: about + (weight > 0 ? worth : 0) });
      }
    }
    const fitting = [...found.values()].filter(({ count, about }) => about > 0 || count * 2 >= words.size);
    const best = fitting.reduce((most, { score }) => Math.max(most, score), 0);
    const ranked = fitting.filter(({ score }) => score * 3 >= best).sort((a, b) => b.score - a.score || a.place - b.place);
    return ranked.map(({ place, count, about }) => ({ place, isNear: about < words.size && count < 3 }));
  };
}

/**
 * @param {Entry[]} records
 * @param {Terms} table
 * @returns {(query: Query) => {record: Entry, isNear: boolean}[]} the records that match, best first
 */
export function searcher(records, table) {
  const rank = ranker(table);
  return ({ q, risk, trust, have }) => {
    const grants = have.split(/[\s,]+/).filter(Boolean);
    /** @param {string} capability */
    const isHeld = (capability) => grants.some((grant) => covers(grant, capability));
    /** @param {Entry} record */
    function passes(record) {
      // The filters ask what may run. Only runbooks, Runners and triggers do, and only runbooks have trust.
      const mayRun = !("kind" in record) || (["runner", "trigger"].includes(record.kind) && !record.problem);
      if ("kind" in record ? trust || (!mayRun && (risk || grants.length > 0)) : record.trust < trust) return false;
      if (risk && RISKS.indexOf(record.risk ?? "") > RISKS.indexOf(risk)) return false;
      return grants.length === 0 || record.capabilities.every(isHeld);
    }
    const ranked = q.trim() ? rank(q) : records.map((_, place) => ({ place, isNear: false }));
    return ranked.flatMap(({ place, isNear }) => {
      const record = records[place];
      return record && passes(record) ? [{ record, isNear }] : [];
    });
  };
}
