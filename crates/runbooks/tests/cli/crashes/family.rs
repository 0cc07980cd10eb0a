//! A kill at every commit of a rollout, of its children, and of the run that undoes it.

use super::fault;
use super::fault::Fault;
use crate::support::Fixture;
use crate::support::Invocation;
use crate::support::Postgres;
use crate::support::wait_for;
use crate::support::with_writes;
use serde_json::Value;
use std::collections::BTreeSet;

/// A write that a person says was never made takes its retry.
const STEPS: &str = "
- id: roll
  for_each: [a, b, c]
  waves: [1, 2]
  steps:
    - {id: set, <set ITEM>, retry: {max_attempts: 2, delay: 1ms}, undo: unset}
    - {id: unset, <unset ITEM>, retry: {max_attempts: 2, delay: 1ms}}
- {id: gave_up, end: failed}";

struct Family {
    f: Fixture,
    server: Option<Postgres>,
}

impl Family {
    fn command(&self, line: &str) -> Invocation<'_> {
        self.server.iter().fold(self.f.command(line), |command, server| {
            command.env("RUNBOOKS_DATABASE", server.url())
        })
    }

    fn json(&self, line: &str) -> Value {
        self.command(line).arg("--json").output().json()
    }

    /// Every run of the last family, newest first, once none is thought to be running.
    fn runs_since(&self, known: &BTreeSet<String>) -> Vec<Value> {
        // Or else its runs would be the dead process's for ten seconds more.
        if let Some(server) = &self.server {
            wait_for("its sessions to end", || {
                server.query(
                    "select count(*) from pg_stat_activity where backend_type = 'client backend'",
                ) == "1"
            });
            server.query("update runs set holder = null");
        }
        let mut runs = Vec::new();
        wait_for("every run to stop", || {
            let listed = self.json("runs --children");
            let with_children = |run: &Value| {
                [std::slice::from_ref(run), run["children"].as_array().map_or(&[], |it| it)]
                    .concat()
            };
            runs = listed.as_array().unwrap().iter().flat_map(with_children).collect();
            runs.retain(|run| !known.contains(text(&run["run"])));
            runs.iter().all(|run| run["state"] != "running")
        });
        runs
    }

    /// Says truly what each write in doubt did, and gives those.
    fn resolve(&self, runs: &[Value]) -> Vec<String> {
        let doubts =
            runs.iter().filter(|run| run["state"] == "in_doubt" && run["item"].is_string());
        let resolve = |run: &Value| {
            let verb = text(&run["step"]).trim_start_matches("roll/");
            let is_made =
                self.f.sorted_lines("log").contains(&format!("{verb} {}", text(&run["item"])));
            let outcome = if is_made { "success" } else { "failed" };
            let line = format!(
                "resolve {} --gate {} --as dana --key dana.key --outcome {outcome} --reason looked",
                text(&run["run"]),
                text(&run["gate"])
            );
            self.command(&line).output().exits(0);
            format!("{verb} {outcome}")
        };
        doubts.map(resolve).collect()
    }

    /// Each write so far is in its wave's turn, and none is there twice.
    #[track_caller]
    fn writes(&self) -> usize {
        let log = self.f.read("log");
        let turn = |line| {
            ["set a", "set b", "set c", "unset b", "unset c", "unset a"]
                .iter()
                .position(|it| *it == line)
                .unwrap()
        };
        let waves = Vec::from_iter(log.lines().map(|line| [0, 1, 1, 2, 2, 3][turn(line)]));
        assert!(
            [0, 1, 1, 2, 2, 3].starts_with(&waves)
                && BTreeSet::from_iter(log.lines()).len() == waves.len(),
            "{log}"
        );
        waves.len()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn sweep(server: Option<Postgres>, fault: Fault) {
    let family = Family { f: Fixture::new(), server };
    let (f, mut known, mut doubts) = (&family.f, BTreeSet::new(), BTreeSet::new());
    f.policy("allow: ['cli:*']");
    f.runbook_with("auto_undo: true\nlock: family", &with_writes(STEPS));
    f.enrol("dana");
    family.json("runs");
    for commit in 1.. {
        println!("{fault:?} at commit {commit}");
        f.write("log", "");
        fault.arm(f, commit);
        let last = fault::exposed(f, family.command("run ./runbook.yaml")).output();
        if fault::disarm(f) {
            last.exits(1);
            assert_eq!(family.writes(), 6);
            break;
        }
        last.exits(128 + 9);
        let runs = family.runs_since(&known);
        let (writes, mut eldest) =
            (family.writes(), runs.iter().filter(|run| run["item"].is_null()));
        let Some(newest) = eldest.next() else {
            assert_eq!((writes, runs.len()), (0, 0), "a run was lost");
            continue;
        };
        doubts.extend(family.resolve(&runs));
        let verb = if newest["state"] == "ended" { "undo" } else { "resume" };
        let recovered = family.command(&format!("{verb} {}", text(&newest["run"]))).output();
        assert_eq!(family.writes(), 6, "{recovered}");

        let runs = family.runs_since(&known);
        let report =
            family.json(&format!("report {}", text(&eldest.next().unwrap_or(newest)["run"])));
        let listed = [&report, &report["undo"]]
            .map(|it| it["children"].as_array().unwrap().iter().chain([it]));
        let listed =
            BTreeSet::from_iter(listed.into_iter().flatten().map(|it| text(&it["run"]).to_owned()));
        assert_eq!(
            (listed.len(), &report["undo"]["outcome"]),
            (8, &"success".into()),
            "{report:#}"
        );
        assert!(
            runs.len() == 8
                && runs
                    .iter()
                    .all(|run| run["state"] == "ended" && listed.contains(text(&run["run"]))),
            "{runs:#?}"
        );
        known.extend(listed);
    }
    let outcome = if fault == Fault::KillBefore { "success" } else { "failed" };
    assert!(
        ["set", "unset"].iter().all(|verb| doubts.contains(&format!("{verb} {outcome}"))),
        "{doubts:?}"
    );
}

#[test]
fn a_kill_before_each_commit_on_sqlite() {
    sweep(None, Fault::KillBefore);
}

#[test]
fn a_kill_after_each_commit_on_sqlite() {
    sweep(None, Fault::KillAfter);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_kill_before_each_commit_on_postgres() {
    sweep(Some(Postgres::start()), Fault::KillBefore);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_kill_after_each_commit_on_postgres() {
    sweep(Some(Postgres::start()), Fault::KillAfter);
}
