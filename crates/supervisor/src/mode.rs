//! How a run is carried out. It is fixed when the run starts.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mode {
    pub proposer: Proposer,
    pub runs_in: RunsIn,
    pub owner: Owner,
}

/// Who does the run's `agent` steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proposer {
    #[default]
    Person,
    /// An agent that is not contained, and asks for each step.
    Agent,
    /// An agent in a Sandbox that lasts for the whole run, and asks for each step.
    ContainedAgent,
    /// An agent in a Sandbox that lasts for one attempt.
    Runner,
}

/// Where the run's commands start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunsIn {
    #[default]
    Host,
    Sandbox,
}

/// Who drives the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// The process that started it, or that resumed it.
    #[default]
    Operator,
    /// Whichever of the service's workers takes it up.
    Service,
    /// Whoever drives its parent.
    Parent,
}

impl Mode {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Proposer {
    pub fn is_contained(self) -> bool {
        matches!(self, Self::ContainedAgent | Self::Runner)
    }
}
