//! A checkout that lasts from step to step, and from node to node.

use serde_json::json;

use super::forge::{Forge, TOKEN, in_repo, propose, task};
use super::stage::{Stage, bash, call, done, has, shell, users};
use crate::service::Served;
use crate::support::{Postgres, wait_for};

const CHANGE: &str = "rm -r docs README; ln -s bin docs; mkdir README; echo new > README/file; chmod 640 README/file
    chmod -x bin/check; mkdir node_modules; echo ignored > node_modules/it; git commit -qam Mine; git tag mine
    cd ..; mkdir -m 750 own; echo 1 > own/file; chmod 444 own/file; ln -s /etc/passwd own/out";
const LOOK: &str = "stat -c '%N %a' docs README/file bin/check ../own ../own/*; cat node_modules/it; git tag; git log --format=%s";
const AS_LEFT: &str =
    "'docs' -> 'bin' 777\n'README/file' 640\n'bin/check' 644\n'../own' 750\n'../own/file' 444
'../own/out' -> '/etc/passwd' 777\nignored\nmine\nv1\nMine\nOpen";

#[test]
fn links_and_modes_survive_and_the_commit_is_pinned() {
    for as_nobody in users() {
        let first = in_repo(&format!(
            "git status -sb; cat README; grep -rlc {TOKEN} /work /run/workspace /proc/self/environ || :; {CHANGE}"
        ));
        let stage = Stage::new(json!([first, done(), in_repo(LOOK), done()]));
        let forge = Forge::start(&stage.f);
        let main = forge.git("git -C shop.git rev-parse main");
        if as_nobody {
            // The remote's server stays root, and git trusts only a repository's owner.
            stage.f.write("tree/tools/shop.json", json!({"name": "shop", "git": {"repository": "../shop"}, "scopes": stage.f.read_json("tree/tools/shop.json")["scopes"]}).to_string());
        }
        stage.check_out(&(task("change") + &task("look")));
        stage.probe(as_nobody).output().exits(0).reports("/commit", main);
        assert_eq!(stage.printed(0), "## main\nA guide.");
        assert_eq!(stage.printed(2), AS_LEFT);
        assert_eq!(shell(&stage.f, r#"find "$RUNBOOKS_HOME" -name repo -o -name workspace"#), "");
    }
}

#[test]
fn a_capture_follows_a_link_as_the_sandbox_would() {
    let stage = Stage::new(json!([]));
    let outside = stage.f.write("outside", "echo private-words\n");
    for (target, is_read) in [("/work/own", true), (outside.to_str().unwrap(), false)] {
        let slug = format!("read-{is_read}");
        let steps = format!("
  - {{id: plant, risk: reversible, capabilities: [cli:ln], shell: 'echo echo private-words > own; ln -s {target} link'}}
  - {{id: read, risk: read-only, capabilities: ['cli:true'], run: ['true'], capture: {{it: {{type: string, from: 'file:link'}}}}}}
  - {{id: done, end: success, body: '${{{{ steps.read.it }}}}'}}");
        stage.f.publish(&slug, "", &steps);
        let outcome = stage.declare(json!({"runbook": format!("acme/{slug}@1.0.0")})).run();
        let last = outcome.column("steps", "detail").pop().unwrap();
        assert_eq!(
            last,
            if is_read {
                "echo private-words"
            } else {
                "`it` was not captured: /work/link is not under /work"
            }
        );
    }
}

#[test]
fn it_needs_a_right_and_a_failed_checkout_can_be_resumed() {
    let stage = Stage::new(json!([done()]));
    let _forge = Forge::start(&stage.f);
    stage.check_out(&task("work"));
    let policy = std::fs::read_to_string(stage.f.home().join("policy.yaml")).unwrap();
    stage.f.policy(&policy.replace("'gateway:*', ", ""));
    stage
        .run()
        .refused_for(&["capability-missing"])
        .says("its workspace needs `gateway:shop.read`");
    stage.f.policy(&policy);

    stage.f.write("forge.secret", "bot:dummy-stale-credential");
    let stopped =
        stage.run().exits(4).says("could not be checked out").says("refused the one in `headers`");
    stopped.never_says("dummy-stale").reports("/commit", json!(null));
    stage.f.write("forge.secret", format!("bot:{TOKEN}"));
    stage.command(&format!("resume {}", stage.f.latest_id())).output().exits(0);
}

#[test]
fn it_is_held_to_the_disk_limit() {
    let fill = |count| {
        in_repo(&format!("for n in $(seq {count}); do head -c 1M /dev/zero > $n; sleep 0.02; done"))
    };
    let stage = Stage::new(json!([fill(2), done(), fill(1000)]));
    let _forge = Forge::start(&stage.f);
    stage.f.write("tree/sandboxes/small.json", r#"{"name": "small", "disk": "4MiB"}"#);
    stage.declare(json!({"workspace": {"system": "shop"}, "sandboxProfile": "small"}));
    stage.run().exits(0);
    stage.run().exits(1).says("it went past the limit of 4 MiB of disk in its workspace");
}

#[test]
fn a_remotes_history_is_read_as_it_is_now() {
    let log = call("shop__log", json!({}));
    let stage = Stage::new(json!([
        log,
        bash("until [ -e /run/gateway/go ]; do sleep 0.02; done"),
        log,
        done()
    ]));
    let (forge, doors) = (Forge::start(&stage.f), tempfile::tempdir().unwrap());
    stage.declare(json!({"allowedTools": ["gateway:shop.read"]}));
    let run = stage.probe(false).env("TMPDIR", doors.path()).spawn();
    wait_for("the first read", || stage.requests().len() == 2);
    forge.git(&format!("cd shop; git commit -q --allow-empty -m Later; git push -q ../shop.git main; cd {:?}/*/gateway; touch go", doors.path()));
    run.finish().exits(0);
    assert_eq!([0, 2].map(|turn| stage.printed(turn).contains("Later")), [false, true]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_node_rebuilds_it_from_the_pinned_commit_and_the_saved_changes() {
    let large = in_repo(&format!("{LOOK}; truncate -s 70M node_modules/large"));
    let stage = Stage::new(json!([in_repo(CHANGE), done(), large, done()]));
    let (forge, postgres) = (Forge::start(&stage.f), Postgres::start());
    let gated = "\n  - {id: look, agent: Work., risk: read-only, requires_approval: true}";
    stage.check_out(&(task("change") + gated + &propose("requires_approval: true")));
    let node = || Served::with(&stage.f, Some(&postgres.url()), |serve| stage.with_model(serve));
    let first = node();
    let run = first.trigger("probe");
    let gate = first.gate(&run);
    drop(first);
    let pinned = forge.git("cd shop; git rev-parse main; git commit -q --allow-empty -m Later; git push -q ../shop.git main");

    let second = node();
    let approve = |gate: &str| {
        second
            .post(&format!("/runs/{run}/decisions"), json!({"gate": gate, "decision": "approve"}))
            .is(200)
    };
    approve(&gate);
    let waiting = second.wait_until(&run, "waiting");
    assert_eq!(stage.printed(2), AS_LEFT);
    approve(waiting["gate"]["digest"].as_str().unwrap());
    let report = second.wait_until(&run, "ended");
    assert_eq!(report["outcome"], "success", "{report:#}");
    has(&report["warnings"].to_string(), "rebuilt without the files that git ignores");
    let pushed = forge.git("git -C shop.git rev-parse runbooks/fix^ runbooks/fix^{tree}");
    assert_eq!(
        pushed,
        format!("{pinned}\n{}", waiting["gate"]["changes"]["tree"].as_str().unwrap())
    );
}
