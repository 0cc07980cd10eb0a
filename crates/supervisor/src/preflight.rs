//! Everything that can be known before step one. One obstacle refuses the whole run.

mod foresight;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use foresight::Foreseen;
use foresight::Foresight;
use jiff::Timestamp;
use runbooks_record::policy::{Policy, Strength};
use runbooks_record::runner::Bundle;
use runbooks_record::{
    Action, Allowlist, Amendments, Code, Digest, Grant, Kind, Problem, Profile, Record, Runbook,
    Step, Trust, Value, ValueSpec, Verdict, did_you_mean, password, text,
};

use crate::call::assess_tool;
use crate::{
    Asked, Confinement, Edition, Mode, Owner, Proposer, Rules, RunEnvironment, Start, Triggered,
    Variable, Work,
};

/// What the operator asked for, and what the driver found on this machine.
pub struct Request<'a> {
    pub run: String,
    pub mode: Mode,
    pub record: Arc<Record>,
    pub amendments: Amendments,
    pub trust: Trust,
    /// Why the trust is no higher, and what would raise it.
    pub trust_held_back: Option<Problem>,
    /// What the adapter really enforces.
    pub profile: Profile,
    pub confinement: Confinement,
    pub policy: &'a Policy,
    /// Where the policy is, for the fixes.
    pub policy_file: &'a str,
    pub allow: &'a [Grant],
    pub params: &'a [(String, String)],
    /// The hosts of each group that the runbook reads, of those that could be listed.
    pub groups: BTreeMap<String, Vec<String>>,
    pub rules: Rules,
    pub environment: RunEnvironment,
    pub last_success_at: Option<Timestamp>,
    pub warnings: Vec<String>,
    pub runner: Option<Arc<Bundle>>,
    pub trigger: Option<Triggered>,
    pub now: Timestamp,
}

/// The result of a preflight. A run can start from it only if there is no obstacle.
pub struct Preflight {
    start: Start,
    /// With its amendments.
    record: Arc<Record>,
    obstacles: Vec<Problem>,
    commands: Vec<Foreseen>,
}

impl Preflight {
    pub fn of(request: Request<'_>) -> Self {
        let mut obstacles = Vec::new();
        let runbook = request.record.runbook();
        let allowlist = allowlist(&request, &mut obstacles);
        standing(&request, &mut obstacles);

        let amended = request.record.amended(&request.amendments);
        approvers(&request, &amended, &mut obstacles);
        let params = params(runbook, request.params, &mut obstacles);
        let Request {
            run,
            record,
            amendments,
            trust,
            profile,
            confinement,
            policy,
            rules,
            environment,
            last_success_at,
            warnings,
            runner,
            trigger,
            groups,
            ..
        } = request;
        let start = Start {
            model: runner
                .as_ref()
                .and_then(|it| Some(policy.models.get(&it.runner.model)?.place.clone())),
            edition: Edition::LATEST,
            mode: request.mode,
            run,
            record,
            amendments,
            params,
            locks: BTreeSet::new(),
            profile,
            confinement,
            trust,
            allowlist,
            flags: Some(request.allow.into()),
            catalog: None,
            reviewers: Vec::new(),
            rules,
            environment: environment.into(),
            bound: BTreeMap::new(),
            last_success_at,
            warnings,
            runner,
            trigger,
            asked: Default::default(),
            groups,
            parent: None,
            undoes: None,
            origin: None,
            pieces: Vec::new(),
            stays: Vec::new(),
        };
        obstacles.extend(beyond_children(&start));
        let mut foresight = Foresight::of(&start, amended.runbook(), &policy.knowledge);
        // A missing parameter has its own obstacle, and explains any lock that has no name.
        if obstacles.iter().any(|obstacle| obstacle.code.is_of_a_parameter())
            || start.groups.len() < start.record.runbook().groups().len()
        {
            foresight.obstacles.retain(|obstacle| obstacle.code != Code::Lock);
        }
        obstacles.extend(foresight.obstacles);
        // The service has such runs wait their turn instead.
        let remembers =
            start.runner.iter().filter(|it| it.runner.memory && start.mode.owner != Owner::Service);
        foresight.locks.extend(remembers.map(|it| format!("memory of {}", it.runner.name)));
        let unread =
            by_cause(foresight.unread).into_iter().map(|(why, steps)| format!("in {steps}, {why}"));
        let warnings = start.warnings.into_iter().chain(unread).collect();
        Self {
            start: Start { locks: foresight.locks, warnings, ..start },
            record: amended,
            obstacles,
            commands: foresight.commands,
        }
    }

    pub fn obstacles(&self) -> &[Problem] {
        &self.obstacles
    }

    /// Records what the run's rights rest on, for the driver to look at again.
    pub fn rest_on(&mut self, catalog: Option<String>, reviewers: Vec<Vec<String>>, asked: Asked) {
        (self.start.catalog, self.start.reviewers, self.start.asked) = (catalog, reviewers, asked);
    }

    /// Adds a reason that only the driver can know.
    pub fn object(&mut self, obstacle: Problem) {
        self.obstacles.push(obstacle);
    }

    /// Adds reasons that make the others beside the point.
    pub fn object_first(&mut self, obstacles: Vec<Problem>) {
        self.obstacles.splice(..0, obstacles);
    }

    /// The run's commands, for the driver to hold against the files of this machine.
    pub fn commands(&self) -> &[Foreseen] {
        &self.commands
    }

    /// Adds what those commands turned out to need: more of the operator's variables, and `gaps`
    /// in what the kernel can hold them to. `obstacles` are what they lack.
    pub fn provide(
        &mut self,
        passed: BTreeMap<String, Variable>,
        gaps: Vec<String>,
        obstacles: Vec<Problem>,
    ) {
        // What is wrong with the record comes before what is wrong with how it was asked for.
        let is_asking = |obstacle: &Problem| {
            obstacle.code == Code::NoApprover || obstacle.code.is_of_a_parameter()
        };
        let at = self.obstacles.iter().position(is_asking).unwrap_or(self.obstacles.len());
        self.obstacles.splice(at..at, obstacles);
        let start = &mut self.start;
        if !passed.is_empty() {
            start.environment =
                RunEnvironment { passed, ..RunEnvironment::clone(&start.environment) }.into();
        }
        if !gaps.is_empty() {
            start.profile = start.profile.min(Profile::P2);
            start.confinement.gaps.extend(gaps);
            self.obstacles.retain(|obstacle| obstacle.code != Code::Profile);
            self.obstacles.extend(profile(
                start.record.runbook(),
                start.profile,
                &start.confinement,
            ));
        }
    }

    /// Ties the run to the values of its withheld variables.
    pub fn bind(&mut self, bound: BTreeMap<String, Digest>) {
        self.start.bound = bound;
    }

    /// What would be fixed for the run, for showing.
    pub fn draft(&self) -> &Start {
        &self.start
    }

    /// The record as it would run, with any strict flags and added gates.
    pub fn record(&self) -> &Arc<Record> {
        &self.record
    }

    pub fn pass(self) -> Result<Start, Vec<Problem>> {
        if self.obstacles.is_empty() { Ok(self.start) } else { Err(self.obstacles) }
    }

    /// A step of the record with its values filled in, if they are all known before the run.
    pub fn preview(&self, step: &Step) -> Option<Result<Work, String>> {
        foresight::preview(&self.start, step)
    }

    /// The list of one of the record's steps, if it is known before the run.
    pub fn items(&self, step: &Step) -> Option<Vec<String>> {
        foresight::items(&self.start, step)
    }
}

fn allowlist(request: &Request<'_>, obstacles: &mut Vec<Problem>) -> Allowlist {
    let (policy, file) = (request.policy, request.policy_file);
    let mut allowlist = policy.allowlist.clone();
    if !policy.locked {
        allowlist.allow.extend_from_slice(request.allow);
    } else if !request.allow.is_empty() {
        let fix = format!("leave out `--allow`; rights are added under `allow` in {file}");
        obstacles
            .push(Code::Locked.because("the policy is locked, so `--allow` cannot add to it", fix));
    }
    let mut needed_by = BTreeMap::new();
    for (path, step) in request.record.all_steps() {
        for capability in &step.capabilities {
            needed_by.entry(capability.clone()).or_insert_with(|| format!("step `{path}`"));
        }
    }
    for (system, _, capability) in request.environment.system_secrets() {
        needed_by.entry(capability).or_insert_with(|| format!("the system `{}`", system.name));
    }
    if let Some(right) =
        request.runner.as_ref().and_then(|it| it.workspace_right(request.record.runbook()))
    {
        needed_by.entry(right).or_insert_with(|| "its workspace".into());
    }
    for (capability, whom) in needed_by {
        let needs = format!("{whom} needs `{capability}`");
        obstacles.push(match allowlist.judge(&capability) {
            Verdict::Allowed => continue,
            Verdict::Denied(deny) => Code::CapabilityDenied.because(
                format!("{needs}, and the policy denies `{deny}`"),
                format!("a deny always wins; it is under `deny` in {file}"),
            ),
            Verdict::Missing => Code::CapabilityMissing.because(
                format!("{needs}, which is not allowed"),
                if policy.locked || request.mode.owner == Owner::Service {
                    format!("list `{capability}` under `allow` in {file}")
                } else {
                    format!("add `--allow {capability}`, or list it under `allow` in {file}")
                },
            ),
        });
    }
    allowlist
}

/// Each cause once, with the steps that have it, in words.
pub fn by_cause(found: impl IntoIterator<Item = (String, String)>) -> Vec<(String, String)> {
    const NAMED: usize = 3;
    let (mut causes, mut steps) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
    for (cause, step) in found {
        let known = steps.entry(cause.clone()).or_insert_with(|| {
            causes.push(cause);
            Vec::new()
        });
        let step = format!("`{step}`");
        if known.last() != Some(&step) {
            known.push(step);
        }
    }
    let in_words = |steps: &[String]| match steps {
        [only] => format!("step {only}"),
        [first @ .., last] if steps.len() <= NAMED + 1 => {
            format!("steps {} and {last}", first.join(", "))
        }
        _ => format!("steps {} and {} more", steps[..NAMED].join(", "), steps.len() - NAMED),
    };
    causes
        .into_iter()
        .map(|cause| {
            let steps = in_words(&steps[&cause]);
            (cause, steps)
        })
        .collect()
}

/// An agent, and a limit on calls, belong to one run. Neither can be shared among children.
fn beyond_children(start: &Start) -> Vec<Problem> {
    let (mut obstacles, steps) = (Vec::new(), start.record.all_steps());
    for (path, step) in steps.iter().filter(|(_, step)| step.has_child_runs()) {
        let inside =
            step.inner().into_iter().flat_map(|inner| inner.all_steps()).map(|(_, step)| step);
        for inner in inside.chain([*step]) {
            let is_limited =
                || assess_tool(inner, &start.environment).is_ok_and(|it| it.max_calls.is_some());
            let (why, fix) = match &inner.action {
                Action::Agent(_) if start.mode.proposer != Proposer::Person => (
                    "is for an agent",
                    "move it out of the block, or use `runbooks run`, where a person does it",
                ),
                Action::Tool(_) if is_limited() => (
                    "calls a tool whose scope has `maxCalls`",
                    "use a plain `for_each`, with no waves",
                ),
                _ => continue,
            };
            obstacles.push(Code::Agent.because(
                format!("`{}` {why}, and each item of `{path}` is a run of its own", inner.id),
                fix,
            ));
        }
    }
    obstacles
}

fn profile(runbook: &Runbook, enforced: Profile, confinement: &Confinement) -> Option<Problem> {
    let needed = runbook.min_runtime_profile;
    (needed > enforced).then(|| {
        Code::Profile.because(
            format!(
                "the runbook needs profile {needed}, and this way of running it enforces {enforced}"
            ),
            match &confinement.gaps[..] {
                [] => "run it where that profile is in force".into(),
                gaps => gaps.join("\n"),
            },
        )
    })
}

fn standing(request: &Request<'_>, obstacles: &mut Vec<Problem>) {
    let least = request.policy.min_trust;
    obstacles.extend(profile(request.record.runbook(), request.profile, &request.confinement));
    if request.trust < least {
        let (why, fix) = match &request.trust_held_back {
            Some(reason) => (format!(" because {}", reason.message), reason.fix.clone()),
            None => (String::new(), format!("lower `min_trust` in {}", request.policy_file)),
        };
        let message = format!(
            "the runbook's trust is {}{why}, and the policy asks for {least}",
            request.trust
        );
        obstacles.push(Code::Trust.because(message, fix));
    }
}

fn approvers(request: &Request<'_>, record: &Record, obstacles: &mut Vec<Problem>) {
    let (rules, strength) = (&request.rules, request.rules.approval_strength());
    let Some((gated, _)) = record
        .all_steps()
        .into_iter()
        .find(|(_, step)| step.is_gated() || (rules.agent && step.asks_a_person()))
    else {
        return;
    };
    if strength == Strength::Terminal
        || (strength == Strength::Console && rules.console)
        || rules.eligible_keys(request.now).next().is_some()
    {
        return;
    }
    let key = if strength == Strength::Presence { "FIDO2 key" } else { "key" };
    let whose =
        if rules.two_person { format!(" of anyone but {}", rules.operator) } else { String::new() };
    obstacles.push(Code::NoApprover.because(
        format!(
            "nobody could approve step `{gated}`: it takes a signature, and no {key}{whose} is enrolled"),
        "enrol one with `runbooks approver add NAME KEY.pub`",
    ));
}

fn params(
    runbook: &Runbook,
    given: &[(String, String)],
    obstacles: &mut Vec<Problem>,
) -> BTreeMap<String, Value> {
    let mut typed: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (name, value) in given {
        typed.entry(name).or_default().push(value);
    }
    for name in typed.keys().filter(|name| !runbook.params.contains_key(**name)) {
        let fix = did_you_mean(name, runbook.params.keys().map(String::as_str));
        let message = format!("the runbook has no parameter `{}`", text::excerpt(name));
        obstacles
            .push(Code::Parameter.because(message, fix.unwrap_or_else(|| "leave it out".into())));
    }
    let mut params = BTreeMap::new();
    for (name, spec) in &runbook.params {
        match (typed.get(name.as_str()), &spec.default) {
            (None, Some(default)) => drop(params.insert(name.clone(), default.clone())),
            (None, None) => {
                let about = spec
                    .description
                    .as_ref()
                    .map(|text| format!(" ({})", text.trim()))
                    .unwrap_or_default();
                let message = format!("parameter `{name}`{about} has no value");
                obstacles.push(
                    Code::ParameterMissing.because(message, format!("add `--param {name}=VALUE`")),
                );
            }
            (Some(texts), _) => match param(spec, texts) {
                Ok(value) => drop(params.insert(name.clone(), value)),
                Err(why) => {
                    obstacles.push(
                        Code::Parameter
                            .because(format!("parameter `{name}`: {}", why.message), why.fix),
                    );
                }
            },
        }
    }
    params
}

/// A list is given by repeating the parameter, as lines, or as a JSON array of strings.
pub fn param(spec: &ValueSpec, texts: &[&str]) -> Result<Value, Problem> {
    texts.iter().copied().try_for_each(password::refuse)?;
    if let (Kind::List, [text]) = (spec.kind, texts)
        && let Ok(items) = serde_json::from_str::<Vec<String>>(text)
    {
        return spec.read_given(&items);
    }
    spec.read_given(texts)
}
