//! `propose`: what is pushed is what was shown, and nothing in the agent's tree acts outside.

use serde_json::{Value, json};

use super::forge::{BUMP, Forge, TOKEN, in_repo, propose, task};
use super::stage::{Stage, call, done, has, shell};
use crate::support::Key;

fn editing(times: usize) -> Stage {
    Stage::new((0..times).flat_map(|_| [in_repo("echo more >> docs/guide.md"), done()]).collect())
}

fn agents_call(branch: &str) -> Value {
    call("shop__propose", json!({"branch": branch, "message": "Fix it"}))
}

#[test]
fn the_nightly_bump_pushes_the_diff_that_was_approved() {
    let finish = call("finish", json!({"values": {"summary": "greeting 1.0.0 to 1.1.0"}}));
    let stage = Stage::new(json!([in_repo("npm install greeting@latest"), finish, finish]));
    let (forge, dana) = (Forge::start(&stage.f), stage.f.enrol("dana"));
    let mut run = stage.command(BUMP).spawn();
    let gate = run.gate();
    let shown = forge.shown_diff(&gate.run);
    assert!(forge.branches().is_empty());
    stage.f.approve(&gate, &dana).exits(0);
    let outcome = run.finish().exits(0).says(r#"│ +    "greeting": "^1.1.0""#).never_says(TOKEN);
    outcome.took(
        "bump:success changed:success test:success propose:success open:success done:success",
    );

    assert_eq!(forge.pushed_diff(), shown);
    has(&shown, &format!(r#""resolved": "{}/npm/greeting/-/greeting-1.1.0.tgz""#, forge.url()));
    assert!(!shown.contains("diff --git a/node_modules"));
    let pull = forge.requests().pop().unwrap()["pull"].clone();
    assert_eq!([&pull["head"], &pull["body"]], [&*forge.branches()[0], "greeting 1.0.0 to 1.1.0"]);
    stage.f.cli(&format!("report {} --output", gate.run)).says("npm greeting greeting-1.1.0.tgz: ");

    stage.command(BUMP).output().exits(0).took("bump:success changed:unmet up_to_date:success");
}

#[test]
fn what_the_agent_plants_has_no_effect_outside() {
    let outside = tempfile::tempdir().unwrap();
    let (mark, private) = (outside.path().join("mark"), outside.path().join("private"));
    std::fs::write(&private, "private-words").unwrap();
    let plant = format!(
        r#"mkdir -p .git/hooks nested; (cd nested; git init -q; echo 1 > file)
        printf '#!/bin/sh\necho $0 >> {mark:?}; cat\n' > .git/hooks/pre-commit; chmod +x .git/hooks/*
        for hook in pre-push post-index-change; do cp .git/hooks/{{pre-commit,$hook}}; done
        for key in core.fsmonitor core.sshCommand credential.helper filter.mine.clean diff.mine.command; do
            git config $key .git/hooks/pre-commit; git -C nested config $key ../.git/hooks/pre-commit; done
        git config url.http://127.0.0.1:1/.insteadOf http://; rm .git/info/attributes
        printf '* filter=mine diff=mine\n*.md -diff\n' > .gitattributes; echo hidden >> docs/guide.md
        ln -s {private:?} file-link; rm -r bin; ln -s {:?} bin; mkfifo pipe
        echo 1 | tee junk.log wanted.log "$(printf 'odd "\n name')"; printf '\0' > blob"#,
        outside.path()
    );
    let stage = Stage::new(json!([in_repo(&plant), done()]));
    let (forge, dana) = (Forge::start(&stage.f), stage.f.enrol("dana"));
    let mut run = stage
        .check_out(&(task("plant") + &propose("requires_approval: true")))
        .probe(false)
        .spawn();
    let gate = run.gate();
    let shown = forge.shown_diff(&gate.run);
    shell(&stage.f, r#"cp -a "$RUNBOOKS_HOME"/runs/*/work/repo copy"#);
    stage.f.approve(&gate, &dana).exits(0);
    run.finish()
        .exits(0)
        .says("│ +hidden")
        .says("symbolic links")
        .says("not text")
        .never_says("private-words");
    assert!(!mark.exists());
    assert_eq!(forge.pushed_diff(), shown);
    let pushed = forge.git("git -C shop.git diff --name-only main runbooks/fix");
    let expected = r#".gitattributes bin bin/check blob docs/guide.md file-link nested/file "odd \"\n name" wanted.log"#;
    assert_eq!(pushed.replace('\n', " "), expected);

    forge.git("cd copy; git -c safe.directory='*' hash-object docs/guide.md");
    assert!(mark.exists(), "git in that tree runs what was planted");
}

#[test]
fn a_change_after_the_gate_opened_voids_the_approval() {
    let stage = editing(1);
    let (forge, dana) = (Forge::start(&stage.f), stage.f.enrol("dana"));
    let mut run =
        stage.check_out(&(task("edit") + &propose("requires_approval: true"))).probe(false).spawn();
    let gate = run.gate();
    // With the same size and time, as if to go unnoticed.
    shell(
        &stage.f,
        r#"cd "$RUNBOOKS_HOME"/runs/*/work/repo; touch -r .gitignore ../then; printf X | dd of=.gitignore conv=notrunc; touch -r ../then .gitignore"#,
    );
    stage.f.approve(&gate, &dana).exits(0);
    run.finish().exits(4).says("the workspace is no longer as its diff showed");
    assert!(forge.branches().is_empty());
}

#[test]
fn an_agents_own_call_needs_a_gate_to_change_ci_or_the_registry() {
    let ci = in_repo(
        "mkdir -p .github/workflows ops/runners/a; echo 1 | tee .github/workflows/ci.yml ops/runners/a/runner.json",
    );
    let stage = Stage::new(json!([
        agents_call("empty"),
        in_repo("echo 1 > new"),
        agents_call("runbooks/plain"),
        ci,
        agents_call("ci"),
        done(),
        ci,
        agents_call("ci"),
        done(),
    ]));
    let (forge, dana) = (Forge::start(&stage.f), stage.f.enrol("dana"));
    stage.declare(
        json!({"workspace": {"system": "shop"}, "allowedTools": ["gateway:shop.propose"]}),
    );
    assert_eq!(
        stage.run().exits(0).column("calls", "verdict"),
        ["denied", "permitted", "permitted", "permitted", "denied"]
    );
    has(&stage.results(0)[0], "nothing to propose");
    has(&stage.results(4)[0], "it changes CI");
    assert_eq!(forge.branches(), ["runbooks/plain"]);

    stage.f.edit("tree/tools/shop.json", "reversible", "destructive");
    let mut run = stage.probe(false).spawn();
    stage.f.approve(&run.gate(), &dana).exits(0);
    run.finish()
        .exits(0)
        .says("it changes CI")
        .says("it changes the Registry")
        .says("new branch runbooks/ci");
    assert_eq!(forge.branches(), ["runbooks/ci", "runbooks/plain"]);
}

#[test]
fn a_lost_push_is_settled_by_looking_at_the_remote() {
    let stage = editing(5);
    let forge = Forge::start(&stage.f);
    stage.check_out(&(task("edit") + &propose("")));
    for (fault, outcome, is_pushed) in [
        ("lose-reply", "success", true),
        ("lose-request", "success", true),
        ("read-only", "failed", false),
        ("go-down", "in_doubt", true),
    ] {
        stage.f.write("fault", fault);
        stage.run().reports("/steps/1/outcome", outcome);
        assert_eq!(forge.branches().len(), usize::from(is_pushed), "{fault}");
        forge.git("git -C shop.git update-ref -d refs/heads/runbooks/fix");
    }

    // Not even a branch that it could move forward.
    stage.f.write("fault", "");
    forge.git("git -C shop.git branch runbooks/fix main");
    stage.run().reports("/steps/1/outcome", "success");
    assert!(forge.branches().iter().any(|branch| branch.contains("runbooks/fix-")));
    assert_eq!(forge.git("git -C shop.git rev-list main..runbooks/fix"), "");
}

#[test]
#[ignore = "needs sshd"]
fn it_is_pushed_over_ssh_with_the_systems_own_key() {
    let stage = editing(1);
    let (f, forge, _sshd) = (&stage.f, Forge::start(&stage.f), stage.f.sshd("/bin/sh", &[]));
    let known = f.read("known_hosts");
    let port = known.split([':', ' ']).nth(1).unwrap();
    let git = |known: &str| {
        json!({
            "repository": format!("ssh://127.0.0.1:{port}{}", f.path("shop.git").display()), "sshKey": {"secret": "shop"},
            "knownHosts": [known.trim()], "branchPrefix": "bot-", "author": "Bot <bot@example.com>",
        })
    };
    f.write("forge.secret", f.read("client.key"));
    stage.check_out(&(task("edit") + &propose("")));
    Key::new(f, "stranger");
    f.edit_json("tree/tools/shop.json", |system| {
        system["git"] = git(&format!("[127.0.0.1]:{port} {}", f.read("stranger.key.pub")))
    });
    stage.run().exits(4).says("under `knownHosts`");
    f.edit_json("tree/tools/shop.json", |system| system["git"] = git(&known));
    stage.run().exits(0);
    assert_eq!(
        forge.git("git -C shop.git log -1 --format='%an <%ae> %s' bot-fix"),
        "Bot <bot@example.com> Fix it"
    );
}

#[test]
fn a_declaration_that_could_not_propose_is_refused() {
    let stage = editing(0);
    let _forge = Forge::start(&stage.f);
    for (fields, why) in [
        (json!({"allowedTools": ["gateway:shop.propose"]}), "has no workspace of `shop`"),
        (json!({"workspace": {"system": "jira"}}), "is not a `git` system"),
        (
            json!({"workspace": {"system": "shop", "revision": "--upload-pack=x"}}),
            "is not the name of a revision",
        ),
        (json!({"keep": ["/work/out"]}), "is not a path in the work folder"),
    ] {
        stage.declare(fields).run().exits(3).says(why);
    }
    for (repository, why) in [
        ("ext::sh -c x", "nor a URL"),
        ("https://me:secret@host/x", "holds a credential"),
        ("host:x", "an HTTP URL"),
    ] {
        stage.f.edit_json("tree/tools/shop.json", |system| {
            system["git"]["repository"] = repository.into()
        });
        stage.f.cli("validate tree/tools/shop.json").exits(1).says(why);
    }
}
