//! The registry's pages, schemas and place in the one search.

use std::process::Command;

use super::*;
use crate::support::{OUT, Server};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/python/bin/python");

fn built() -> Fixture {
    let fixture = complete();
    fixture.publish("post", ISSUE, POST);
    let fields = r#""runbook": {"ref": "acme/post@1.0.0"}, "params": {"issue": "OPS-1"},
        "prompt": "<i>Be brief.</i>", "budget": {"tokensPerDay": 9}, "harness": "claude-code",
        "schedule": {"cron": "0 9 * * MON"}"#;
    declare(&fixture, fields);
    fixture.edit(RUNNER, "jira.read", "jira.write");
    fixture.edit(
        SKILL,
        "Read the log.",
        "<script>alert(1)</script>\n\nSee [these](notes/sources.md).",
    );
    fixture.write("tree/agents/historian.md", "---\ndescription: Reads merged work.\n---\nRead.\n");
    fixture.write("tree/commands/tidy.md", "Tidy the branch.\n");
    fixture.build().says("and 1 Runner");
    fixture
}

#[test]
fn every_item_has_a_page_whose_links_lead_somewhere_and_whose_text_stays_text() {
    let fixture = built();
    let page = |path: &str| fixture.read(&format!("{OUT}/{path}index.html"));
    let index = fixture.read_json(&format!("{OUT}/v1/search-index.json"));
    assert_eq!(index["records"].as_array().unwrap().len(), 1);
    let artifacts = index["artifacts"].as_array().unwrap();
    assert_eq!(artifacts.len(), 8);
    for path in artifacts.iter().map(|artifact| artifact["path"].as_str().unwrap()) {
        let (kind, name) = path.split_once('/').unwrap();
        assert!(page(&format!("{kind}/")).contains(&format!("{kind}/{name}\"")), "{path}");
        let html = page(path);
        assert!(!html.contains("<script>") && !html.contains("<i>"), "{html}");
        for link in html.split("href=\"").skip(1).map(|rest| rest.split(['"', '#']).next().unwrap())
        {
            assert!(fixture.has(&format!("{OUT}/{path}{link}")), "{link} in {path}");
        }
    }
    assert!(page("runners/release-notes-drafter/").contains("--allow gateway:jira.write"));
    assert!(page("tools/jira/").contains("runners/release-notes-drafter/"));
    let runbook = page("runbooks/acme/post/");
    assert!(runbook.contains("<code>jira__add_comment</code>") && !runbook.contains("<b>"));
}

#[test]
#[ignore = "needs Chromium"]
fn one_search_finds_them_all() {
    let fixture = built();
    for catalog in ["tree", OUT] {
        let search = |words: &str| {
            let found = fixture.cli(&format!("search {words} --catalog {catalog} --json")).exits(0);
            found.column("artifacts", "path")
        };
        assert_eq!(search("merged work"), ["agents/historian/", "runners/release-notes-drafter/"]);
        assert_eq!(search("research"), ["skills/research/", "runners/release-notes-drafter/"]);
        assert_eq!(search("merged --runnable --allow gateway:git.read"), [""; 0]);
        assert_eq!(search("merged --runnable --allow gateway:*").len(), 1);
    }
    let page = Server::preview(&fixture, "tree").browse("/?q=gateway:jira.write");
    for wanted in ["./runners/release-notes-drafter/", "./tools/jira/", "acme/post/"] {
        assert!(page.contains(wanted), "no {wanted} in {page}");
    }
}

#[test]
fn a_preview_follows_the_registry() {
    let fixture = complete();
    let server = Server::preview(&fixture, "tree");
    assert!(server.get("/skills/research/").contains("Read the log."));
    fixture.edit(SKILL, "Read the log.", "Read the tickets too.");
    assert!(server.get("/skills/research/").contains("Read the tickets too."));
}

#[test]
#[ignore = "needs the Python packages that scripts/setup installs"]
fn the_published_schemas_accept_what_is_valid_and_refuse_a_slip() {
    const CHECK: &str = "import json, sys, jsonschema
schema, file = (json.load(open(path, 'rb')) for path in sys.argv[1:])
jsonschema.validate(file, schema)";
    let fixture = built();
    for (schema, file) in [("runner", RUNNER), ("sandbox", SANDBOX), ("tools", JIRA)] {
        let complaint = || {
            let schema = fixture.path(&format!("{OUT}/v1/schemas/{schema}.json"));
            let mut python = Command::new(PYTHON);
            let output = python.args(["-c", CHECK]).arg(schema).arg(fixture.path(file)).output();
            String::from_utf8(output.unwrap().stderr).unwrap()
        };
        assert_eq!(complaint(), "");
        fixture.edit_json(file, |json| json["descripton"] = json!("A slip."));
        assert!(complaint().contains("'descripton' was unexpected"), "{file}");
        fixture.edit_json(file, |json| drop(json.as_object_mut().unwrap().remove("descripton")));
        fixture.edit_json(file, |json| json["name"] = json!([]));
        assert!(complaint().contains("[] is not of type"), "{file}");
    }
}
