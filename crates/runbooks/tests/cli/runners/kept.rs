//! `keep` and `memory`.

use serde_json::json;

use super::stage::{Stage, bash, done, example, has, shell};
use crate::service::{Served, Tab};

const REPORT: &str = "runner run weekly-report --catalog tree --as olive --json";

#[test]
fn the_weekly_report_remembers_its_last_success() {
    let week = |name: &str| {
        bash(&format!(
            "cat memory/* || :; mkdir out; echo {name} | tee out/report.md > memory/last-week.md"
        ))
    };
    let failed = json!({"calls": [{"name": "finish", "input": {"failed": "no luck"}}]});
    let stage = Stage::new(json!([
        week("first"),
        done(),
        week("second"),
        failed,
        done(),
        week("fourth"),
        done()
    ]));
    shell(&stage.f, &format!("{:?} tree", example("demo/make-history")));
    let run = |code| stage.command(REPORT).output().exits(code);
    let first = run(0).reports("/memory_from", json!(null)).json()["run"].clone();
    run(1).reports("/memory_from", first);
    run(0);
    assert_eq!(run(0).column("files", "path"), ["memory/last-week.md", "out/report.md"]);
    assert_eq!([stage.printed(2), stage.printed(5)], ["first", "first"]);

    stage.f.cli(&format!("report {} --files kept", stage.f.latest_id())).exits(0);
    assert_eq!(stage.f.read("kept/out/report.md"), "fourth\n");
}

#[test]
fn past_a_limit_the_step_fails_and_says_which() {
    let cases = [
        ("truncate -s 1M memory/a; truncate -s 32M out/a; truncate -s 99M other", ""),
        (
            "truncate -s 1025K memory/a; touch out/a",
            "`memory/` is past the limit of 1 MiB in 100 files",
        ),
        ("cd out; touch $(seq 1001)", "past the limit of 32 MiB in 1000 files; narrow `keep`"),
        ("touch out/$'a\\e[2J'", "its name is not plain text"),
    ];
    let stage = Stage::new(
        cases
            .iter()
            .flat_map(|(script, _)| [bash(&format!("mkdir out; {script}")), done()])
            .collect(),
    );
    stage.declare(json!({"keep": ["out"], "memory": true}));
    for (_, why) in cases {
        let ran = stage.run().exits(i32::from(!why.is_empty()));
        assert!(ran.stderr.contains(why), "{ran}");
        if why.contains("`memory/`") {
            assert_eq!(ran.column("files", "path"), ["out/a"]);
        }
    }
}

#[test]
fn kept_files_are_downloads_in_the_console_and_the_api() {
    let write = "mkdir -p out/deep; printf '<script>\\0\\377' > 'out/deep/a b#é.html'; ln -s /etc/passwd out/link; echo 1 | tee top.md out.md.not";
    let stage = Stage::new(json!([bash(write), done()]));
    stage.declare(json!({"keep": ["out/**", "*.md"]}));
    let served = Served::with(&stage.f, None, |serve| stage.with_model(serve));
    let run = served.trigger("probe");
    let files = served.wait_until(&run, "ended")["files"].clone();
    assert_eq!(
        [&files[0]["path"], &files[1]["path"], &files[2]],
        [&json!("out/deep/a b#é.html"), &json!("top.md"), &json!(null)]
    );

    let tab = Tab::sign_in(&served, &served.token);
    has(
        &tab.page(&format!("runs/{run}")),
        &format!("/console/runs/{run}/files/out/deep/a%20b%23%C3%A9.html"),
    );
    let file = tab.get(&format!("runs/{run}/files/top.md")).is(200);
    assert_eq!(
        (&*file.body, file.header("content-type")),
        ("1\n", Some("application/octet-stream"))
    );
    served.get(&format!("/runs/{run}/files/out/link")).fails(404, "not-found");
    served.request("GET", &format!("/api/v1/runs/{run}/files/top.md")).send().is(401);

    let fetch = || served.remote(&served.token, &format!("report {run} --files got")).output();
    fetch().exits(0);
    assert_eq!(std::fs::read(stage.f.path("got/out/deep/a b#é.html")).unwrap(), b"<script>\0\xff");
    shell(&stage.f, "echo mine > got/top.md");
    fetch().exits(1).says("exists, with other content");
    shell(&stage.f, "mv got/top.md mine; ln -s ../absent got/top.md");
    fetch().exits(1).says("it is a link");
    assert_eq!((&*stage.f.read("mine"), stage.f.has("absent")), ("mine\n", false));
}
