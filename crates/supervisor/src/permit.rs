//! The right to start one command or make one call, once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use runbooks_record::tools::ToolPermit;
use runbooks_record::{Capability, Runbook, Step, Template, limits};
use serde::{Deserialize, Serialize};

use crate::values::Values;
use crate::{Call, Command, Proposal, Snapshot, Start};

/// One dispatch: an attempt of a step, and which of its items.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptId {
    pub step: String,
    pub number: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
}

/// The command that the supervisor would allow next.
#[derive(Clone, Debug)]
pub struct Order {
    pub attempt: AttemptId,
    pub call: Call,
    pub timeout: Duration,
    /// Bytes of output that the journal will still keep for this attempt.
    pub keep: usize,
    /// The gated step on whose behalf this one is run again.
    pub recheck_for: Option<String>,
    /// The file that each capture reads, if it reads one.
    pub capture_files: BTreeMap<String, String>,
    pub(crate) checks: Checks,
    pub(crate) runbook: Arc<Runbook>,
    pub(crate) index: usize,
    /// The changes that its dispatch was judged with, if it proposes any.
    pub(crate) tree: Option<String>,
}

/// The parts of `expect` that look at the output, with their values filled in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Checks {
    pub(crate) stdout: Option<String>,
    pub(crate) matches: Option<String>,
    pub(crate) not_matches: Option<String>,
}

impl Order {
    pub(crate) fn render(
        runbook: &Arc<Runbook>,
        index: usize,
        attempt: AttemptId,
        values: Values<'_>,
    ) -> Result<Self, String> {
        let step = &runbook.steps[index];
        let expand = |template: &Option<Template>, quote| {
            template.as_ref().map(|t| values.expand(t, limits::VALUE_BYTES, quote)).transpose()
        };
        let checks = match &step.expect {
            None => Checks::default(),
            Some(expect) => Checks {
                stdout: expand(&expect.stdout, str::to_owned)?,
                matches: expand(&expect.matches, regex::escape)?,
                not_matches: expand(&expect.not_matches, regex::escape)?,
            },
        };
        let capture_files = (step.capture.iter())
            .filter_map(|(name, capture)| Some((name, capture.file()?)))
            .map(|(name, path)| Ok((name.clone(), values.text(path, limits::ARGUMENT_BYTES)?)))
            .collect::<Result<_, String>>()?;
        let call = Call::render(step, values)?;
        Ok(Self { capture_files, checks, ..Self::unchecked(runbook, index, attempt, call) })
    }

    /// An order with nothing to check or capture.
    pub(crate) fn unchecked(
        runbook: &Arc<Runbook>,
        index: usize,
        attempt: AttemptId,
        call: Call,
    ) -> Self {
        Self {
            attempt,
            call,
            timeout: runbook.steps[index].command_timeout(),
            keep: limits::OUTPUT_KEPT_BYTES,
            recheck_for: None,
            capture_files: BTreeMap::new(),
            checks: Checks::default(),
            runbook: runbook.clone(),
            index,
            tree: None,
        }
    }

    /// The runbook that its step is from.
    pub fn runbook(&self) -> &Runbook {
        &self.runbook
    }

    pub fn step(&self) -> &Step {
        &self.runbook.steps[self.index]
    }
}

/// An order whose dispatch the supervisor has accepted. Starting the command spends it.
///
/// It cannot be made from an order, or copied:
///
/// ```compile_fail
/// fn forge(order: runbooks_supervisor::Order) -> runbooks_supervisor::Permit {
///     runbooks_supervisor::Permit(order)
/// }
/// ```
///
/// ```compile_fail
/// fn twice(permit: &runbooks_supervisor::Permit) -> runbooks_supervisor::Permit {
///     permit.clone()
/// }
/// ```
#[must_use]
#[derive(Debug)]
pub struct Permit(pub(crate) Box<Order>);

impl Permit {
    pub fn order(&self) -> &Order {
        &self.0
    }

    pub fn spend(self) -> Order {
        *self.0
    }
}

impl ToolPermit for Permit {
    fn spend_on(self, tool: &str, _: &str) -> bool {
        matches!(&self.0.call.command, Command::Tool { name, .. } if name.to_string() == tool)
    }

    fn tree(&self) -> Option<&str> {
        self.0.tree.as_deref()
    }
}

/// An agent's call that the supervisor has permitted. Making the call spends it.
#[derive(Debug)]
pub struct CallPermit {
    id: String,
    needs: BTreeSet<Capability>,
    tree: Option<String>,
}

impl CallPermit {
    pub(crate) fn of(call: &Proposal, snapshot: Option<&Snapshot>) -> Self {
        let tree = snapshot.and_then(Snapshot::tree).map(String::from);
        Self { id: call.id.clone(), needs: call.assessment.capabilities.clone(), tree }
    }

    pub fn id(&self) -> &str {
        &self.id
    }
}

impl ToolPermit for CallPermit {
    fn spend_on(self, _: &str, scope: &str) -> bool {
        self.needs.iter().any(|need| need.as_str() == scope)
    }

    fn tree(&self) -> Option<&str> {
        self.tree.as_deref()
    }
}

/// What comes of an event that is accepted.
#[derive(Debug)]
pub enum Applied {
    Noted,
    Dispatched(Permit),
    /// A child or an undo, whose first entry must commit with the event.
    Linked(Box<Start>),
    /// The three verdicts on an agent's call.
    Permitted(CallPermit),
    Gated,
    Denied(String),
}
