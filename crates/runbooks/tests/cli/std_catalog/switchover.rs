//! The switchover, through a real sshd, on a real primary and standby.

use super::approving;
use crate::support::Fixture;
use crate::support::Invocation;
use crate::support::Key;
use crate::support::Owned;
use crate::support::Postgres;
use crate::support::wait_for;
use serde_json::json;
use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::process::Stdio;
use tempfile::TempDir;

/// The servers have no TCP port, so these only name their sockets and their folders.
const PORTS: [u16; 2] = [5441, 5442];

/// Runs the real program. The Nth time that its arguments match the file `hold`, it then waits.
const HOLDING: &str = r#""$REAL/${0##*/}" "$@" || exit
read -r nth pattern < "$PGHOST/hold" || exit 0
case "${0##*/} $*" in *"$pattern"*) echo "$((nth - 1)) $pattern" > "$PGHOST/hold"; [ "$nth" != 1 ] || exec sleep 60; esac"#;

struct Pair {
    f: Fixture,
    dana: Key,
    folder: TempDir,
    /// Shell text that ends in a shell of the servers' account.
    login: String,
    rows: Cell<usize>,
    _sshd: Owned,
}

impl Pair {
    fn new() -> Self {
        let (f, folder, real) =
            (Fixture::new(), tempfile::tempdir_in("/tmp").unwrap(), Postgres::programs());
        let (here, real) = (folder.path().display(), real.display());
        for program in ["psql", "pg_ctl", "pg_controldata"] {
            let path = folder.path().join(program);
            fs::write(&path, format!("#!/bin/sh\n{HOLDING}")).unwrap();
            fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        }
        let mut account = "";
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(65534), Some(65534)).unwrap();
            account = "setpriv --reuid=65534 --regid=65534 --clear-groups";
        }
        let variables = format!(
            "HOME={here} PGHOST={here} PGUSER=admin PGDATABASE=postgres REAL={real} PATH={here}:{real}:/usr/bin:/bin"
        );
        let login = format!("cd {here}; exec {account} env -i {variables} sh");
        f.policy("allow: ['ssh:db*', cli:psql, cli:pg_ctl, cli:pg_controldata, cli:touch, cli:mv]");
        let pair = Self {
            dana: f.enrol("dana"),
            _sshd: f.sshd(&login, &[]),
            f,
            login,
            rows: 0.into(),
            folder,
        };
        let start = |port| {
            format!("pg_ctl start -sD $PWD/{port} -l {port}.log -o \"-F -h '' -k $PWD -p {port}\"")
        };
        let [old, new] = PORTS;
        let copy = format!("pg_basebackup -p {old} -D {new} -RN -c fast");
        let script = format!(
            ": > hold; initdb -D {old} -U admin -A trust -N && {} && {copy} && {}",
            start(old),
            start(new)
        );
        pair.shell(&script).expect("the servers did not start");
        pair.query(old, "create table orders (n int)").unwrap();
        pair
    }

    fn shell(&self, script: &str) -> Option<String> {
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-c", &format!("{} -c \"$0\"", self.login), script])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().into())
    }

    fn query(&self, port: u16, sql: &str) -> Option<String> {
        self.shell(&format!("$REAL/psql -XAt -p {port} -c '{sql}'"))
    }

    fn primaries(&self) -> Vec<u16> {
        PORTS
            .into_iter()
            .filter(|port| self.query(*port, "select pg_is_in_recovery()").as_deref() == Some("f"))
            .collect()
    }

    /// There must be exactly one, with every row so far, and a standby that gets one more.
    #[track_caller]
    fn primary(&self) -> u16 {
        let [primary] = self.primaries()[..] else {
            panic!("the primaries are {:?}", self.primaries())
        };
        self.query(primary, "insert into orders values (1)").unwrap();
        self.rows.update(|rows| rows + 1);
        wait_for("the standby to have every row", || {
            self.query(other(primary), "select count(*) from orders")
                == Some(self.rows.get().to_string())
        });
        primary
    }

    fn switch_from(&self, old: u16) -> Invocation<'_> {
        self.switch(old, other(old))
    }

    fn switch(&self, old: u16, follows: u16) -> Invocation<'_> {
        let new = other(old);
        let params = format!(
            "--param primary=db{old} --param standby=db{new} --param primary_port={old} --param standby_port={new}"
        );
        let conninfo = format!("host={} port={follows} user=admin", self.folder.path().display());
        self.command("run std/postgres-switchover@1.0.1 --json")
            .args(&params)
            .param("conninfo", &conninfo)
    }

    fn command(&self, line: &str) -> Invocation<'_> {
        self.f.command(line).with_stand_ins()
    }

    /// Kills a run once `program` has done its work, for the `nth` time, and before its step has ended.
    fn kill_at(&self, old: u16, nth: usize, program: &str, gates: usize) -> String {
        let hold = self.folder.path().join("hold");
        fs::write(&hold, format!("{nth} {program}\n")).unwrap();
        let mut run = self.switch_from(old).spawn();
        (0..gates).for_each(|_| drop(self.f.approve(&run.gate(), &self.dana).exits(0)));
        wait_for(program, || fs::read_to_string(&hold).unwrap().starts_with("0 "));
        run.kill();
        fs::write(hold, "").unwrap();
        self.f.latest_id()
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        PORTS.iter().for_each(|port| {
            drop(self.shell(&format!("$REAL/pg_ctl stop -D {port} -m immediate")))
        });
    }
}

fn other(port: u16) -> u16 {
    PORTS[usize::from(port == PORTS[0])]
}

#[test]
#[ignore = "needs sshd and PostgreSQL"]
fn a_no_or_no_answer_at_either_gate_leaves_the_old_primary() {
    let pair = Pair::new();
    let old = pair.primary();
    for (approved, is_answered) in [(0, true), (0, false), (1, true), (1, false)] {
        let mut run = pair
            .switch_from(old)
            .args(if is_answered { "" } else { "--approval-timeout 5s" })
            .spawn();
        (0..approved).for_each(|_| drop(pair.f.approve(&run.gate(), &pair.dana).exits(0)));
        let gate = run.gate();
        assert_eq!(pair.primaries().len(), 1 - approved);
        if is_answered {
            pair.f.cli(&format!("deny {gate} {}", pair.dana)).exits(0);
        }
        run.finish().exits(4).reports("/state", "ended");
        assert_eq!(pair.primary(), old);
    }
    approving(&pair.f, &pair.dana, pair.switch_from(old).spawn(), 2).exits(0);
    assert_eq!(pair.primary(), other(old));
    pair.switch_from(old).output().exits(1).reports("/step", "not_ready");
}

#[test]
#[ignore = "needs sshd and PostgreSQL"]
fn a_run_killed_in_any_step_is_undone_or_resumed_to_one_primary() {
    let pair = Pair::new();
    for (step, nth, program, gates) in [
        ("inspect", 1, "IDENTIFY_SYSTEM", 0),
        ("following", 1, "latest_end_lsn", 0),
        ("stop_old", 1, "pg_ctl stop", 1),
        ("last_write", 3, "pg_controldata", 1),
        ("caught_up", 1, "pg_last_wal_replay_lsn() >", 1),
        ("promote", 1, "pg_promote", 2),
        ("follow", 1, "pg_ctl restart", 2),
        ("verify", 1, "select status from", 2),
    ] {
        let killed = |old| {
            let run = pair.kill_at(old, nth, program, gates);
            pair.f.cli(&format!("report {run} --json")).reports("/step", step);
            assert!(pair.primaries().len() <= 1);
            if pair.f.latest()["state"] == "in_doubt" {
                pair.command(&format!("undo {run}")).output().exits(3).says("is in doubt");
                pair.f
                    .cli(&format!(
                        "resolve {} {} --outcome success --reason looked",
                        pair.f.latest_gate(),
                        pair.dana
                    ))
                    .exits(0);
            }
            run
        };
        let old = pair.primary();
        let mut run = killed(old);
        let undone = pair.command(&format!("undo {run} --json")).output();
        match gates {
            0 => drop(undone.exits(3).says("nothing to undo")),
            1 => {
                undone.exits(0).reports("/stays", json!([]));
                assert_eq!(pair.primary(), old);
                run = killed(old);
            }
            _ => drop(undone.exits(3).says("`promote` came after it, and cannot be undone")),
        }
        approving(&pair.f, &pair.dana, pair.command(&format!("resume {run}")).spawn(), 2 - gates)
            .exits(0);
        assert_eq!(pair.primary(), other(old), "after a kill in {step}");
    }
}

#[test]
#[ignore = "needs sshd and PostgreSQL"]
fn the_old_primary_stays_down_if_someone_has_promoted_the_standby() {
    let pair = Pair::new();
    let old = pair.primary();
    let mut run = pair.switch_from(old).spawn();
    pair.f.approve(&run.gate(), &pair.dana).exits(0);
    let gate = run.gate();
    pair.query(other(old), "select pg_promote()").unwrap();
    pair.f.cli(&format!("deny {gate} {}", pair.dana)).exits(0);
    run.finish().exits(4).says("not all undone").reports("/undo/undoable", json!(["stop_old"]));
    assert_eq!(pair.primaries(), [other(old)]);
}

#[test]
#[ignore = "needs sshd and PostgreSQL"]
fn what_was_seen_earlier_is_not_relied_on() {
    let pair = Pair::new();
    let old = pair.primary();
    pair.switch(old, old).output().exits(1).says("conninfo leads to a primary");
    let at_promotion = || {
        let mut run = pair.switch_from(old).spawn();
        pair.f.approve(&run.gate(), &pair.dana).exits(0);
        (run.gate(), run)
    };

    // Someone starts the old primary by hand while the gate is open.
    let (gate, run) = at_promotion();
    pair.shell(&format!("rm {old}/standby.signal && pg_ctl restart -sD {old} -l by-hand.log"))
        .unwrap();
    pair.f.approve(&gate, &pair.dana).exits(0);
    run.finish().exits(1).reports("/step", "called_off");
    assert_eq!(pair.primary(), old);

    // It cannot be started, so someone promotes the standby, and later resumes the undoing.
    let (gate, run) = at_promotion();
    pair.shell(&format!("chmod 777 {old}")).unwrap();
    pair.f.cli(&format!("deny {gate} {}", pair.dana)).exits(0);
    run.finish().exits(4).reports("/undo/step", "restore_old/start_old");
    pair.query(other(old), "select pg_promote()").unwrap();
    pair.shell(&format!("chmod 700 {old} && ls {old}/standby.signal")).unwrap();
    pair.command(&format!("resume {}", pair.f.latest_id()))
        .output()
        .exits(4)
        .says("the standby has been promoted");
    assert_eq!(pair.primaries(), [other(old)]);
}
