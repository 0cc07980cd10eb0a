//! The variables that a run's steps get.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use runbooks_record::policy::{Policy, Secret};
use runbooks_record::{Capability, Risk, Step, file_name};
use runbooks_supervisor::{Program, RunEnvironment, Variable};
use zeroize::Zeroizing;

use crate::target::{self, Target};
use crate::{Environment, withheld};

/// A secret's source is never picked, not even by a wildcard such as `PG*`.
pub(crate) fn pick(
    env: &Environment,
    wanted: &[String],
    policy: &Policy,
) -> BTreeMap<String, Variable> {
    let named = env.named();
    named
        .filter(|(name, _)| is_among(name, wanted) && secret_from(name, policy).is_none())
        .map(|(name, value)| (name.into(), withheld::record(name, value, policy)))
        .collect()
}

pub(crate) fn is_among<'p>(name: &str, patterns: impl IntoIterator<Item = &'p String>) -> bool {
    patterns.into_iter().any(|pattern| {
        pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start))
    })
}

pub(crate) type Revealed = BTreeMap<String, Zeroizing<String>>;

/// The policy's secret whose source is the variable `name`.
pub(crate) fn secret_from<'p>(name: &str, policy: &'p Policy) -> Option<&'p String> {
    let is_it = |source: &Secret| matches!(source, Secret::Env(from) if from == name);
    policy.secrets.iter().find(|(_, source)| is_it(source)).map(|(secret, _)| secret)
}

/// The operator's values of the variables that some step wants beyond those of its programs.
pub(crate) fn passed(
    wanted: &BTreeSet<String>,
    policy: &Policy,
    env: &Environment,
) -> BTreeMap<String, Variable> {
    let mut passed = pick(env, &Vec::from_iter(wanted.iter().cloned()), policy);
    let by_risk =
        Vec::from_iter(policy.programs.values().flat_map(|settings| settings.env_by_risk.values()));
    passed.retain(|name, _| by_risk.iter().all(|set| !set.contains_key(name)));
    passed
}

/// The entry that applies to a step of this risk.
pub(crate) fn for_risk<T>(by_risk: &BTreeMap<Risk, T>, risk: Risk) -> Option<&T> {
    by_risk.range(..=risk).next_back().map(|(_, entry)| entry)
}

/// A program's target at one risk, when no step's flags or variables steer it.
pub(crate) fn usual_target(
    place: &RunEnvironment,
    name: &str,
    program: &Program,
    risk: Risk,
) -> Target {
    let env = place
        .env
        .iter()
        .chain(&program.env)
        .chain(for_risk(&program.env_by_risk, risk).into_iter().flatten())
        .map(|(name, value)| (name.clone(), value.shown().into()))
        .collect();
    target::usual::to_record(file_name(name), &env, Path::new(&place.cwd))
}

/// A step's variables, weakest first: the shared ones, those that it declares, its programs', and
/// those set for its risk.
/// The step's own `env` goes between the last two.
pub(crate) fn layers<'a>(
    place: &'a RunEnvironment,
    step: &'a Step,
) -> [Vec<(&'a String, &'a Variable)>; 2] {
    let programs = || step.programs().filter_map(|name| place.programs.get(name));
    let by_risk = |program: &'a Program| for_risk(&program.env_by_risk, step.risk());
    let declared = step
        .capabilities
        .iter()
        .filter_map(Capability::variable)
        .filter_map(|name| place.passed.get_key_value(name));
    [
        place
            .env
            .iter()
            .chain(declared)
            .chain(programs().flat_map(|program| &program.env))
            .collect(),
        programs().filter_map(by_risk).flatten().collect(),
    ]
}

/// The secrets that a step is given: its own, and those that the policy sets for its programs.
pub(crate) fn secrets_of<'a>(
    place: &'a RunEnvironment,
    step: &'a Step,
) -> impl Iterator<Item = &'a str> {
    let [_, by_risk] = layers(place, step);
    let set = by_risk.into_iter().filter_map(|(_, variable)| match variable {
        Variable::Secret(name) => Some(name.as_str()),
        _ => None,
    });
    step.secrets().chain(set)
}

/// The whole environment of one call. Credentials come from `env`, and the rest from the journal.
pub(crate) fn for_call(
    place: &RunEnvironment,
    step: &Step,
    wanted: &BTreeSet<String>,
    own: &BTreeMap<String, String>,
    secrets: &Revealed,
    env: &Environment,
) -> Vec<(OsString, OsString)> {
    let live = |(name, variable): (&String, &Variable)| {
        let value = match variable {
            // An agent's socket goes with the login that made it.
            Variable::Value(value) if name == "SSH_AUTH_SOCK" => {
                env.get(name).unwrap_or(OsStr::new(value))
            }
            Variable::Value(value) => OsStr::new(value),
            Variable::Withheld(_) => env.get(name)?,
            Variable::Secret(secret) => OsStr::new(secrets.get(secret)?.as_str()),
        };
        Some((OsString::from(name), value.to_owned()))
    };
    let [under, over] = layers(place, step).map(|layer| layer.into_iter().filter_map(live));
    let for_helpers = place.passed.iter().filter(|(name, _)| is_among(name, wanted));
    let all: BTreeMap<_, _> = for_helpers
        .filter_map(live)
        .chain(under)
        .chain(own.iter().map(|(name, value)| (name.into(), value.into())))
        .chain(over)
        .collect();
    all.into_iter().collect()
}
