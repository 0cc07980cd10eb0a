//! The specification that a catalog publishes, held to what the binary does.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use runbooks_record::Digest;
use serde_json::{Value, json};

use crate::support::{Fixture, HEADER, Outcome};

const API: &str = "site/spec/v1/api.md";

/// Prints what is wrong with each file. The first argument is the schema.
const CHECK_SCHEMA: &str = "
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1], 'rb'))
jsonschema.Draft7Validator.check_schema(schema)
load = lambda path: (json.load if path.endswith('.json') else yaml.safe_load)(open(path, 'rb'))
errors = [f'{path}: {error.json_path}: {error.message}' for path in sys.argv[2:]
          for error in jsonschema.Draft7Validator(schema).iter_errors(load(path))]
sys.exit('\\n'.join(errors) or None)
";

/// Valid, and spelled in every way that the published form is not.
const LOOSE: &str = "
owners: [dana, {team: 42}]
tags: [2024, true]
draft: 'false'
params:
  count: {type: integer, default: 3}
  mode: {type: enum, values: [1, 2.5, false, null], default: 1}
  names: {type: list, default: [1, b]}
steps:
  - id: look
    title: 404
    risk: read-only
    capabilities: [cli:echo]
    run: [echo, 010, 1.5, true, null]
    env: {DEPTH: 2}
    expect: {exit: 1, stdout: 0}
    capture: {n: {type: integer, from: stdout, select: /n, default: 0}}
    retry: {max_attempts: '2', delay: 0}
    for_each: params.names
  - {id: pick, choose: [{when: true, next: inner}, {label: 2, next: done}]}
  - id: inner
    use: {ref: std/disk-pressure-triage@1.0.0, hash: 'HASH', params: {threshold: 80}}
  - {id: done, end: success}
";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn built_std() -> Fixture {
    let f = Fixture::new();
    f.command("build --out site").arg(repository("crates/catalog/std")).output().exits(0);
    f
}

fn json_in(f: &Fixture, name: &str) -> Value {
    serde_json::from_str(&f.read(name)).unwrap()
}

/// Each record's file and hash.
fn records(f: &Fixture) -> Vec<(String, String)> {
    let index = json_in(f, "site/v1/index.json");
    let record = |entry: &Value| {
        let text = |key: &str| entry[key].as_str().unwrap().to_owned();
        (format!("site/{}", text("path")), text("content_hash"))
    };
    let records: Vec<_> = index["records"].as_array().unwrap().iter().map(record).collect();
    assert!(records.len() >= 4);
    records
}

/// The first fenced block after `opening`, which ends with the fence.
fn block<'a>(page: &'a str, opening: &str) -> &'a str {
    page.split_once(opening).unwrap().1.split_once("```").unwrap().0
}

fn finished(command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|why| panic!("{command:?}: {why}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let code = output.status.code().unwrap();
    Outcome { code, stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn verify(f: &Fixture, file: &str) -> Outcome {
    let script = f.write("verify.py", block(&f.read(API), "```python\n"));
    // `-S` leaves only the standard library.
    finished(Command::new("python3").arg("-IS").arg(script).arg(f.path(file)))
}

fn check_schema(f: &Fixture, schema: &str, files: &[PathBuf]) -> Outcome {
    let mut python = Command::new(repository("target/tools/python/bin/python"));
    let schema = f.path(&format!("site/v1/schemas/{schema}.json"));
    finished(python.args(["-c", CHECK_SCHEMA]).arg(schema).args(files))
}

#[test]
fn every_address_that_the_api_lists_is_built() {
    let f = built_std();
    let api = f.read(API);
    let table = api.split_once("## Addresses").unwrap().1.split_once("\n## ").unwrap().0;
    let addresses: Vec<&str> =
        table.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    assert_eq!(addresses.len(), 24);
    // Only a reviewed record has these, and `rehearsals.rs` builds one.
    for address in addresses.into_iter().filter(|address| !address.starts_with("v1/rehearsals/")) {
        let path = address.replace("{publisher}", "std").replace("{slug}", "old-logs-reclaim");
        let page = if path.ends_with('/') { "index.html" } else { "" };
        let file = format!("site/{}{page}", path.replace("{version}", "1.0.0"));
        assert!(!f.read(&file).is_empty(), "{file}");
    }
    assert_eq!(f.read("site/spec/v1/injection"), runbooks_screen::page());
}

#[test]
fn the_contract_keeps_the_numbers_that_integrators_cite() {
    let contract = built_std().read("site/spec/v1/execution-contract.md");
    for heading in [
        "\n## 12. Catalog content is untrusted input\n",
        "\n### 13.2 Rights are scoped to the step\n",
        "\n### 13.3 A profile is bounded by what the adapter observes\n",
    ] {
        assert!(contract.contains(heading), "{heading}");
    }
    let (mut section, mut count) = ("", 0);
    for line in contract.lines() {
        if line.starts_with("##") {
            (section, count) = (line.split(' ').nth(1).unwrap().trim_end_matches('.'), 0);
        } else if let Some(rule) = line.strip_prefix("- **") {
            count += 1;
            assert!(rule.starts_with(&format!("{section}.{count}**")), "{line}");
        }
    }
}

#[test]
fn links_are_relative_and_resolve() {
    let f = built_std();
    for page in ["llms.txt", "spec/v1/api.md", "spec/v1/execution-contract.md", "spec/v1/agents.md"]
    {
        let page = f.path("site").join(page);
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        let links: Vec<&str> = links.filter(|link| !link.starts_with("https://")).collect();
        assert!(!links.is_empty(), "{page:?}");
        for link in links {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            assert!(!path.starts_with('/') && target.is_file(), "{link} in {page:?}");
            let heading = format!("# {}\n", anchor.replace('-', " "));
            let target = fs::read_to_string(target).unwrap().to_lowercase();
            assert!(anchor.is_empty() || target.contains(&heading), "{link} in {page:?}");
        }
    }
}

#[test]
#[ignore = "needs python3"]
fn the_python_in_the_api_verifies_every_record_and_refuses_an_altered_one() {
    let f = built_std();
    for (file, hash) in records(&f) {
        verify(&f, &file).exits(0).says(&hash);
        let record = f.read(&file);
        f.write("altered.json", record.replacen("read-only", "reversible", 1));
        verify(&f, "altered.json").exits(1).says("altered");
        f.write("repeated.json", record.replacen('{', r#"{"title": "Another","#, 1));
        verify(&f, "repeated.json").exits(1).says("repeated");
    }
}

#[test]
#[ignore = "needs python3"]
fn the_python_in_the_api_escapes_and_orders_as_the_binary_does() {
    let f = built_std();
    let body = r#""\" \\ / \b\f\n\r\t \x01\x1f\x7f\x80 \u2028 é € \U0001F600""#;
    let runbook = format!("{HEADER}steps: [{{id: done, end: success, body: {body}}}]");
    f.write("tree/runbooks/test/example/runbook.yaml", runbook);
    f.cli("publish tree").exits(0);
    f.cli("build tree --out odd").exits(0);
    verify(&f, "odd/v1/runbooks/test/example/1.0.0.json").exits(0);

    // No valid record has such keys. By code point, the last two would change places.
    let canonical = "{\"\\r\":1,\"steps\":[],\"€\":2,\"\u{1F600}\":3,\"\u{FB33}\":4}";
    let mut record: Value = serde_json::from_str(canonical).unwrap();
    assert_eq!(Digest::of_json(&record), Digest::of(canonical));
    record["content_hash"] = json!(Digest::of(canonical));
    f.write("keys.json", record.to_string());
    verify(&f, "keys.json").exits(0);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn openssh_verifies_a_review_over_the_statement_in_the_api() {
    let f = Fixture::new();
    let dana = f.enrol("dana");
    f.cli("new team/example --catalog tree").exits(0);
    f.cli("publish tree").exits(0);
    f.cli(&format!("review tree/runbooks/team/example {dana}")).exits(0);
    f.cli("build tree --out site").exits(0);
    let review = json_in(&f, "site/v1/runbooks/team/example/1.0.0.json")["reviews"][0].take();
    let text = |key: &str| review[key].as_str().unwrap();
    let statement = block(&f.read(API), "one LF:\n\n```text\n")
        .replace("{content_hash}", text("content_hash"))
        .replace("{reviewer}", &review["reviewer"].to_string())
        .replace("{reviewed_at}", &format!("{}Z", &text("reviewed_at")[..19]))
        .replace("{waivers}", &review["waivers"].to_string());
    let mut keygen = Command::new("ssh-keygen");
    keygen.args(["-Y", "verify", "-n", "runbooks-review", "-I", "dana"]);
    keygen.arg("-f").arg(f.home().join("allowed_signers"));
    keygen.arg("-s").arg(f.write("review.sig", text("signature")));
    finished(keygen.stdin(File::open(f.write("statement", statement)).unwrap())).exits(0);
}

#[test]
#[ignore = "needs the Python packages that scripts/setup installs"]
fn the_schemas_accept_what_is_valid() {
    let f = built_std();
    f.cli("new team/example --catalog tree").exits(0);
    let manual = fs::read_to_string(repository("docs/undo.md")).unwrap();
    let triage = json_in(&f, "site/v1/runbooks/std/disk-pressure-triage/1.0.0.json");
    let loose = LOOSE.replace("HASH", triage["content_hash"].as_str().unwrap());
    let mut files = vec![
        f.path("tree/runbooks/team/example/runbook.yaml"),
        f.write("manual.yaml", block(&manual, "```yaml\n")),
        f.write("api.yaml", block(&f.read(API), "```yaml\n")),
        f.write("loose.yaml", format!("{HEADER}{loose}")),
    ];
    let folders = fs::read_dir(repository("crates/catalog/std/runbooks/std")).unwrap();
    files.extend(folders.map(|folder| folder.unwrap().path().join("runbook.yaml")));
    files.extend(records(&f).iter().map(|(file, _)| f.path(file)));
    files.iter().fold(f.command("validate"), |command, file| command.arg(file)).output().exits(0);
    check_schema(&f, "runbook", &files).exits(0);
    let indexes = ["site/v1/index.json", "site/v1/search-index.json"].map(|name| f.path(name));
    check_schema(&f, "index", &indexes).exits(0);
}

#[test]
#[ignore = "needs the Python packages that scripts/setup installs"]
fn the_schema_refuses_a_misspelt_field_at_any_depth() {
    let f = built_std();
    let valid = format!("{HEADER}{}", LOOSE.replace("HASH", &Digest::of("").to_string()));
    let slips = [
        ("tags:", "tgas:", "'tgas' was unexpected"),
        ("team:", "taem:", "$.owners[1]"),
        ("values:", "vaules:", "'vaules' was unexpected"),
        ("retry:", "rerty:", "'rerty' was unexpected"),
        ("stdout:", "stduot:", "'stduot' was unexpected"),
        ("select:", "selcet:", "'selcet' was unexpected"),
        ("label:", "lable:", "'lable' was unexpected"),
        ("params: {", "parmas: {", "'parmas' was unexpected"),
        ("read-only", "readonly", "'readonly' is not one of"),
        ("end: success", "end: success, shell: ls", "$.steps[3]"),
    ];
    let write = |(n, (right, wrong, _)): (usize, &(&str, &str, &str))| {
        f.write(&format!("{n}.yaml"), valid.replace(right, wrong))
    };
    let files: Vec<PathBuf> = slips.iter().enumerate().map(write).collect();
    let outcome = check_schema(&f, "runbook", &files).exits(1);
    slips.iter().fold(outcome, |outcome, (_, _, complaint)| outcome.says(complaint));
}

#[test]
fn the_schema_describes_every_field_of_a_runbook_and_a_step() {
    let schema = json_in(&built_std(), "site/v1/schemas/runbook.json");
    for holder in [&schema, &schema["properties"]["steps"]["items"]] {
        for (name, field) in holder["properties"].as_object().unwrap() {
            assert!(field["description"].is_string(), "{name}");
        }
    }
}
