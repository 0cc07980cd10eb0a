//! What a Runner and a trigger have in common.

use super::{Budget, Governance, Schedule, TriggerKind, Webhook};
use crate::Period;
use crate::alert::Selector;

/// What starts it, and who answers for it.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub description: String,
    pub trigger: TriggerKind,
    pub governance: Governance,
    pub schedule: Option<Schedule>,
    pub webhook: Option<Webhook>,
    pub alert: Option<Selector>,
    pub cooldown: Option<Period>,
    pub budget: Budget,
}
