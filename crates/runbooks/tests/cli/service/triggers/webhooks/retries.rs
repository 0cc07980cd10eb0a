//! Debian's Alertmanager, which sends a delivery again only after a 5xx.

use std::fs::{self, File};
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use super::{SECRET, bearer, copy_the_queued_run, hooked, run};
use crate::service::tables::Tables;
use crate::service::{GATED, Reply, Request, Served, declare};
use crate::support::{Fixture, Owned, Postgres, free_port, wait_for};

const UNPACKED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/alertmanager");
/// Debian's build reads its templates from a fixed path.
const START: &str =
    r#"mount --bind "$0/usr/share" /usr/share && exec "$0/usr/bin/prometheus-alertmanager" "$@""#;
const MANUAL: &str = include_str!("../../../../../../../docs/alert-to-fix.md");

struct Alertmanager<'f> {
    f: &'f Fixture,
    address: String,
    _process: Owned,
}

impl<'f> Alertmanager<'f> {
    /// With the manual's receiver. It notifies a group once an hour, so all else is its retries.
    fn start(node: &Served<'f>) -> Self {
        let (f, address) = (node.f, format!("127.0.0.1:{}", free_port()));
        let receivers = MANUAL[MANUAL.find("receivers:").unwrap()..].split("```").next().unwrap();
        let receivers = receivers
            .replace("https://runbooks.example.com/alerts", &node.url("/hooks/hooked"))
            .replace("/etc/alertmanager/runbooks.secret", "sender.secret");
        let route =
            "{receiver: runbooks, group_by: [alertname], group_wait: 0s, group_interval: 1h}";
        f.write("alertmanager.yml", format!("route: {route}\n{receivers}"));
        f.write("sender.secret", SECRET);
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", START, UNPACKED]);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(f.path(""));
        command.args(["--config.file=alertmanager.yml", "--storage.path=alerts"]);
        command.args(["--cluster.listen-address=", "--web.listen-address", &address]);
        let process = Owned::spawn(command.stderr(File::create(f.path("sender.log")).unwrap()));
        wait_for("Alertmanager", || TcpStream::connect(&address).is_ok());
        Self { f, address, _process: process }
    }

    fn fire(&self, name: &str) {
        let alerts = json!([{"labels": {"alertname": name}}]);
        Request::new(&self.address, "POST", "/api/v2/alerts").json(&alerts).send().is(200);
    }

    /// A new alert is turned away for `why`, and gets through once `mend` has been called.
    #[track_caller]
    fn persists(&self, name: &str, why: &str, mend: impl FnOnce()) {
        let before = self.f.read("sender.log").len();
        let log = || self.f.read("sender.log").split_off(before);
        self.fire(name);
        wait_for("a refusal", || log().contains("status code"));
        assert!(log().contains("will retry") && log().contains(why), "{}", log());
        mend();
        wait_for("the delivery", || log().contains("Notify success"));
    }
}

fn started(tables: &Tables<'_>) -> String {
    tables.query("SELECT COUNT(*) FROM runs WHERE reference <> ''")
}

#[test]
#[ignore = "needs Alertmanager"]
fn alertmanager_outlasts_a_full_queue_and_files_that_cannot_be_read() {
    let f = hooked();
    let node = Served::with(&f, None, |serve| serve.args("--workers 0"));
    let tables = Tables::sqlite(&f);
    let secret = f.path("hook.secret");
    let (policy, away) = (f.home().join("policy.yaml"), f.path("away"));
    let sender = Alertmanager::start(&node);

    fs::rename(&secret, &away).unwrap();
    sender.persists("Secret", "cannot check", || fs::rename(&away, &secret).unwrap());
    assert_eq!(started(&tables), "1");

    copy_the_queued_run(&tables, 999);
    sender
        .persists("Queue", "busy", || drop(tables.query("DELETE FROM runs WHERE reference = ''")));
    assert_eq!(started(&tables), "2");

    let good = fs::read_to_string(policy).unwrap();
    f.policy("alow: [");
    sender.persists("Policy", "503", || f.policy(&good));
    assert_eq!(started(&tables), "3");
}

#[test]
#[ignore = "needs Alertmanager"]
fn alertmanager_outlasts_a_lock_and_gives_up_on_a_runner_that_was_stopped() {
    let f = hooked();
    f.publish("locking", "lock: disk", GATED);
    let hook = json!({"secret": "hook"});
    declare(
        &f,
        "hooked",
        json!({"trigger": "webhook", "webhook": hook, "runbook": "acme/locking@1.0.0"}),
    );
    let (node, tables) = (Served::start(&f), Tables::sqlite(&f));
    let (sender, holder) = (Alertmanager::start(&node), node.trigger("hooked"));
    node.gate(&holder);
    sender.persists("Lock", "refused: lock", || {
        node.local(&format!("abort {holder}")).output().exits(0);
    });
    assert_eq!(started(&tables), "2");

    node.local("runner stop hooked").output().exits(0);
    sender.fire("Stopped");
    f.wait_for_text("sender.log", "unrecoverable error");
    assert_eq!(started(&tables), "2");
}

#[test]
#[ignore = "needs Alertmanager and PostgreSQL"]
fn alertmanager_outlasts_the_database() {
    let (f, mut postgres) = (hooked(), Postgres::start());
    let node = Served::with(&f, Some(&postgres.url()), |serve| serve);
    let sender = Alertmanager::start(&node);
    postgres.quit();
    sender.persists("Database", "unavailable", || postgres.restart());
    assert_eq!(postgres.query("select count(*) from runs"), "1");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_delivery_too_many_is_asked_for_again() {
    let (f, mut postgres) = (hooked(), Postgres::start());
    let node = Served::with(&f, Some(&postgres.url()), |serve| serve.args("--workers 0"));
    // Those that are let in wait for it, and so keep their places.
    postgres.quit();
    let sent = Vec::from_iter((0..65).map(|n| bearer(&node, &json!(n)).open()));
    let has_reply = |stream: &TcpStream| {
        stream.set_nonblocking(true).unwrap();
        (stream.peek(&mut [0]).is_ok(), stream.set_nonblocking(false).unwrap()).0
    };
    wait_for("one to be turned away", || sent.iter().any(has_reply));
    let last = sent.iter().position(has_reply).unwrap();
    postgres.restart();
    let mut replies = Vec::from_iter(sent.into_iter().map(Reply::read));
    replies.remove(last).fails(503, "flood");
    run(bearer(&node, &json!(last)), 202);
    assert_eq!(postgres.query("select count(*) from runs"), "65");
}

#[test]
fn a_good_senders_stalled_body_is_asked_for_again() {
    let f = hooked();
    let node = Served::start(&f);
    bearer(&node, &json!(1)).header("content-length", "100").send().fails(503, "too-slow");
    run(bearer(&node, &json!(1)), 202);
}
