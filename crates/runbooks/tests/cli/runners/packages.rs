//! A `packages` system, with the real clients.

use serde_json::{Value, json};

use super::forge::{Forge, task};
use super::stage::{Stage, bash, done, has, shell};
use crate::support::wait_for;

const REGISTRY: &str = "http://127.0.0.1:18418";

fn holder() -> Value {
    json!({"allowedTools": ["gateway:packages.read"]})
}

#[test]
fn pip_installs_and_another_host_is_sent_no_credential() {
    let stage = Stage::new(json!([
        bash(
            "/usr/bin/pip install -q --no-compile --target lib greeting 2> /dev/null; /usr/bin/python3 lib/greeting.py"
        ),
        done()
    ]));
    let forge = Forge::start(&stage.f);
    stage.declare(holder()).run().exits(0).reports("/downloads", 2);
    assert_eq!(stage.printed(0), "hello 1.1.0");
    assert_eq!(
        Vec::from_iter(forge.requests().iter().map(|it| it["signed_in"] == true)),
        [true, false]
    );
}

/// A Sandbox has only the system's programs, so this one is put among them.
#[test]
fn cargo_fetches_and_its_lockfile_names_no_gateway() {
    let fetch = "printf '[package]\\nname=\"a\"\\nversion=\"0.1.0\"\\n[dependencies]\\ngreeting=\"1\"' > Cargo.toml
        mkdir src; touch src/lib.rs; cargo fetch -q; grep ^source Cargo.lock";
    let stage = Stage::new(json!([bash(fetch), done()]));
    let forge = Forge::start(&stage.f);
    let toolchain = std::path::Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let unshare =
        if rustix::process::geteuid().is_root() { "unshare -m" } else { "unshare -mc --keep-caps" };
    let mount = format!(
        r#"exec {unshare} sh -c 'mount --bind {toolchain:?} /usr/local && exec "$@"' - "$@""#
    );
    stage.declare(holder()).probe(false).within(&mount).output().exits(0);
    assert_eq!(
        stage.printed(0),
        r#"source = "registry+https://github.com/rust-lang/crates.io-index""#
    );
    assert_eq!(forge.requests().pop().unwrap()["path"], "/files/greeting/1.1.0/download");
}

#[test]
fn only_downloads_pass_and_only_in_a_step_that_holds_them() {
    let status = |path: &str| {
        format!("curl -s --path-as-is -o /dev/null -w '%{{http_code}} ' {REGISTRY}{path};")
    };
    let tries = [
        "/npm/greeting?secret=1 -H 'x-secret: 1'",
        "/npm/greeting -X PUT -d 1",
        "/npm/../shop.git/HEAD",
        "/npm/a%2f..%2f..%2fb",
        "/npm/-/whoami",
        "/-pypi/files/0/a.whl",
        "/npm/other",
        "/npm/greeting",
        "/npm/greeting",
    ];
    let stage = Stage::new(json!([
        bash(&(status("/npm/greeting") + ":")),
        done(),
        bash(&String::from_iter(tries.map(status))),
        done()
    ]));
    let forge = Forge::start(&stage.f);
    stage.f.edit_json("tree/tools/packages.json", |system| {
        let rules = json!([{"argument": "package", "pattern": "greet.*|a/.*|-"}]);
        system["scopes"] = json!({"read": {"risk": "read-only", "tools": ["npm", "pypi"], "maxCalls": 8, "rules": rules}});
    });
    let with = "\n  - {id: with, agent: Work., risk: read-only, capabilities: [gateway:packages.read]}\n  - {id: done, end: success}";
    stage
        .follow(&["gateway:packages.read"], &(task("without") + with))
        .run()
        .exits(0)
        .reports("/downloads", 9);
    assert_eq!(
        [stage.printed(0), stage.printed(2)],
        ["000", "200 403 403 403 403 403 403 200 403"]
    );
    assert_eq!(
        Vec::from_iter(forge.requests().iter().map(|it| it["path"].clone())),
        ["/npm/greeting"; 2]
    );
    has(
        &stage.f.cli(&format!("report {} --output", stage.f.latest_id())).stdout,
        "past the limit of 8 downloads",
    );
}

#[test]
fn a_right_that_is_taken_away_ends_them_at_once() {
    let again = format!(
        "while curl -sf {REGISTRY}/npm/greeting > /dev/null; do sleep 0.02; done; curl -s {REGISTRY}/npm/greeting"
    );
    let stage = Stage::new(json!([bash(&again), done()]));
    let forge = Forge::start(&stage.f);
    let run = stage.declare(holder()).probe(false).spawn();
    wait_for("a download", || !forge.requests().is_empty());
    shell(
        &stage.f,
        r#"echo '
deny: [gateway:packages.read]' >> "$RUNBOOKS_HOME/policy.yaml""#,
    );
    run.finish().exits(1);
    has(&stage.printed(0), "the policy now denies `gateway:packages.read`");
}
