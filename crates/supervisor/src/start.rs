//! Everything that is fixed when a run starts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use runbooks_record::alert::Alert;
use runbooks_record::policy::ModelPlace;
use runbooks_record::runner::{Bundle, TriggerKind};
use runbooks_record::tools::System;
use runbooks_record::{
    Allowlist, Amendments, Capability, Digest, Grant, Profile, Record, Risk, Runbook, Trust, Value,
};
use serde::{Deserialize, Serialize};

use crate::{
    Confinement, Edition, Mode, Owner, Parent, Piece, Proposer, Rules, RunsIn, Stays, Stored,
};

/// The first entry of a journal. A replay depends on nothing else, whatever has changed since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    #[serde(default)]
    pub edition: Edition,
    #[serde(default, skip_serializing_if = "Mode::is_default")]
    pub mode: Mode,
    pub run: String,
    pub record: Arc<Record>,
    #[serde(default, skip_serializing_if = "Amendments::is_empty")]
    pub amendments: Amendments,
    pub params: BTreeMap<String, Value>,
    /// The record's own lock, and those of the runbooks that it uses.
    pub locks: BTreeSet<String>,
    pub profile: Profile,
    pub confinement: Confinement,
    pub trust: Trust,
    /// Whose reviews that rests on: a list for each of its runbooks that has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Vec<String>>,
    pub allowlist: Allowlist,
    /// The part of it that `--allow` gave, which no edit of the policy's `allow` takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flags: Option<Vec<Grant>>,
    /// The source tree that declares its Runner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalog: Option<String>,
    pub rules: Rules,
    #[serde(rename = "surroundings")]
    pub environment: Stored<RunEnvironment>,
    /// A keyed hash of each variable whose value is withheld.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bound: BTreeMap<String, Digest>,
    pub last_success_at: Option<Timestamp>,
    pub warnings: Vec<String>,
    /// The Runner that it is a run of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<Arc<Bundle>>,
    /// The Runner's model, if the policy defines it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelPlace>,
    /// What had the service start it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Triggered>,
    /// Why its family was started, beyond who asked.
    #[serde(default, skip_serializing_if = "Asked::is_empty")]
    pub asked: Asked,
    /// The hosts of each group that it reads.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The run whose writes it undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    /// For a child or an undo: the run that its family began with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// All that such a run does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pieces: Vec<Piece>,
    /// What an undo will not undo.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stays: Vec<Stays>,
}

impl Start {
    /// What the versions of a runbook, or of a Runner, have in common. Only a runbook's has a `/`.
    pub fn name(&self) -> String {
        self.runner.as_ref().map_or_else(
            || self.record.runbook().reference().name(),
            |bundle| bundle.runner.name.clone(),
        )
    }

    /// Who a Runner's spending is counted for: the first of its owners, so that sums add up.
    pub fn owner(&self) -> Option<&str> {
        Some(self.runner.as_ref()?.runner.owners.first()?.name())
    }

    /// What the policy must allow for its Runner's workspace, if it has one.
    pub fn workspace_right(&self) -> Option<Capability> {
        self.runner.as_ref()?.workspace_right(self.record.runbook())
    }

    /// Whether the service started it, or its family.
    pub fn is_unattended(&self) -> bool {
        self.mode.owner == Owner::Service
            || (self.mode.owner == Owner::Parent && self.rules.console)
    }

    /// The run whose folder it works in.
    pub fn origin(&self) -> &str {
        self.origin.as_deref().unwrap_or(&self.run)
    }

    /// A run of the same family, with the same rights and rules. It has no agent.
    pub(crate) fn linked(&self, run: &str, owner: Owner, pieces: Vec<Piece>) -> Self {
        Self {
            edition: Edition::LATEST,
            mode: Mode { proposer: Proposer::Person, runs_in: self.mode.runs_in, owner },
            run: run.into(),
            record: self.record.clone(),
            amendments: self.amendments.clone(),
            params: BTreeMap::new(),
            locks: BTreeSet::new(),
            profile: self.profile,
            confinement: self.confinement.clone(),
            trust: self.trust,
            reviewers: self.reviewers.clone(),
            allowlist: self.allowlist.clone(),
            flags: self.flags.clone(),
            catalog: self.catalog.clone(),
            rules: self.rules.clone(),
            environment: self.environment.clone(),
            bound: self.bound.clone(),
            last_success_at: self.last_success_at,
            warnings: Vec::new(),
            runner: self.runner.clone(),
            model: None,
            trigger: None,
            asked: self.asked.clone(),
            groups: BTreeMap::new(),
            parent: None,
            undoes: None,
            origin: Some(self.origin().into()),
            pieces,
            stays: Vec::new(),
        }
    }

    /// The first edition stated no mode.
    pub(crate) fn implied_mode(&self) -> Mode {
        let (proposer, runs_in) = match (&self.runner, &self.confinement.sandbox) {
            (Some(_), _) => (Proposer::Runner, RunsIn::Sandbox),
            (None, Some(_)) => (Proposer::ContainedAgent, RunsIn::Host),
            _ if self.rules.agent => (Proposer::Agent, RunsIn::Host),
            _ => (Proposer::Person, RunsIn::Host),
        };
        let owner = if self.trigger.is_some() { Owner::Service } else { Owner::Operator };
        Mode { proposer, runs_in, owner }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Triggered {
    pub kind: TriggerKind,
    /// What a webhook sent. It is shown to the agent as data, and is used for nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    /// It is shown as data. A run is told when it resolves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alert: Option<Alert>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// Set if the service runs it as a runbook that its policy offers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offered: Option<Offered>,
}

impl Asked {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The name of the file in `triggers/` that started it.
    pub fn trigger(&self) -> Option<&str> {
        self.offered.as_ref()?.trigger.as_deref()
    }
}

/// The run whose agent started this one through the Gateway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub run: String,
    pub runner: Option<String>,
    /// The last that the agent said before its call. It is shown as data.
    pub said: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offered {
    pub trigger: Option<String>,
    pub pool: Option<String>,
    /// The host and the home that made its preflight, and that have its folder. Its commands may act
    /// on that host, so it never moves.
    pub machine: String,
}

/// Where the run's commands execute, and what they are given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunEnvironment {
    pub host: String,
    pub cwd: String,
    pub run_dir: String,
    /// What every step starts from.
    pub env: BTreeMap<String, Variable>,
    pub programs: BTreeMap<String, Program>,
    /// The operator's variables that steps may have beyond those of their programs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub passed: BTreeMap<String, Variable>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub systems: Option<Systems>,
}

/// What the run's Gateway reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Systems {
    /// The catalog's folder, where their commands start.
    pub folder: String,
    pub defined: Vec<System>,
}

impl RunEnvironment {
    /// What a step of `runbook` knows as `run.files`. On another host they are there for one step.
    pub fn files_folder(&self, runbook: &Runbook, run: &str, is_elsewhere: bool) -> String {
        let Runbook { publisher, slug, version, .. } = runbook;
        match (is_elsewhere, self.run_dir.rsplit_once('/')) {
            (false, Some((above, _))) => format!("{above}/files/{publisher}.{slug}@{version}"),
            _ => format!("/tmp/runbooks-{run}"),
        }
    }

    /// Each secret that a system names. A catalog may name one, but only the operator can grant it.
    pub fn system_secrets(&self) -> impl Iterator<Item = (&System, &str, Capability)> {
        let systems = self.systems.iter().flat_map(|systems| &systems.defined);
        systems.flat_map(|system| {
            let named = move |name| Some((system, name, format!("secret:{name}").parse().ok()?));
            system.secrets().into_iter().filter_map(named)
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &Variable)> {
        let of_programs = self.programs.values().flat_map(|program| &program.env);
        self.passed.iter().chain(&self.env).chain(of_programs)
    }

    pub fn system(&self, name: &str) -> Option<&System> {
        self.systems.as_ref()?.defined.iter().find(|system| system.name == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// Where it was found on PATH. Empty for one that is looked for when its step starts.
    pub path: String,
    /// What is executed for it, which may lie behind a wrapper.
    pub start: String,

    /// Its cluster, database or account when the run started, by risk as in `env_by_risk`.
    pub targets: BTreeMap<Risk, BTreeMap<String, String>>,
    /// Set for steps of each risk or above, until the next one that is listed.
    pub env_by_risk: BTreeMap<Risk, BTreeMap<String, Variable>>,
    /// Given only to steps that declare the program.
    pub env: BTreeMap<String, Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variable {
    Value(String),
    /// It may hold a credential, so only this masked form is recorded.
    Withheld(String),
    /// The policy's secret of this name.
    Secret(String),
}

impl Variable {
    pub fn shown(&self) -> &str {
        match self {
            Self::Value(text) | Self::Withheld(text) => text,
            Self::Secret(_) => "***",
        }
    }
}
