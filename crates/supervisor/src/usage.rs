//! What a contained agent has spent on its model.

use runbooks_record::Money;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Answers from the model.
    pub turns: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// By the policy's price when each answer came. Absent if its model had none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Money>,
}

impl Usage {
    /// What a budget counts.
    pub fn tokens(&self) -> u64 {
        [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    pub(crate) fn add(&mut self, more: &Self) {
        for (total, more) in [
            (&mut self.turns, more.turns),
            (&mut self.input_tokens, more.input_tokens),
            (&mut self.output_tokens, more.output_tokens),
            (&mut self.cache_read_tokens, more.cache_read_tokens),
            (&mut self.cache_write_tokens, more.cache_write_tokens),
        ] {
            *total = total.saturating_add(more);
        }
        self.cost = self.cost.into_iter().chain(more.cost).reduce(Money::plus);
    }
}

/// What has been spent, or what may still be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spending {
    pub tokens: u64,
    pub money: Money,
}

impl Spending {
    pub const UNLIMITED: Self = Self { tokens: u64::MAX, money: Money(u64::MAX) };
}
