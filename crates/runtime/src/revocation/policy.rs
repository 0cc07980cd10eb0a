//! What the policy has taken from a run.

use runbooks_record::policy::{Offer, Policy};
use runbooks_record::runner::scope_of;
use runbooks_record::signature::Signer;
use runbooks_record::{
    Allowlist, Assessment, Capability, Code, Finding, Grant, Problem, Reference, Review, Step,
    Trust, Verdict,
};
use runbooks_store::{Error, now};
use runbooks_supervisor::{Owner, Start, Variable};

use super::{Grounds, revoked};

pub(super) fn check_run(start: &Start, grounds: &Grounds) -> Result<(), Error> {
    let policy = &grounds.policy;
    if let Some(offered) = &start.asked.offered {
        let reference = start.record.runbook().reference();
        let offer = offer(policy, &reference).map_err(|why| why.coded(Code::Revoked))?;
        if offer.pool != offered.pool {
            return Err(revoked(
                format!("the policy has given {reference} to another pool"),
                "abort the run, and start another",
            ));
        }
    }
    crate::model::defined(start, policy)?;
    let allowlist = allowlist(start, policy);
    let secrets = start.environment.system_secrets().map(|(.., capability)| capability);
    let workspace = start.workspace_right();
    for needed in
        start.record.runbook().capabilities.iter().cloned().chain(workspace).chain(secrets)
    {
        check_capability(&needed, &allowlist, policy)?;
    }
    if !allowlist.deny.is_empty() {
        check_credentials(start, &allowlist)?;
        check_scopes_exist(start, &allowlist)?;
        for (_, step) in start.record.all_steps() {
            let draft = step.analyse(&policy.knowledge);
            draft.iter().try_for_each(|draft| check_call(step, &draft.assessment, policy))?;
        }
    }
    check_trust(trust(start, grounds), policy)
}

/// On what terms the service runs a runbook.
pub fn offer<'p>(policy: &'p Policy, reference: &Reference) -> Result<&'p Offer, Problem> {
    policy.service.offer(reference).ok_or_else(|| {
        Code::NotOffered.because(
            format!("the service's policy does not offer {reference}"),
            format!(
                "list `{{match: {}}}` under `runbooks` in the policy's `service`",
                reference.name()
            ),
        )
    })
}

fn allowlist(start: &Start, policy: &Policy) -> Allowlist {
    let mut allowlist = policy.allowlist.clone();
    if !policy.locked {
        allowlist.allow.extend_from_slice(flags(start));
    }
    allowlist
}

/// A pattern stays allowed while any of its hosts is, so each call's own host is looked at.
pub(super) fn check_host(
    start: &Start,
    step: &Step,
    call: &Assessment,
    policy: &Policy,
) -> Result<(), Error> {
    let has_host = call.capabilities.iter().chain(&step.capabilities).any(|it| it.host().is_some());
    let host = has_host.then(|| call.unallowed_host(step, &allowlist(start, policy))).flatten();
    host.map_or(Ok(()), |host| Err(not_allowed(host)))
}

/// A program gets its own variables undeclared. Dropping one would have it act as someone else.
fn check_credentials(start: &Start, allowlist: &Allowlist) -> Result<(), Error> {
    for (name, variable) in start.environment.variables() {
        if let (Variable::Withheld(_), Ok(needed)) = (variable, format!("env:{name}").parse())
            && let Verdict::Denied(deny) = allowlist.judge(&needed)
        {
            return Err(revoked(
                format!("the policy denies `{deny}`, and the run would pass {name} on"),
                format!("abort the run, and start another with {name} unset"),
            ));
        }
    }
    Ok(())
}

/// Only here are a deny and the system that it names both known. A slip must not leave a write open.
fn check_scopes_exist(start: &Start, allowlist: &Allowlist) -> Result<(), Error> {
    for deny in allowlist.deny.iter().filter_map(|deny| deny.to_string().parse::<Capability>().ok())
    {
        if let Some((name, scope)) = scope_of(&deny)
            && let Some(system) = start.environment.system(name)
            && !system.scopes.contains_key(scope)
        {
            let scopes = Vec::from_iter(system.scopes.keys().map(String::as_str)).join(", ");
            return Err(revoked(
                format!("the policy denies `{deny}`, and `{name}` has no such scope"),
                format!("take it out of `deny`, or name one of its scopes: {scopes}"),
            ));
        }
    }
    Ok(())
}

/// What is left of the run's trust, without those reviewers who have lost a key.
fn trust(start: &Start, grounds: &Grounds) -> Trust {
    let at = now().wall;
    let still_counts = |name: &String| {
        let keys = start.rules.signers.keys(Review::NAMESPACE, at);
        let theirs = Vec::from_iter(keys.filter(|key| key.admits(name)));
        let is_enrolled = |was: &&Signer| {
            let mut keys = grounds.signers.keys(Review::NAMESPACE, at);
            keys.any(|key| key.admits(name) && key.public_key() == was.public_key())
        };
        !theirs.is_empty() && theirs.iter().all(is_enrolled)
    };
    match start.reviewers.iter().all(|names| names.iter().any(still_counts)) {
        true => start.trust,
        // Their waivers go with them.
        false if start.record.catches().iter().any(Finding::is_error) => Trust::T0,
        false => start.trust.min(Trust::T1),
    }
}

pub(super) fn check_capability(
    needed: &Capability,
    allowlist: &Allowlist,
    policy: &Policy,
) -> Result<(), Error> {
    let secret = needed.as_str().strip_prefix("secret:");
    match allowlist.judge(needed) {
        Verdict::Denied(deny) => Err(denied(deny)),
        Verdict::Missing => Err(not_allowed(needed)),
        Verdict::Allowed => match secret.filter(|name| !policy.secrets.contains_key(*name)) {
            None => Ok(()),
            Some(name) => Err(revoked(
                format!("the policy no longer has the secret `{name}`, which the run needs"),
                "define it under `secrets`, or abort the run",
            )),
        },
    }
}

/// The verb of an agent's call, or of a command with values in it, is known only now.
pub(super) fn check_call(step: &Step, call: &Assessment, policy: &Policy) -> Result<(), Error> {
    call.denied(step, &policy.allowlist).map_or(Ok(()), |deny| Err(denied(deny)))
}

pub(super) fn check_trust(trust: Trust, policy: &Policy) -> Result<(), Error> {
    if trust >= policy.min_trust {
        return Ok(());
    }
    Err(revoked(
        format!("the runbook's trust is {trust}, and the policy asks for {}", policy.min_trust),
        "abort the run, and start another once the runbook has been reviewed",
    ))
}

/// What `--allow` gave. A journal that does not say may have had all of its rights that way.
fn flags(start: &Start) -> &[Grant] {
    match (&start.flags, start.mode.owner) {
        (Some(flags), _) => flags,
        (None, Owner::Service | Owner::Parent) => &[],
        (None, Owner::Operator) => &start.allowlist.allow,
    }
}

fn denied(deny: &Grant) -> Error {
    revoked(
        format!("the policy now denies `{deny}`, which the run needs"),
        "take it out of `deny`, or abort the run",
    )
}

fn not_allowed(needed: &Capability) -> Error {
    revoked(
        format!("the policy no longer allows `{needed}`, which the run needs"),
        "list it under `allow`, or abort the run",
    )
}
