//! Listing the policy's groups, once, before a run starts.

use std::collections::BTreeMap;

use runbooks_record::policy::{Group, Policy};
use runbooks_record::{Code, Problem, Runbook, did_you_mean, limits, text};

use crate::{Environment, Home, operator_command};

/// The hosts of each group that `runbook` reads, and why any could not be listed.
pub(crate) fn list(
    runbook: &Runbook,
    policy: &Policy,
    home: &Home,
    env: &Environment,
) -> (BTreeMap<String, Vec<String>>, Vec<Problem>) {
    let (mut groups, mut obstacles, file) = (BTreeMap::new(), Vec::new(), home.policy_file());
    for name in runbook.groups() {
        let hosts = match policy.groups.get(&name) {
            Some(Group::Listed(hosts)) => Ok(hosts.clone()),
            Some(Group::Command(argv)) => printed_by(argv, env).map_err(|why| {
                let message = format!(
                    "the group `{name}` cannot be listed by `{}`: {why}",
                    text::shell_line(argv)
                );
                Code::Group.because(
                    message,
                    format!(
                        "have it print one host on each line; it is under `groups` in {}",
                        file.display()
                    ),
                )
            }),
            None => {
                let add =
                    || format!("add `groups: {{{name}: [HOST, HOST]}}` to {}", file.display());
                let fix = did_you_mean(&name, policy.groups.keys().map(String::as_str))
                    .unwrap_or_else(add);
                Err(Code::Group.because(
                    format!("the runbook reads the group `{name}`, which the policy lacks"),
                    fix,
                ))
            }
        };
        match hosts {
            Ok(hosts) => drop(groups.insert(name, hosts)),
            Err(obstacle) => obstacles.push(obstacle),
        }
    }
    (groups, obstacles)
}

fn printed_by(argv: &[String], env: &Environment) -> Result<Vec<String>, String> {
    let printed = operator_command::run(argv, env, &[])?;
    if printed.len() > limits::VALUE_BYTES {
        return Err("it is past the limit of 1 MiB".into());
    }
    text::decode(&printed).and_then(|printed| Group::hosts_in(&printed)).map_err(|why| why.message)
}
