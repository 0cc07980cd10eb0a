//! An agent's calls, from proposal to verdict.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use runbooks_gateway::{NOTHING_TO_PROPOSE, Workspace};
use runbooks_record::tools::Changes;
use runbooks_record::{Digest, Knowledge, Risk};
use runbooks_store::{Error, Ledger};
use runbooks_supervisor::{
    Applied, CallOutcome, CallPermit, Event, Observation, Proposal, Purpose, Run, Snapshot, Tool,
    ToolCall, Work,
};

use super::{Asker, briefing, off_limits, own_program};
use crate::mask::Mask;
use crate::revocation::Revocations;
use crate::{snapshot, workspace};

pub(super) struct Calls {
    knowledge: Knowledge,
    pub(super) revocations: Revocations,
    off_limits: Vec<PathBuf>,
    workspace: Option<Arc<Workspace>>,
    /// Each with the attempt that it was made in.
    at_gate: Vec<(ToolCall, Asker, Option<usize>)>,
    pub(super) outside: VecDeque<Outside>,
    /// The ids of writes that the Gateway has been permitted, and has not seen out.
    pub(super) writing: HashSet<String>,
}

/// What a contained agent has been permitted, and the driver has yet to carry out.
pub(crate) enum Outside {
    Command(OutsideCommand),
    Runbook(OutsideRunbook),
}

pub(crate) struct OutsideRunbook {
    pub(crate) permit: CallPermit,
    pub(crate) tool: Tool,
    pub(crate) reply: Sender<Result<(bool, String), String>>,
}

pub(crate) struct OutsideCommand {
    pub(crate) permit: CallPermit,
    pub(crate) command: String,
    pub(crate) reply: Sender<Result<Observation, String>>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Pace {
    /// It changed nothing outside, so its record may wait to share a commit.
    Batched,
    Alone,
}

impl Calls {
    pub(super) fn new(
        knowledge: Knowledge,
        off_limits: Vec<PathBuf>,
        revocations: Revocations,
        workspace: Option<Arc<Workspace>>,
    ) -> Self {
        let (at_gate, outside, writing) = Default::default();
        Self { knowledge, revocations, off_limits, workspace, at_gate, outside, writing }
    }

    pub(super) fn propose(
        &mut self,
        ledger: &mut Ledger,
        mask: &Mask,
        call: ToolCall,
        asker: Asker,
    ) -> Result<Pace, Error> {
        let (run, place) = (ledger.run(), &ledger.run().start().environment);
        let mut proposal = call.assess(run.step(), &self.knowledge, &own_program());
        if run.task().is_some()
            && matches!(proposal.kind, Purpose::Shell | Purpose::Tool | Purpose::Gateway)
        {
            let barred = off_limits::check(&call, &self.off_limits, place)
                .or_else(|| snapshot::drift(place, run.step()))
                .or_else(|| self.revocations.check(run, run.step(), &proposal.assessment).err());
            proposal.kind = barred.map_or(proposal.kind, Purpose::Barred);
        }
        let masked = mask.text(&proposal.text);
        // Any part of a command could be hidden behind the mask.
        if std::mem::replace(&mut proposal.text, masked) != proposal.text
            && run.step().risk().needs_gate()
            && matches!(proposal.kind, Purpose::Shell | Purpose::Tool | Purpose::Gateway)
        {
            proposal.kind = Purpose::Barred(
                "it holds a credential, which a gate would have to show; name a variable instead"
                    .into(),
            );
        }
        let changes = match self.changes(&proposal, mask) {
            Ok(changes) => changes,
            Err(why) => {
                proposal.kind = Purpose::Barred(why);
                None
            }
        };
        let snapshot = match (run.has_approved_call(), proposal.risk()) {
            (true, _) => Some(snapshot::attempt(run)),
            (false, Risk::ReadOnly) => None,
            // For whoever may have to settle a doubt about it.
            (false, _) => Some(Snapshot {
                target: snapshot::target(place, run.step(), proposal.work().call()),
                ..Snapshot::default()
            }),
        };
        let snapshot = snapshot.map(|snapshot| Snapshot { changes, ..snapshot });
        let is_step = proposal.kind == Purpose::Step;
        let is_write = proposal.kind == Purpose::Gateway && proposal.assessment.write.is_some();
        let pace = match (&proposal.kind, &proposal.assessment.write) {
            (Purpose::Own | Purpose::Gateway, None) => Pace::Batched,
            _ => Pace::Alone,
        };
        let event = Event::Proposed { call: Box::new(proposal), snapshot };
        let applied = if pace == Pace::Batched {
            ledger.note_event(event)
        } else {
            ledger.commit_event(&event)
        };
        let run = ledger.run();
        match (applied, asker, &call.tool) {
            (Ok(Applied::Gated), asker, _) => {
                self.at_gate.push((call, asker, run.task_number()));
                return Ok(Pace::Alone);
            }
            (
                Ok(Applied::Permitted(permit)),
                Asker::Command(reply),
                Tool::Shell { command, .. },
            ) if !is_step => {
                self.outside.push_back(Outside::Command(OutsideCommand {
                    permit,
                    command: command.clone(),
                    reply,
                }));
            }
            (Ok(Applied::Permitted(permit)), Asker::Runbook(reply), tool) => {
                self.outside.push_back(Outside::Runbook(OutsideRunbook {
                    permit,
                    tool: tool.clone(),
                    reply,
                }));
                return Ok(Pace::Alone);
            }
            (Ok(Applied::Permitted(permit)), Asker::Gateway(reply), _) => {
                let is_sent = reply.send(Ok(permit)).is_ok();
                self.writing.extend((is_sent && is_write).then_some(call.id));
            }
            (Ok(Applied::Permitted(_)), Asker::Hook(reply), _) => drop(reply.send(Ok(()))),
            (Err(Error::Refused(_)), Asker::Hook(reply), _) if is_step => drop(reply.send(Ok(()))),
            (Ok(Applied::Denied(why)), asker, _) => asker.deny(run, &why),
            (Err(Error::Refused(why)), asker, _) if !is_step => asker.deny(run, &why.to_string()),
            (Ok(_) | Err(Error::Refused(_)), asker, _) => {
                asker.deny(run, "run that in your own shell")
            }
            (Err(error), ..) => return Err(error),
        }
        Ok(pace)
    }

    fn changes(&self, proposal: &Proposal, mask: &Mask) -> Result<Option<Box<Changes>>, String> {
        let workspace = self
            .workspace
            .as_deref()
            .filter(|_| proposal.kind == Purpose::Gateway && proposal.risk() > Risk::ReadOnly);
        let work = workspace.map(|_| proposal.work());
        match workspace::changes(workspace, work.as_ref().and_then(Work::call), mask)? {
            Some(changes) if changes.is_empty() => Err(NOTHING_TO_PROPOSE.into()),
            changes => Ok(changes.map(|changes| changes.unshown().into())),
        }
    }

    /// Proposes again the call that a person has just approved, if its asker has waited.
    pub(super) fn make_approved(
        &mut self,
        ledger: &mut Ledger,
        mask: &Mask,
    ) -> Result<bool, Error> {
        let number = ledger.run().task_number().filter(|_| ledger.run().has_approved_call());
        let is_due = |(_, asker, made_in): &(_, Asker, _)| asker.can_wait() && *made_in == number;
        let Some(index) = self.at_gate.iter().position(is_due) else { return Ok(false) };
        let (call, asker, _) = self.at_gate.remove(index);
        self.propose(ledger, mask, call, asker).map(|_| true)
    }

    /// Answers those who cannot wait, now that their gate can be found, and those whose attempt is over.
    pub(super) fn turn_away(&mut self, run: &Run) {
        let is_over = |(_, asker, made_in): &mut (_, Asker, _)| {
            !asker.can_wait() || *made_in != run.task_number()
        };
        for (_, asker, _) in self.at_gate.extract_if(.., is_over) {
            asker.deny(run, "it needs a person's approval first");
        }
    }
}

/// `said` is the call's result, or what went wrong.
pub(crate) fn call_ended(
    id: String,
    made: Option<Digest>,
    outcome: CallOutcome,
    said: Option<&str>,
    mask: &Mask,
) -> Event {
    let said = said.map(|said| mask.excerpt(said)).filter(|said| !said.is_empty());
    let (result, error) = if outcome == CallOutcome::Done { (said, None) } else { (None, said) };
    Event::CallEnded { id, made, outcome, error, result }
}

impl Asker {
    fn can_wait(&self) -> bool {
        !matches!(self, Self::Hook(_))
    }

    fn deny(self, run: &Run, why: &str) {
        let denial = briefing::denial(run, why);
        match self {
            Self::Hook(reply) => drop(reply.send(Err(denial))),
            Self::Gateway(reply) => drop(reply.send(Err(denial))),
            Self::Command(reply) => drop(reply.send(Err(denial))),
            Self::Runbook(reply) => drop(reply.send(Err(denial))),
        }
    }
}
