//! A driver that performs no effects, and only says what they did.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use runbooks_record::Problem;
use runbooks_record::policy::Policy;
use runbooks_record::signature::AllowedSigners;
use runbooks_record::{Digest, Profile, Record, Trust};
use runbooks_supervisor::preflight::{Preflight, Request};
use runbooks_supervisor::*;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

pub(crate) const RUN: &str = "run-1";
pub(crate) const OPERATOR: &str = "olga";
pub(crate) const APPROVER: &str = "anna";
pub(crate) const HEADER: &str =
    "schema: 1\npublisher: test\nslug: case\nversion: 1.0.0\ntitle: A case\n";

/// The fields of a step of each risk, for YAML's flow style.
pub(crate) const READ: &str = "risk: read-only, capabilities: [cli:echo]";
pub(crate) const WRITE: &str = "risk: reversible, capabilities: [cli:mkdir]";
pub(crate) const GATED: &str =
    "risk: irreversible, capabilities: [cli:rm], requires_approval: true";

pub(crate) fn record(body: &str) -> Arc<Record> {
    record_using(body, None)
}

pub(crate) fn record_using(body: &str, used: Option<&Arc<Record>>) -> Arc<Record> {
    let body = body.replace("READ", READ).replace("WRITE", WRITE).replace("GATED", GATED);
    let checked = Record::read_using(
        format!("{HEADER}{body}").as_bytes(),
        &runbooks_record::nothing_beside,
        &mut |_, _| Ok(used.unwrap().clone()),
    );
    Arc::new(checked.value.unwrap_or_else(|| panic!("{:#?}", checked.findings)))
}

/// Seconds on the wall clock, and on the steady one if there is one.
pub(crate) fn moment(wall: i64, steady: Option<u64>) -> Moment {
    Moment {
        wall: Timestamp::UNIX_EPOCH + SignedDuration::from_secs(1_900_000_000 + wall),
        steady: steady.map(|seconds| Steady { boot: 1, millis: seconds * 1000 }),
    }
}

pub(crate) fn key(owner: &str) -> PrivateKey {
    Ed25519Keypair::from_seed(&[owner.as_bytes()[0]; 32]).into()
}

/// The operator's key is also enrolled under the name `alias`.
fn signers() -> AllowedSigners {
    static SIGNERS: std::sync::LazyLock<AllowedSigners> = std::sync::LazyLock::new(|| {
        let line =
            |(name, owner)| format!("{name} {}\n", key(owner).public_key().to_openssh().unwrap());
        let entries = [(OPERATOR, OPERATOR), ("alias", OPERATOR), (APPROVER, APPROVER)];
        AllowedSigners::parse(&entries.map(line).concat()).unwrap()
    });
    SIGNERS.clone()
}

pub(crate) fn signed(mut decision: Decision, key_of: &str) -> Decision {
    let statement = decision.statement(RUN);
    let signature = key(key_of).sign(SIGNATURE_NAMESPACE, HashAlg::Sha512, statement.as_bytes());
    decision.proof = Proof::Signature(signature.unwrap().to_pem(LineEnding::LF).unwrap());
    decision
}

pub(crate) fn typed(gate: Digest, answer: Answer) -> Decision {
    Decision::new(gate, OPERATOR.into(), answer, Proof::Terminal)
}

pub(crate) fn said(outcome: Reported, values: &[(&str, &str)]) -> Answer {
    let values = values.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Answer::Report { outcome, reason: None, values }
}

pub(crate) fn snapshot(database: &str) -> Snapshot {
    Snapshot { target: [("database".into(), database.into())].into(), ..Snapshot::default() }
}

pub(crate) fn preflight(
    record: Arc<Record>,
    policy: &str,
    profile: Profile,
    params: &[(&str, &str)],
) -> Result<Start, Vec<Problem>> {
    examine(record, policy, params, |request| request.profile = profile).pass()
}

pub(crate) fn examine(
    record: Arc<Record>,
    policy: &str,
    params: &[(&str, &str)],
    adjust: impl FnOnce(&mut Request<'_>),
) -> Preflight {
    let policy = Policy::read(policy.as_bytes()).value.unwrap();
    let params: Vec<_> = params.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let programs =
        ["echo", "mkdir", "rm", "ssh", "bash"].map(|name| (name.to_owned(), Program::default()));
    let mut request = Request {
        groups: Default::default(),
        mode: Default::default(),
        run: RUN.into(),
        record,
        amendments: Default::default(),
        trust: Trust::T1,
        trust_held_back: None,
        confinement: Default::default(),
        profile: Profile::P2,
        policy: &policy,
        policy_file: "policy.yaml",
        allow: &[],
        params: &params,
        runner: None,
        trigger: None,
        rules: Rules {
            console: false,
            operator: OPERATOR.into(),
            account: "root".into(),
            min_strength: policy.approval.min_strength,
            two_person: policy.approval.two_person,
            agent: false,
            signers: signers(),
            approval_timeout: None,
        },
        environment: RunEnvironment { programs: programs.into(), ..RunEnvironment::default() },
        last_success_at: None,
        warnings: Vec::new(),
        now: moment(0, None).wall,
    };
    adjust(&mut request);
    Preflight::of(request)
}

pub(crate) struct Driver {
    pub(crate) run: Run,
    pub(crate) now: Moment,
    /// What has been accepted, after the start.
    pub(crate) journal: Vec<(Moment, Event)>,
    nonce: u32,
}

impl Driver {
    pub(crate) fn of(body: &str) -> Self {
        Self::under("allow: ['*']", body)
    }

    pub(crate) fn under(policy: &str, body: &str) -> Self {
        Self::begin(preflight(record(body), policy, Profile::P2, &[]).unwrap())
    }

    pub(crate) fn with_agent(body: &str) -> Self {
        Self::adjusted(body, |start| {
            (start.rules.agent, start.mode.proposer) = (true, Proposer::Agent)
        })
    }

    pub(crate) fn adjusted(body: &str, adjust: impl FnOnce(&mut Start)) -> Self {
        Self::running(record(body), adjust)
    }

    pub(crate) fn running(record: Arc<Record>, adjust: impl FnOnce(&mut Start)) -> Self {
        let mut start = preflight(record, "allow: ['*']", Profile::P2, &[]).unwrap();
        adjust(&mut start);
        Self::begin(start)
    }

    pub(crate) fn begin(start: Start) -> Self {
        let now = moment(0, Some(0));
        Self { run: Run::begin(now, start).unwrap(), now, journal: Vec::new(), nonce: 0 }
    }

    pub(crate) fn send(&mut self, event: Event) -> Result<(), Refusal> {
        self.apply(event).map(drop)
    }

    pub(crate) fn apply(&mut self, event: Event) -> Result<Applied, Refusal> {
        self.run.apply(self.now, &event).inspect(|_| self.journal.push((self.now, event)))
    }

    pub(crate) fn open_gate(&mut self) -> Digest {
        self.nonce += 1;
        self.send(Event::GateOpened { nonce: self.nonce.to_string(), snapshot: snapshot("main") })
            .unwrap();
        self.run.open().unwrap().digest
    }

    pub(crate) fn answer(&mut self, answer: Answer) -> Result<(), Refusal> {
        self.send(Event::Decided(typed(self.run.open().unwrap().digest, answer)))
    }

    pub(crate) fn approve(&mut self) -> Digest {
        let gate = self.open_gate();
        self.answer(Answer::Approve).unwrap();
        gate
    }

    pub(crate) fn resume(&mut self) -> Result<(), Refusal> {
        self.send(Event::Resumed { by: OPERATOR.into() })
    }

    pub(crate) fn dispatch(&mut self, database: &str) -> Result<Order, Refusal> {
        self.dispatch_in(snapshot(database))
    }

    pub(crate) fn dispatch_in(&mut self, snapshot: Snapshot) -> Result<Order, Refusal> {
        let Effect::Dispatch(order) = self.run.effect() else { panic!("{:#?}", self.run.report()) };
        let event = Event::Dispatched {
            assessment: Default::default(),
            attempt: order.attempt.clone(),
            snapshot: Some(snapshot),
        };
        let Applied::Dispatched(permit) = self.apply(event)? else { panic!("there is no permit") };
        Ok(permit.spend())
    }

    /// Runs the next command, which prints `stdout`, and returns its command line.
    pub(crate) fn execute(&mut self, exit: Exit, stdout: &str) -> String {
        let order = self.dispatch("main").unwrap();
        self.send(finished(&order, exit, stdout)).unwrap();
        order.call.command.to_string()
    }

    pub(crate) fn succeed(&mut self, stdout: &str) -> String {
        self.execute(Exit::Code(0), stdout)
    }

    pub(crate) fn standing(&self) -> (State, &str) {
        let position = self.run.position();
        let steps = self.run.start().record.runbook().steps.iter();
        (self.run.state(), steps.map(|step| &step.id).find(|id| **id == position).unwrap())
    }
}

pub(crate) fn finished(order: &Order, exit: Exit, stdout: &str) -> Event {
    let (captures, reading) =
        order.read(&Output { stdout: Some(stdout.as_bytes()), ..Output::default() });
    let observation = Box::new(Observation { captures, reading, ..Observation::of(exit) });
    Event::Finished { attempt: order.attempt.clone(), observation }
}
