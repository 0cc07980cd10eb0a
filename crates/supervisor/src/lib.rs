//! The preflight, and the state machine that decides what a run may do now.
//!
//! Events go in and effects come out. There is no I/O and no clock here: time is an argument, and
//! replaying a journal through [`Run::apply`] gives back the run's state.
//!
//! Internal to `runbooks`: nothing here is a stable API.
#![forbid(unsafe_code)]

mod approval;
mod briefing;
mod call;
mod capture;
mod clock;
mod confinement;
mod description;
mod edition;
mod event;
mod family;
mod folder;
mod gate;
mod mode;
mod observation;
mod permit;
pub mod preflight;
mod refusal;
pub mod rehearse;
pub mod report;
mod run;
mod start;
mod state;
mod tool;
mod usage;
mod values;

pub use approval::{Answer, Decision, Proof, Reported, Rules, SIGNATURE_NAMESPACE};
pub use briefing::{Briefing, Finish};
pub use call::{Call, Command, Work};
pub use clock::{Deadline, Moment, Steady};
pub use confinement::Confinement;
pub use description::{Consequence, Description, Fact, Look};
pub use edition::{Edition, Stored};
pub use event::{Cause, Event};
pub use family::{
    Change, Frozen, GateSet, ItemState, Made, Member, OfItem, Parent, Piece, PieceKind, Standing,
    Stays, Write,
};
pub use folder::{KeptFile, WorkFolder};
pub use gate::{Evidence, Gate, Question, Sent, Snapshot};
pub use mode::{Mode, Owner, Proposer, RunsIn};
pub use observation::{Exit, Kept, Mishap, Observation, Output, Reading};
pub use permit::{Applied, AttemptId, CallPermit, Order, Permit};
pub use refusal::Refusal;
pub use run::{AgentState, Circumstances, DueItem, Effect, Move, Run};
pub use start::{
    Asked, Caller, Offered, Program, RunEnvironment, Start, Systems, Triggered, Variable,
};
pub use state::State;
pub use tool::{CallOutcome, Proposal, Purpose, Tool, ToolCall};
pub use usage::{Spending, Usage};
