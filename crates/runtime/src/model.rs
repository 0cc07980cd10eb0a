//! The model of a run's agent: one that the policy defines, or else the one that variables name.

use runbooks_gateway::Model;
use runbooks_record::policy::{self, Policy};
use runbooks_record::{Action, Code, Problem};
use runbooks_supervisor::{Proposer, Start};

use crate::Environment;
use crate::secrets::Secrets;

pub fn model_of_variables(env: &Environment) -> Result<Model, Problem> {
    Model::from_variables(|name| Some(env.get(name)?.to_str()?.into()))
}

/// The definition that the run started with, if it did. No other model stands in for one that has gone.
pub(crate) fn defined<'p>(
    start: &Start,
    policy: &'p Policy,
) -> Result<Option<&'p policy::Model>, Problem> {
    let Some((was, bundle)) = start.model.as_ref().zip(start.runner.as_ref()) else {
        return Ok(None);
    };
    let name = &bundle.runner.model;
    match policy.models.get(name) {
        Some(now) if now.place == *was && (now.price.is_some() || !has_budget_in_money(start)) => {
            Ok(Some(now))
        }
        _ => Err(Code::Revoked.because(
            format!("the policy's model `{name}` has gone, has lost its price, or is now another"),
            "put it back as it was, or abort the run and start another",
        )),
    }
}

pub(crate) fn open(
    start: &Start,
    policy: &Policy,
    secrets: &mut Secrets,
    env: &Environment,
) -> Result<Model, String> {
    let model = match defined(start, policy).map_err(|why| why.to_string())? {
        Some(defined) => Model::new(defined, &secrets.reveal_keys(defined.secrets(), env)?),
        None => model_of_variables(env),
    };
    model.map_err(|why| why.to_string())
}

/// Why a Runner's agent would have no model, or one that its budget cannot measure.
pub(crate) fn obstacle(
    start: &Start,
    policy: &Policy,
    secrets: &Secrets,
    env: &Environment,
) -> Option<Problem> {
    let steps = start.record.all_steps();
    let has_task = steps.iter().any(|(_, step)| matches!(step.action, Action::Agent(_)));
    let runner = &start
        .runner
        .as_ref()
        .filter(|_| has_task && start.mode.proposer == Proposer::Runner)?
        .runner;
    let (name, defined) = (&runner.model, policy.models.get(&runner.model));
    if has_budget_in_money(start) && defined.is_none_or(|model| model.price.is_none()) {
        return Some(Code::Model.because(
            format!("the Runner has a budget in money, and the policy has no price for `{name}`"),
            format!("define `{name}` under `models` in the policy, with a `price`"),
        ));
    }
    let Some(defined) = defined else {
        let why = model_of_variables(env).err()?;
        let meant = runbooks_record::did_you_mean(name, policy.models.keys().map(String::as_str));
        let other =
            meant.unwrap_or_else(|| format!("Or define `{name}` under `models` in the policy"));
        return Some(Code::Model.because(why.message, format!("{}\n{other}", why.fix)));
    };
    let why = defined.secrets().find_map(|secret| secrets.check(secret, env).err())?;
    Some(Code::Secret.because(why, "see `secrets` in the policy"))
}

fn has_budget_in_money(start: &Start) -> bool {
    let budget = start.runner.as_ref().map(|bundle| &bundle.runner.budget);
    budget.is_some_and(|budget| budget.cost.or(budget.cost_per_day).is_some())
}
