//! How much more a run may spend: calls in a scope, and a Runner's turns, tokens, money and time.

use std::fmt;
use std::time::Duration;

use runbooks_record::runner::Budget;
use runbooks_record::{Assessment, Money};

use super::Run;
use crate::{Spending, Usage};

/// For a Runner that declares none, so that a model which goes round in circles still stops.
const USUAL_TURNS: u32 = 200;

impl Run {
    fn budget(&self) -> Option<&Budget> {
        self.start.runner.as_ref().map(|bundle| &bundle.runner.budget)
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// What the model may still use, or which budget is spent. `today` is what all of the Runner's
    /// runs have used, this one too.
    pub fn allowance(&self, today: Spending) -> Result<Spending, String> {
        let Some(budget) = self.budget() else { return Ok(Spending::UNLIMITED) };
        let tokens = |most, spent, unit| left(most, spent, unit, u64::saturating_sub);
        let money = |most, spent, unit| left(most, spent, unit, Money::less);
        tokens(Some(budget.turns.unwrap_or(USUAL_TURNS).into()), self.usage.turns, "turns")?;
        let tokens = [
            tokens(budget.tokens, self.usage.tokens(), "tokens")?,
            tokens(budget.tokens_per_day, today.tokens, "tokens a day")?,
        ];
        let money = [
            money(budget.cost, self.usage.cost.unwrap_or_default(), "in cost")?,
            money(budget.cost_per_day, today.money, "in cost a day")?,
        ];
        Ok(Spending {
            tokens: tokens.into_iter().flatten().fold(Spending::UNLIMITED.tokens, Ord::min),
            money: money.into_iter().flatten().fold(Spending::UNLIMITED.money, Ord::min),
        })
    }

    /// How long the current `agent` step may take. Earlier ones count against a Runner's budget.
    pub(super) fn time_allowed(&self) -> Duration {
        let timeout = self.step().command_timeout();
        let Some(most) = self.budget().and_then(|budget| budget.duration.as_ref()) else {
            return timeout;
        };
        timeout.min(most.length().saturating_sub(self.agent_time))
    }

    pub(super) fn check_count(&self, assessment: &Assessment) -> Result<(), String> {
        let Some((most, scope)) = assessment.max_calls.zip(assessment.capabilities.first()) else {
            return Ok(());
        };
        match self.scope_calls.get(scope).copied().unwrap_or(0) < most {
            true => Ok(()),
            false => Err(format!("the run has made all {most} calls that `{scope}` allows")),
        }
    }

    pub(super) fn count_call(&mut self, assessment: &Assessment) {
        if let Some(scope) = assessment.max_calls.and(assessment.capabilities.first()) {
            *self.scope_calls.entry(scope.clone()).or_default() += 1;
        }
    }
}

fn left<T: Copy + Ord + fmt::Display>(
    most: Option<T>,
    spent: T,
    unit: &str,
    less: fn(T, T) -> T,
) -> Result<Option<T>, String> {
    match most {
        Some(most) if spent >= most => Err(format!("the budget of {most} {unit} is spent")),
        most => Ok(most.map(|most| less(most, spent))),
    }
}
