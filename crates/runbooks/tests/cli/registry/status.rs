//! A Runner's status is the same wherever it is shown.

use super::*;
use crate::service::{Served, Tab};
use crate::support::{OUT, Server};

const NAME: &str = "release-notes-drafter";
const STEPS: &str = "
- {id: look, risk: read-only, capabilities: [gateway:jira.read], tool: {name: jira__search}}
- {id: wipe, risk: irreversible, requires_approval: true, capabilities: [cli:rm], run: [rm, old]}
- {id: done, end: success}";
const NEEDS: [&str; 3] = ["cli:rm", "gateway:jira.read", "secret:jira"];

/// Its tools only read, and its runbook does not.
fn reviewed() -> Fixture {
    let fixture = complete();
    fixture.edit_json(JIRA, |jira| jira["mcp"]["env"] = json!({"TOKEN": {"secret": "jira"}}));
    fixture.publish("wipe", "", STEPS);
    declare(&fixture, r#""runbook": "acme/wipe@1.0.0""#);
    for path in ["tree/skills/research", FOLDER] {
        fixture.cli(&format!("review {path}")).exits(0);
    }
    let secret = fixture.write("jira.secret", "dummy-credential");
    fixture.policy(&format!("allow: ['*']\nsecrets: {{jira: {{file: {secret:?}}}}}"));
    fixture
}

fn runnable(fixture: &Fixture, catalog: &str, flags: &str) -> bool {
    let found =
        fixture.cli(&format!("search drafts --runnable --catalog {catalog} --json {flags}"));
    !found.exits(0).column("artifacts", "name").is_empty()
}

#[test]
fn every_view_gives_the_same_review_and_says_why_it_cannot_run() {
    let fixture = reviewed();
    let node = Served::start(&fixture);
    let tab = Tab::sign_in(&node, &node.token);
    let site = |path: &str| node.request("GET", path).send().is(200).body;
    for (file, old, new, review, why) in [
        (RUNNER, "Drafts", "Drafts", "passed", None),
        (SKILL, "passed", "failed", "failed", Some("skills/research failed its security review")),
        (RUNNER, "merged", "all", "void", Some("the review is void")),
        (SKILL, "the log", "the mail", "void", Some("skills/research is not valid")),
        (RUNNER, "manual", "hourly", "void", Some("hourly")),
    ] {
        let before = fixture.read(file);
        fixture.edit(file, old, new);
        let listed = fixture.cli("runner list --catalog tree --json").exits(0).json()[0].clone();
        let one = node.get(&format!("/runners/{NAME}")).is(200).json();
        for status in [listed, one, node.get("/runners").json()["runners"][0].clone()] {
            assert_eq!(status["review"], review, "{status:#}");
            assert_eq!(status["problem"].is_null(), why.is_none(), "{status:#}");
            assert!(status["problem"].to_string().contains(why.unwrap_or_default()), "{status:#}");
            if why.is_none() {
                assert_eq!(
                    [&status["risk"], &status["needs"]],
                    [&json!("irreversible"), &json!(NEEDS)]
                );
            }
        }
        let own = format!("runners/{NAME}");
        for page in [site(&format!("/{own}/")), tab.page(&own), tab.page("runners")] {
            assert!(page.contains(&format!("review: {review}")), "{page}");
            assert!(page.contains(why.unwrap_or(r#"badge irreversible""#)), "{page}");
            assert_eq!(page.contains("review: passed"), why.is_none(), "{page}");
        }
        assert_eq!(site("/runners/").contains("review: passed"), why.is_none());
        for catalog in ["tree", &node.url("")] {
            assert_eq!(runnable(&fixture, catalog, ""), why.is_none(), "{new} in {catalog}");
        }
        // The first release reads only these words.
        let index: Value = serde_json::from_str(&site("/v1/search-index.json")).unwrap();
        let mut reviews =
            index["artifacts"].as_array().unwrap().iter().filter_map(|it| it["review"].as_str());
        assert!(reviews.all(|word| ["none", "requested", "passed", "failed"].contains(&word)));
        fixture.write(file, before);
    }
}

#[test]
fn runnable_asks_for_exactly_what_a_run_would() {
    let fixture = reviewed();
    fixture.policy("");
    fixture.build();
    for left_out in NEEDS.into_iter().chain([""]) {
        let given = Vec::from_iter(NEEDS.into_iter().filter(|need| *need != left_out));
        let flags = format!("--allow {}", given.join(","));
        let refusals = fixture.cli(&format!("runner run {NAME} --catalog tree --json {flags}"));
        let lacks = refusals.column("refusals", "code").contains(&"capability-missing".into());
        assert_eq!(lacks, !left_out.is_empty());
        assert_eq!(["tree", OUT].map(|catalog| runnable(&fixture, catalog, &flags)), [!lacks; 2]);
    }
    let page = fixture.read(&format!("{OUT}/runners/{NAME}/index.html"));
    assert!(NEEDS.iter().all(|need| page.contains(&format!("--allow {need}"))), "{page}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_sites_filter_goes_by_it() {
    let fixture = reviewed();
    let server = Server::preview(&fixture, "tree");
    let is_found = |filter: &str| {
        server.browse(&format!("/?q=drafts&{filter}")).contains(&format!("./runners/{NAME}/"))
    };
    assert!(is_found("have=*"));
    assert!(!is_found("have=gateway:*,cli:*") && !is_found("risk=read-only"));
    fixture.edit(RUNNER, "merged", "all");
    assert!(!is_found("have=*"));
    assert!(server.browse("/?q=drafts").contains("review: void"));
}

#[test]
fn only_a_runner_that_there_is_can_be_stopped_or_started() {
    let fixture = complete();
    for verb in ["stop", "start"] {
        fixture
            .cli(&format!("runner {verb} nosuch"))
            .exits(1)
            .says("no Runner or trigger `nosuch`");
        fixture.cli(&format!("runner {verb} {NAME}s --catalog tree")).exits(1).says("did you mean");
    }
    fixture.cli("runner list").exits(0).says("There are no Runners");
    fixture.cli(&format!("runner stop {NAME}")).exits(1).says("give `--catalog`");
    fixture.cli(&format!("runner stop {NAME} --catalog tree")).exits(0);
    fixture.cli(&format!("runner start {NAME}")).exits(0).says("may run again");
}
