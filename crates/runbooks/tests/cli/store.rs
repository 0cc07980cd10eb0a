//! One suite for both kinds of database, each shared by two people with homes of their own.

use std::thread;

use serde_json::Value;

use crate::support::{Fixture, Invocation, Key, Postgres, RUN, WIPE};

const SLOW_WRITE: &str = "
- {id: write, risk: reversible, capabilities: [cli:sleep],
   shell: 'echo begun >> log; until [[ -e go ]]; do sleep 0.02; done'}
- {id: done, end: success}";

struct Team {
    f: Fixture,
    url: String,
    postgres: Option<Postgres>,
    dana: Key,
}

impl Team {
    fn new(postgres: Option<Postgres>) -> Self {
        let f = Fixture::wiping();
        let file = || format!("sqlite:{}", f.path("team.db").display());
        let url = postgres.as_ref().map_or_else(file, Postgres::url);
        Self { dana: f.enrol("dana"), f, url, postgres }
    }

    fn olive(&self, line: &str) -> Invocation<'_> {
        self.f.command(line).arg("--database").arg(&self.url)
    }

    /// SQLite's locks are files in the home, so there she shares Olive's.
    fn dana(&self, line: &str) -> Invocation<'_> {
        let home = if self.postgres.is_some() { self.f.path("dana") } else { self.f.home() };
        self.f.command(line).env("RUNBOOKS_DATABASE", &self.url).env("RUNBOOKS_HOME", home)
    }

    fn runs(&self) -> Vec<Value> {
        serde_json::from_value(self.dana("runs --json").output().exits(0).json()).unwrap()
    }

    fn latest(&self, field: &str) -> String {
        self.runs()[0][field].as_str().unwrap().into()
    }

    fn execute(&self, sql: &'static str) {
        if let Some(postgres) = &self.postgres {
            return drop(postgres.query(sql));
        }
        let file = self.url.strip_prefix("sqlite:").unwrap();
        rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap();
    }
}

macro_rules! on_both {
    ($($case:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $case() { super::$case(super::Team::new(None)) })*
        }
        mod postgresql {
            $(#[test] fn $case() { super::$case(super::Team::new(Some(super::Postgres::start()))) })*
        }
    };
}

on_both!(
    a_gate_and_a_lock_are_shared,
    of_racing_deciders_one_wins,
    a_dead_executors_write_is_in_doubt_and_can_be_settled,
    an_abort_stops_a_command_in_flight,
    first_uses_at_once_all_succeed,
    any_text_is_kept_and_damage_is_found,
);

fn a_gate_and_a_lock_are_shared(team: Team) {
    team.f.runbook_with("lock: the-victim", WIPE);
    let mut run = team.olive(RUN).spawn();
    let gate = run.gate();
    assert_eq!(team.f.latest(), Value::Null, "the home's own journal has nothing");
    assert_eq!(team.latest("gate"), gate.digest);
    team.dana(RUN).output().refused_for(&["lock"]);
    team.dana(&format!("approve {gate} {}", team.dana)).output().exits(0);
    run.finish().exits(0).reports("/approvals/0/by", "dana");
    assert!(!team.f.has("victim"));
    team.dana(RUN).args("--approval-timeout 1ms").output().exits(4).says("expired");
}

fn of_racing_deciders_one_wins(team: Team) {
    let mut run = team.olive(RUN).spawn();
    let line = format!("approve {} {}", run.gate(), team.dana);
    let racers: Vec<_> = (0..4).map(|_| team.dana(&line).spawn()).collect();
    assert_eq!(
        racers.into_iter().map(|racer| racer.finish().code).filter(|code| *code == 0).count(),
        1
    );
    assert_eq!(run.finish().exits(0).column("approvals", "by"), ["dana"]);
}

fn a_dead_executors_write_is_in_doubt_and_can_be_settled(team: Team) {
    team.f.runbook(SLOW_WRITE);
    let run = team.olive(RUN).spawn();
    team.f.wait_for_text("log", "begun");
    let id = team.latest("run");
    team.dana(&format!("resume {id}")).output().exits(3).says("still being executed");
    run.kill();
    crate::support::wait_for("its death to be noticed", || {
        thread::sleep(std::time::Duration::from_millis(200));
        team.latest("state") == "in_doubt"
    });
    let resolve =
        format!("resolve {id} --gate {} --outcome success --reason looked", team.latest("gate"));
    team.dana(&format!("{resolve} {}", team.dana)).output().exits(0);
    team.olive(&format!("resume {id}")).output().exits(0);
    assert_eq!(team.f.read("log"), "begun\n");
}

fn an_abort_stops_a_command_in_flight(team: Team) {
    team.f.runbook(SLOW_WRITE);
    let run = team.olive(RUN).spawn();
    team.f.wait_for_text("log", "begun");
    team.dana(&format!("abort {} --as dana", team.latest("run"))).output().exits(0);
    run.finish().exits(4).says("dana aborted the run");
}

fn first_uses_at_once_all_succeed(team: Team) {
    team.f.runbook("- {id: done, end: success}");
    let runs: Vec<_> = (0..4).map(|_| team.olive(RUN).spawn()).collect();
    runs.into_iter().for_each(|run| drop(run.finish().exits(0)));
    assert_eq!(team.runs().len(), 4);
    team.execute("INSERT INTO runbooks_migrations VALUES (99)");
    team.dana("runs").output().exits(1).says("newer version");
}

fn any_text_is_kept_and_damage_is_found(team: Team) {
    let step = r#"- {id: say, risk: read-only, shell: 'printf "a\0b\xff); DROP TABLE runs; é"'}"#;
    team.f.runbook(&format!("{step}\n- {{id: done, end: success}}"));
    team.olive(RUN).output().exits(0);
    let report = format!("report {} --output", &team.latest("run")[..6]);
    team.dana(&report).output().exits(0).says("DROP TABLE runs; é");
    team.execute("UPDATE entries SET body = replace(body, 'DROP', 'KEEP') WHERE seq = 2");
    team.dana(&report).output().exits(1).says("damaged at entry 2");
}

#[test]
fn a_result_survives_a_restart_of_postgresql() {
    let mut team = Team::new(Some(Postgres::start()));
    team.f.runbook(SLOW_WRITE);
    let run = team.olive(RUN).spawn();
    team.f.wait_for_text("log", "begun");
    team.postgres.as_mut().unwrap().restart();
    team.f.write("go", "");
    run.finish().exits(0);
    assert_eq!(team.latest("outcome"), "success");
}

#[test]
fn a_bad_address_is_refused_without_showing_its_password() {
    let f = Fixture::new();
    for url in ["mysql://me:hunter2@db/x", "postgres://me:hunter2@localhost/x?host=/absent"] {
        f.cli(&format!("runs --database {url}")).exits(1).says("fix:").never_says("hunter2");
    }
}
