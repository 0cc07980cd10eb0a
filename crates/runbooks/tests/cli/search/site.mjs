// Answers searches as the site's front page does. `site.mjs MATCH_JS FOLDER`, with FOLDER holding what it would fetch.
import { readFileSync } from "node:fs";

const [script, folder] = process.argv.slice(2);
const read = (name) => JSON.parse(readFileSync(`${folder}/${name}.json`, "utf8"));
const { searcher } = await import(`data:text/javascript,${encodeURIComponent(readFileSync(script, "utf8"))}`);
const search = searcher(read("index").records, read("terms"));
const answer = (q) => search({ q, risk: "", trust: "", have: "" }).map(({ record }) => record.ref);
console.log(JSON.stringify(read("queries").map(answer)));
