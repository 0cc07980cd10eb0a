//! One thing in a registry, with all that is wrong with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use runbooks_record::runner::{
    Bundle, Declaration, Governance, Guide, Runner, SandboxProfile, Skill, Workspace,
    presumed_risk, scope_of,
};
use runbooks_record::tools::System;
use runbooks_record::{Capability, Checked, Code, Digest, Finding, Problem, Risk, text};
use runbooks_screen as screen;

use super::server::Sources;
use super::{Kind, Unattended};
use crate::{Entry, Stamps, files};

pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// The file that declares it.
    pub file: PathBuf,
    /// The findings of each of its files.
    pub reports: Vec<(PathBuf, Checked<()>)>,
    /// The skills, tools and sandbox that a Runner names.
    pub needs: Vec<Rc<Item>>,
    pub(super) place: PathBuf,
    /// Present unless it is malformed. Screening and its review may still find fault with it.
    pub sound: Option<Sound>,
    /// What a Runner's or a trigger's file says, even if it is malformed.
    pub(super) declaration: Option<Declaration>,
    /// Of its files, and of all that it names.
    pub(super) stamps: Arc<Stamps>,
}

pub struct Sound {
    pub hash: Digest,
    pub description: String,
    pub content: Content,
}

pub enum Content {
    Runner(Box<Declared>),
    Trigger(Box<Unattended>),
    /// With its files, by relative path.
    Guide(Guide, BTreeMap<String, String>),
    /// With the source of its server, if that is in the catalog.
    System(Box<System>, Sources),
    Sandbox(SandboxProfile),
}

impl Content {
    /// The runbook that a Runner or a trigger runs.
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Runner(declared) => Some(&declared.entry),
            Self::Trigger(unattended) => Some(&unattended.entry),
            _ => None,
        }
    }
}

impl Item {
    pub(super) fn new(root: &Path, kind: Kind, name: &str) -> Self {
        let (file, place) = (kind.file(root, name), kind.place(root, name));
        let (reports, needs) = (Vec::new(), Vec::new());
        let mut stamps = Stamps::begin();
        stamps.add_all(if kind == Kind::Skill { place.clone() } else { file.clone() });
        let (sound, declaration, stamps) = (None, None, stamps.into());
        Self { kind, name: name.into(), file, place, reports, needs, sound, declaration, stamps }
    }

    /// The bytes of its file. A pipe is refused, since reading one might never end.
    pub(super) fn read(&self) -> Result<Vec<u8>, Problem> {
        if self.file.is_file() {
            return files::read(&self.file);
        }
        let message = format!("{} is missing, or is not a file", self.file.display());
        Err(Code::MissingFile
            .because(message, format!("write it, or remove {}", self.place.display())))
    }

    /// Keeps what was found in its file. The `remarks` leave it sound, even if they are errors.
    pub(super) fn conclude(&mut self, checked: Checked<Sound>, remarks: Vec<Finding>) {
        let Checked { value, mut findings, source } = checked;
        findings.extend(remarks);
        self.reports.insert(0, (self.file.clone(), Checked::new(None, findings, source)));
        self.sound = value;
    }

    pub(super) fn fail(&mut self, Problem { code, message, fix }: Problem) {
        let finding = Finding::error(code.word(), 0..0, message, fix);
        self.conclude(Checked::new(None, vec![finding], String::new()), Vec::new());
    }

    /// What a review of it is bound to, unless it is malformed.
    pub fn hash(&self) -> Option<Digest> {
        self.sound.as_ref().map(|sound| sound.hash)
    }

    pub(super) fn system(&self) -> Option<&System> {
        if let Content::System(system, _) = &self.sound.as_ref()?.content {
            Some(system)
        } else {
            None
        }
    }

    pub fn is_valid(&self) -> bool {
        self.problems().all(|(finding, _)| !finding.is_error())
    }

    pub fn with_needs(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.needs.iter().map(AsRef::as_ref))
    }

    pub fn governance(&self) -> Option<Governance> {
        match self.sound.as_ref().map(|sound| &sound.content) {
            Some(Content::Guide(guide, _)) => Some(guide.governance.clone()),
            _ => self.declaration.as_ref().map(|it| it.governance.clone()),
        }
    }

    /// Each finding, and the same with its file and line in the message.
    pub fn problems(&self) -> impl Iterator<Item = (&Finding, Problem)> {
        self.reports.iter().flat_map(|(file, checked)| {
            checked.located().map(move |(line, finding)| {
                let message = format!("{}:{line}: {}", file.display(), finding.message);
                (finding, Code::named(finding.code).because(message, &finding.fix))
            })
        })
    }

    /// Its first error, other than what screening caught.
    pub fn fault(&self) -> Option<Problem> {
        let mut faults = self.problems().filter(|(found, _)| found.is_error() && !is_catch(found));
        faults.next().map(|(_, problem)| problem)
    }

    /// The errors that screening raised, in it or in what it needs.
    pub fn catches(&self) -> impl Iterator<Item = &Finding> {
        self.findings().filter(|finding| finding.is_error() && is_catch(finding))
    }

    /// Its own, and those of what it needs.
    pub(super) fn findings(&self) -> impl Iterator<Item = &Finding> {
        let reports = self.with_needs().flat_map(|item| &item.reports);
        reports.flat_map(|(_, checked)| &checked.findings)
    }

    pub(super) fn review_command(&self) -> String {
        format!("runbooks review {}", text::shell_word(&self.place.to_string_lossy()))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.folder(), self.name)
    }
}

pub(super) fn is_catch(finding: &Finding) -> bool {
    screen::RULES.iter().any(|rule| rule.code == finding.code)
}

pub struct Declared {
    pub runner: Runner,
    pub entry: Entry,
    /// The risk of each of its tools that is defined.
    pub risks: BTreeMap<Capability, Risk>,
    pub sandbox: Option<SandboxProfile>,
    /// What came of fetching its runbook.
    pub(super) warnings: Vec<String>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) systems: Vec<System>,
    pub(super) reviews: Vec<runbooks_record::Review>,
}

impl Declared {
    pub(super) fn risk(&self) -> Risk {
        highest(&self.runner, &self.risks).max(self.entry.record.risk())
    }

    /// What its steps and its workspace need, and the secrets of the systems that they reach.
    pub(super) fn needs(&self) -> BTreeSet<Capability> {
        let mut declared = self.entry.record.runbook().capabilities.clone();
        let checked_out = self.systems.iter().find(|system| {
            self.runner.workspace.as_ref().is_some_and(|it| it.system == system.name)
        });
        declared.extend(checked_out.and_then(|system| Workspace::right(system, declared.iter())));
        let is_reached = |system: &&System| {
            declared.iter().filter_map(scope_of).any(|(name, _)| name == system.name)
        };
        let secrets = self.systems.iter().filter(is_reached).flat_map(System::secrets);
        let secrets = secrets.filter_map(|name| format!("secret:{name}").parse().ok());
        declared.iter().cloned().chain(secrets).collect()
    }

    pub(super) fn bundle(&self, hash: Digest) -> Option<Bundle> {
        let (runner, skills, systems) =
            (self.runner.clone(), self.skills.clone(), self.systems.clone());
        let reviews =
            self.reviews.iter().filter(|review| review.content_hash == hash).cloned().collect();
        Some(Bundle { runner, skills, systems, sandbox: self.sandbox.clone()?, hash, reviews })
    }
}

pub(super) fn highest(runner: &Runner, defined: &BTreeMap<Capability, Risk>) -> Risk {
    let risks = runner.allowed_tools.iter().map(|tool| risk_of(tool, defined));
    risks.max().unwrap_or(Risk::ReadOnly)
}

pub(super) fn risk_of(tool: &Capability, defined: &BTreeMap<Capability, Risk>) -> Risk {
    defined.get(tool).copied().unwrap_or_else(|| presumed_risk(tool))
}
