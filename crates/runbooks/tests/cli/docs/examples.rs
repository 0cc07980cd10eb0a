//! The files that the manual shows are ones that the binary accepts.

use serde_json::{Value, json};

use super::page::repository;
use super::{Block, Page, flags};
use crate::service::declare;
use crate::support::{Fixture, Key, MARK};

/// How the blocks that cannot be checked start, and why they cannot.
const NOT_CHECKED: &[(&str, &str)] = &[
    ("scrape_configs:", "it is for Prometheus"),
    ("receivers:", "it is for Alertmanager"),
    ("{\"receipt\":", "it is an outline, with its values left out"),
];

#[test]
fn every_example_file_is_valid_or_has_an_excuse() {
    for block in Page::all().flat_map(|page| page.blocks).filter(|block| !block.is_commands()) {
        let excuse = NOT_CHECKED.iter().find(|(start, _)| block.text.starts_with(start));
        match (block.language.as_str(), excuse) {
            (_, Some((_, why))) => println!("{block} is not checked: {why}"),
            ("text", _) => println!("{block} is not checked: it is output, or a drawing"),
            ("yaml", _) => yaml(&Fixture::new(), &block),
            ("json" | "jsonc", _) => json(&Fixture::new(), &block),
            ("markdown", _) => valid_as(&Fixture::new(), &block, "skills/research/SKILL.md"),
            _ => panic!("{block} needs a language: sh, yaml, json, jsonc, markdown or text"),
        }
    }
}

fn yaml(f: &Fixture, block: &Block) {
    let has = |key: &str| block.text.lines().any(|line| line.starts_with(key));
    if has("steps:") {
        valid_as(f, block, "runbook.yaml");
    } else if has("- id:") {
        f.runbook(&format!("{}- {{id: done, end: success}}", block.text));
        accepts(f, block, "validate runbook.yaml");
    } else if has("rehearsals:") {
        let about = "crates/catalog/std/runbooks/std/postgres-drop-stale-replication-slot";
        f.write("runbook.yaml", std::fs::read(repository(about).join("runbook.yaml")).unwrap());
        f.write("rehearsals/example.yaml", &block.text);
        accepts(f, block, "test .");
    } else if has("publishers:") {
        Key::new(f, "dana");
        f.cli("new platform/restart --catalog tree").exits(0);
        valid_as(f, &block.fill("ssh-ed25519 AAAA…", f.read("dana.key.pub")), "catalog.yaml");
    } else {
        f.policy(&block.text);
        f.runbook("- {id: done, end: success}");
        accepts(f, block, "plan ./runbook.yaml");
    }
}

fn json(f: &Fixture, block: &Block) {
    let lines = block.text.lines().filter(|line| !line.starts_with("//"));
    let value: Value = serde_json::from_str(&lines.collect::<String>()).unwrap();
    if let Some(words) = value["mcpServers"]["runbooks"]["args"].as_array() {
        let line = words.iter().fold("runbooks".to_owned(), |line, word| format!("{line} {word}"));
        return assert_eq!(flags::refusals(&line), [""; 0], "{block}");
    }
    let Some(name) = value["name"].as_str() else {
        // Some fields of a Runner.
        f.publish("example", "", MARK);
        declare(f, "example", value);
        return accepts(f, block, "validate tree");
    };
    let file = if value["scopes"] != json!(null) || value["packages"] != json!(null) {
        format!("tools/{name}.json")
    } else if value["trigger"] != json!(null) {
        for skill in value["skills"].as_array().into_iter().flatten() {
            f.write(&format!("tree/skills/{}/SKILL.md", skill.as_str().unwrap()), "Be brief.\n");
        }
        format!("runners/{name}/runner.json")
    } else if value["runbook"] != json!(null) {
        format!("triggers/{name}.json")
    } else {
        format!("sandboxes/{name}.json")
    };
    valid_as(f, block, &file);
}

fn valid_as(f: &Fixture, block: &Block, file: &str) {
    f.write(&format!("tree/{file}"), &block.text);
    accepts(f, block, "validate tree");
}

fn accepts(f: &Fixture, block: &Block, command: &str) {
    let outcome = f.cli(command);
    assert_eq!(outcome.code, 0, "{block}: {outcome}");
}
