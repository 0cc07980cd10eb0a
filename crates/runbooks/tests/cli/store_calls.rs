//! The store's own calls. Each case runs on SQLite and on PostgreSQL.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use runbooks_record::policy::{Policy, Strength};
use runbooks_record::runner::{Bundle, SandboxProfile, TriggerKind};
use runbooks_record::{Digest, Profile, Record, Trust};
use runbooks_store::{Seat, *};
use runbooks_supervisor::preflight::{Preflight, Request};
use runbooks_supervisor::{Event, Mode, Owner, Rules, Snapshot, Start, State, Triggered};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Postgres, wait_for};

struct Database {
    postgres: Option<Postgres>,
    folder: TempDir,
}

impl Database {
    /// As another process would.
    fn open(&self) -> Store {
        let url = self.postgres.as_ref().map(Postgres::url);
        Store::open(url.as_deref(), &self.folder.path().join("journal.db")).unwrap()
    }

    fn node(&self) -> Store {
        let store = self.open();
        store.enlist(Seat::default()).unwrap();
        store
    }

    fn begin(&self, store: &Store, start: Start) -> Result<Ledger, Error> {
        let lease = store.lease_new(&start.run, &self.folder.path().join(&start.run))?;
        store.begin(start, lease)
    }

    fn take_up(&self, store: &Store, job: &Job) -> Ledger {
        let folder = self.folder.path().join(store.node().unwrap()).join(&job.run);
        store.take_up(store.lease_job(job, &folder).unwrap()).unwrap()
    }
}

macro_rules! on_both {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::*;

            #[test]
            fn sqlite() {
                $case(&Database { postgres: None, folder: TempDir::new().unwrap() });
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                $case(&Database { postgres: Some(Postgres::start()), folder: TempDir::new().unwrap() });
            }
        }
    )*};
}

on_both! {
    an_append_follows_what_others_have_appended,
    a_lock_and_a_lease_each_have_one_holder,
    runs_are_found_and_listed_by_their_status,
    a_due_run_goes_to_one_worker_until_it_is_released,
    a_runner_has_no_more_runs_in_hand_than_its_limit,
    a_dead_node_loses_its_runs_and_can_add_nothing,
    a_key_starts_one_run_and_a_flood_one_row,
    a_time_that_is_due_is_fired_once,
    a_notice_commits_with_its_cause_and_is_claimed_once,
    stopping_a_runner_aborts_its_runs,
    a_token_is_good_until_it_is_revoked_or_expires,
    retention_removes_all_of_a_run_that_has_ended,
}

/// A run that is about to ask a person to do something.
fn start(run: &str, fields: &str) -> Start {
    let text = format!(
        "schema: 1\npublisher: test\nslug: case\nversion: 1.0.0\ntitle: A case\n{fields}
steps: [{{id: look, manual: Look., risk: read-only}}, {{id: done, end: success}}]"
    );
    let rules = Rules {
        operator: "sam".into(),
        account: String::new(),
        min_strength: Strength::Terminal,
        two_person: false,
        agent: false,
        console: false,
        signers: Default::default(),
        approval_timeout: None,
    };
    let preflight = Preflight::of(Request {
        run: run.into(),
        mode: Mode::default(),
        record: Record::read(text.as_bytes()).value.unwrap().into(),
        amendments: Default::default(),
        trust: Trust::T1,
        trust_held_back: None,
        profile: Profile::P2,
        confinement: Default::default(),
        policy: &Policy::default(),
        policy_file: "",
        allow: &[],
        groups: Default::default(),
        params: &[],
        rules,
        environment: Default::default(),
        last_success_at: None,
        warnings: Vec::new(),
        runner: None,
        trigger: None,
        now: now().wall,
    });
    preflight.pass().unwrap()
}

fn note(outcome: TriggerOutcome, run: Option<&str>) -> Note {
    let (runner, by, run) = ("maker".into(), "sam".into(), run.map(String::from));
    Note { runner, kind: TriggerKind::Manual, by, outcome, run, detail: None, alert: None }
}

/// A run of the Runner `maker`, of which two may be driven at once.
fn enqueue(store: &Store, run: &str, occasion: Occasion<'_>) -> bool {
    let runner = json!({"name": "maker", "description": "Makes.", "trigger": "manual", "model": "any",
        "sandboxProfile": "qa-no-egress", "owners": ["dana"], "concurrency": 2});
    let bundle = Bundle {
        reviews: Vec::new(),
        runner: serde_json::from_value(runner).unwrap(),
        skills: Vec::new(),
        systems: Vec::new(),
        sandbox: SandboxProfile::built_in(),
        hash: Digest::of("maker"),
    };
    let start = Start {
        mode: Mode { owner: Owner::Service, ..Mode::default() },
        runner: Some(Arc::new(bundle)),
        trigger: Some(Triggered { kind: TriggerKind::Manual, payload: None }),
        ..start(run, "")
    };
    store.enqueue(start, &note(TriggerOutcome::Started, Some(run)), occasion, None).unwrap()
}

fn gate() -> Event {
    Event::GateOpened { nonce: "1".into(), snapshot: Snapshot::default() }
}

fn abort() -> Event {
    Event::Aborted { by: "sam".into(), reason: None }
}

fn take(store: &Store) -> Vec<Job> {
    store.take_due(10).unwrap().0
}

fn ids(jobs: &[Job]) -> Vec<&str> {
    jobs.iter().map(|job| job.run.as_str()).collect()
}

fn an_append_follows_what_others_have_appended(database: &Database) {
    let (store, other) = (database.open(), database.open());
    let mut driver = database.begin(&store, start("a", "")).unwrap();
    driver.record(&gate()).unwrap();
    let mut stale = other.ledger("a").unwrap();
    driver.record(&abort()).unwrap();
    assert_eq!(stale.run().state(), State::Waiting);
    assert!(matches!(stale.record(&abort()), Err(Error::Refused(_))));
    assert_eq!(stale.run().state(), State::Ended);

    let mut replay = Replay::new("a");
    let stored = other.stored("a", 0).unwrap();
    stored.iter().for_each(|sealed| replay.take(sealed, |_, _| {}).unwrap());
    assert_eq!(
        (stored.len(), json!(replay.finish().unwrap().run.report())),
        (3, json!(driver.run().report()))
    );
    assert_eq!(Vec::from_iter(other.entries("a", 1).unwrap().iter().map(|it| it.seq)), [1, 2]);
}

fn a_lock_and_a_lease_each_have_one_holder(database: &Database) {
    let (store, other) = (database.open(), database.open());
    let mut first = database.begin(&store, start("a", "lock: one")).unwrap();
    let refused = database.begin(&other, start("b", "lock: one")).err().unwrap();
    assert_eq!(refused.to_string(), "run a holds the lock `one`");
    assert!(matches!(other.find("b"), Err(Error::NoSuchRun(_))));

    let lease = || other.lease("a", &database.folder.path().join("a"), Duration::ZERO);
    assert!(matches!(lease(), Err(Error::Executing(_))));
    first.let_go().unwrap();
    // Another test's fork may hold a copy of the lock for a moment.
    wait_for("the lease", || {
        lease().is_ok_and(|it| other.take_up(it).unwrap().record(&abort()).is_ok())
    });
    assert_eq!(store.lock_holder("one").unwrap(), None);
    database.begin(&other, start("b", "lock: one")).unwrap();
}

fn runs_are_found_and_listed_by_their_status(database: &Database) {
    let store = database.open();
    for (run, event) in [("aa", gate()), ("ab", abort()), ("b", gate())] {
        database.begin(&store, start(run, "")).unwrap().record(&event).unwrap();
    }
    let list = |filter| Vec::from_iter(store.list(filter).unwrap().into_iter().map(|it| it.run));
    assert_eq!(list(Filter::default()), ["b", "ab", "aa"]);
    assert_eq!(list(Filter { open: true, ..Filter::default() }), ["b", "aa"]);
    let after = Some((store.find("b").unwrap().started_at, "b"));
    assert_eq!(list(Filter { after, limit: Some(1), ..Filter::default() }), ["ab"]);
    assert!(matches!(store.find("a"), Err(Error::AmbiguousRun(_))));
    assert_eq!(store.count_waiting(Waiting::Gates).unwrap(), 2);
    assert_eq!(
        store.waiting(Waiting::Gates, (i64::MAX, "aa"), 9).unwrap(),
        [(i64::MAX, "b".into())]
    );
    assert_eq!(
        Vec::from_iter(store.changes((0, ""), 2).unwrap().iter().map(|it| &it.run)),
        ["aa", "ab"]
    );
    assert_eq!(store.statistics().unwrap().open, [("test/case".into(), State::Waiting, 2)]);
}

fn a_due_run_goes_to_one_worker_until_it_is_released(database: &Database) {
    let store = database.node();
    assert!(enqueue(&store, "a", Occasion::Any));
    let jobs = take(&store);
    assert_eq!((ids(&jobs), take(&store).len()), (vec!["a"], 0));
    assert_eq!(ids(&store.jobs_held().unwrap()), ["a"]);
    store.release(&jobs[0], None).unwrap();

    let jobs = take(&store);
    let mut ledger = database.take_up(&store, &jobs[0]);
    ledger.save_folder(&Folder::Packed(vec![0, 255])).unwrap();
    ledger.record(&gate()).unwrap();
    store.release(&jobs[0], None).unwrap();
    assert_eq!((take(&store).len(), store.queued("maker").unwrap()), (0, 0));
    assert_eq!(store.folder("a").unwrap(), Folder::Packed(vec![0, 255]));

    enqueue(&store, "b", Occasion::Any);
    store.release(&take(&store)[0], Some(DAY)).unwrap();
    assert_eq!((take(&store).len(), store.queued("maker").unwrap()), (0, 1));
}

fn a_runner_has_no_more_runs_in_hand_than_its_limit(database: &Database) {
    let store = database.node();
    assert_eq!(["a", "b", "c"].map(|run| enqueue(&store, run, Occasion::Any)), [true; 3]);
    let jobs = take(&store);
    assert_eq!((ids(&jobs), take(&store).len()), (vec!["a", "b"], 0));
    database.take_up(&store, &jobs[0]).record(&abort()).unwrap();
    store.release(&jobs[0], None).unwrap();
    assert_eq!(ids(&take(&store)), ["c"]);
}

fn a_dead_node_loses_its_runs_and_can_add_nothing(database: &Database) {
    let first = database.node();
    enqueue(&first, "a", Occasion::Any);
    let (job, folder) = (take(&first).remove(0), database.folder.path().join("first"));
    let lease = first.lease_job(&job, &folder).unwrap();
    drop(first);
    // The same lease, in a process that was silent for so long that it has been taken for dead.
    let mut frozen = database.open().take_up(lease).unwrap();
    let (second, mut jobs) = (next_node(database), Vec::new());
    wait_for("the run to be delivered again", || {
        jobs = take(&second);
        !jobs.is_empty()
    });
    assert!(matches!(frozen.record(&gate()), Err(Error::TakenOver(_))));
    assert!(matches!(frozen.save_folder(&Folder::Empty), Err(Error::TakenOver(_))));
    database.take_up(&second, &jobs[0]).record(&gate()).unwrap();
}

/// Another test's fork may hold a copy of the last node's lock for a moment.
fn next_node(database: &Database) -> Store {
    let store = database.open();
    wait_for("the last node to be gone", || store.enlist(Seat::default()).is_ok());
    store
}

fn a_key_starts_one_run_and_a_flood_one_row(database: &Database) {
    let store = database.open();
    assert_eq!(["a", "b"].map(|run| enqueue(&store, run, Occasion::Key("k"))), [true, false]);
    assert_eq!(store.run_of_key("maker", TriggerKind::Manual, "k").unwrap().as_deref(), Some("a"));
    store.release_key("maker", TriggerKind::Manual, "k", DAY).unwrap();
    assert!(!enqueue(&store, "b", Occasion::Key("k")));
    store.release_key("maker", TriggerKind::Manual, "k", Duration::ZERO).unwrap();
    assert!(enqueue(&store, "b", Occasion::Key("k")));

    let rejected = Note { runner: String::new(), ..note(TriggerOutcome::Rejected, None) };
    (0..10).for_each(|_| assert!(store.note_trigger(&rejected, 5, Occasion::Any).unwrap()));
    let all = store.triggers(None, None, 9).unwrap();
    let flood = Vec::from_iter(all.iter().filter(|it| it.runner.is_none()).map(|it| it.times));
    // A minute may end in the middle of it.
    assert!(flood.len() <= 2 && flood.iter().sum::<u64>() == 50, "{flood:?}");
    assert_eq!(store.triggers(Some("maker"), None, 9).unwrap().len(), 2);
}

fn a_time_that_is_due_is_fired_once(database: &Database) {
    let (store, runner) = (database.open(), "maker".to_owned());
    let [since, due, next] = [1, 2, 3].map(|second| Timestamp::from_second(second).unwrap());
    let schedule = Adopted { pattern: "* * * * * UTC".into(), since, due };
    store.change_schedules(&[(&runner, Some(schedule.clone()))]).unwrap();
    let missed = note(TriggerOutcome::Missed, None);
    let occasion =
        Occasion::Due(Due { runner: &runner, schedule: &schedule, next }, Some((&missed, 7)));
    assert_eq!(["a", "b"].map(|run| enqueue(&store, run, occasion)), [true, false]);
    assert!(!store.note_trigger(&note(TriggerOutcome::Skipped, None), 1, occasion).unwrap());
    let times =
        BTreeSet::from_iter(store.triggers(None, None, 9).unwrap().iter().map(|it| it.times));
    assert_eq!(times, [1, 7].into());

    store.change_schedules(&[(&runner, Some(schedule.clone()))]).unwrap();
    assert_eq!(store.schedule("maker").unwrap(), Some(Adopted { due: next, ..schedule }));
    store.change_schedules(&[(&runner, None)]).unwrap();
    assert!(store.schedules().unwrap().is_empty());
}

fn a_notice_commits_with_its_cause_and_is_claimed_once(database: &Database) {
    let store = database.open();
    let claim =
        || Vec::from_iter(store.claim_notices(9).unwrap().iter().map(|it| (it.kind, it.attempts)));
    database.begin(&store, start("own", "")).unwrap().record(&gate()).unwrap();
    enqueue(&store, "a", Occasion::Any);
    assert!(!store.has_due_notices().unwrap());
    store.ledger("a").unwrap().record(&gate()).unwrap();
    let notices = store.claim_notices(9).unwrap();
    assert_eq!((notices.len(), claim().len()), (1, 0));
    store.close_notice(&notices[0], Some(Duration::ZERO)).unwrap();
    assert_eq!(claim(), [(NoticeKind::Gate, 2)]);

    let broken = BTreeSet::from(["maker".to_owned()]);
    for (now_broken, told) in [(&broken, 1), (&broken, 0), (&BTreeSet::new(), 0), (&broken, 1)] {
        store.note_broken(now_broken).unwrap();
        assert_eq!(claim().len(), told);
    }
    assert_eq!(
        [0; 2].map(|_| store.note_overdue("maker", Timestamp::UNIX_EPOCH).unwrap()),
        [true, false]
    );
}

fn stopping_a_runner_aborts_its_runs(database: &Database) {
    let store = database.open();
    enqueue(&store, "a", Occasion::Any);
    assert_eq!(store.unfinished("maker").unwrap().as_deref(), Some("a"));
    assert_eq!(store.stop_runner("maker", "dana", Some("a NUL: \0")).unwrap(), ["a"]);
    assert_eq!(store.stop_of("maker").unwrap().unwrap().reason.unwrap(), "a NUL: \u{FFFD}");
    assert_eq!(
        (store.unfinished("maker").unwrap(), store.runner_names().unwrap()),
        (None, vec!["maker".into()])
    );
    assert_eq!([0; 2].map(|_| store.start_runner("maker").unwrap()), [true, false]);
}

fn a_token_is_good_until_it_is_revoked_or_expires(database: &Database) {
    let (store, roles) = (database.open(), BTreeSet::from([Role::Operate, Role::Approve]));
    let create = |name: &str, until| {
        Token::hash(&store.create_token(name.into(), roles.clone(), until).unwrap().1)
    };
    let (good, expired) = (create("dana", None), create("sam", Some(ago(DAY))));
    assert_eq!(store.good_token(&good).unwrap().unwrap().roles, roles);
    assert!(store.good_token(&expired).unwrap().is_none());
    assert_eq!(store.good_hashes().unwrap(), [good.clone()].into());
    assert_eq!(store.revoke_tokens("dana").unwrap().len(), 1);
    assert!(store.good_token(&good).unwrap().is_none() && store.tokens().unwrap().len() == 2);

    let session = || Session { token: Some(good.clone()), ..Session::default() };
    let [open, over] = [DAY, Duration::ZERO]
        .map(|life| Token::hash(&store.open_session(session(), life).unwrap()));
    assert_eq!([&open, &over].map(|hash| store.session(hash).unwrap()), [Some(session()), None]);
    store.close_session(&open).unwrap();
    assert_eq!(store.session(&open).unwrap(), None);
}

fn retention_removes_all_of_a_run_that_has_ended(database: &Database) {
    let store = database.open();
    for (run, event) in [("a", abort()), ("b", gate())] {
        enqueue(&store, run, Occasion::Any);
        store.ledger(run).unwrap().record(&event).unwrap();
        store.share_output(run, "look", "so far").unwrap();
    }
    store.note_trigger(&note(TriggerOutcome::Refused, None), 1, Occasion::Any).unwrap();
    assert!(store.remove_runs(ago(DAY)).unwrap().is_empty());
    assert_eq!(store.remove_runs(now().wall).unwrap(), ["a"]);
    assert_eq!(["a", "b"].map(|run| store.live_output(run).unwrap().is_some()), [false, true]);
    let kinds = [Leftovers::RejectedTriggers, Leftovers::Triggers, Leftovers::Notices];
    assert_eq!(kinds.map(|which| store.remove(which, now().wall).unwrap()), [0, 1, 0]);
    assert_eq!(
        (store.triggers(None, None, 9).unwrap().len(), store.claim_notices(9).unwrap().len()),
        (1, 1)
    );
}
