//! Who is asking, and what they may do.

pub(crate) mod oidc;
pub(crate) mod session;

mod welcome;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use runbooks_agent::http::bearer;
use runbooks_record::policy::Policy;
use runbooks_record::{Code, Reference};
use runbooks_store::{Error, Role, Store, Token};
use runbooks_supervisor::Start;
use serde::Serialize;
pub(crate) use welcome::welcome;

use crate::Service;
use crate::fault::{Fault, blocking};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Person {
    pub(crate) name: String,
    pub(crate) roles: BTreeSet<Role>,
    /// What the policy's `start` and `approve` know them by: their token's name, or else their groups.
    #[serde(skip)]
    pub(crate) known_as: Vec<String>,
}

impl Person {
    /// As [`Self::may`], for a runbook whose offer may narrow the role. One that is offered no more
    /// cannot act, so anyone with the role may end its runs.
    pub(crate) fn may_for(
        &self,
        role: Role,
        policy: &Policy,
        runbook: Option<&Reference>,
    ) -> Result<(), Fault> {
        self.may(role)?;
        let Some((runbook, offer)) = runbook.and_then(|it| Some((it, policy.service.offer(it)?)))
        else {
            return Ok(());
        };
        let (key, names) = if role == Role::Approve {
            ("approve", &offer.approve)
        } else {
            ("start", &offer.start)
        };
        let Some(names) =
            names.as_ref().filter(|names| names.iter().all(|name| !self.known_as.contains(name)))
        else {
            return Ok(());
        };
        let who =
            if names.is_empty() { "nobody".into() } else { format!("only {}", names.join(", ")) };
        let message =
            format!("the policy lets {who} {key} {runbook}, and {} is not among them", self.name);
        let fix = format!("ask someone who is, or to be listed under `{key}` in the policy");
        Err(Fault::new(StatusCode::FORBIDDEN, Code::Forbidden, message, fix))
    }

    pub(crate) fn may_in(&self, role: Role, policy: &Policy, run: &Start) -> Result<(), Fault> {
        let runbook = run.asked.offered.as_ref().map(|_| run.record.runbook().reference());
        self.may_for(role, policy, runbook.as_ref())
    }

    pub(crate) fn may(&self, role: Role) -> Result<(), Fault> {
        if self.roles.contains(&role) || (role == Role::View && !self.roles.is_empty()) {
            return Ok(());
        }
        let message = format!("{} does not have the role `{role}`", self.name);
        let fix = format!("ask for a token made with `--role {role}`");
        Err(Fault::new(StatusCode::FORBIDDEN, Code::Forbidden, message, fix))
    }
}

/// From `Authorization: Bearer`. A cookie never counts here, so no other site can ask for them.
impl FromRequestParts<Arc<Service>> for Person {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Fault> {
        if let Some(person) = parts.extensions.get::<Self>() {
            return Ok(person.clone());
        }
        let token = bearer(&parts.headers).ok_or_else(|| unauthorized(service))?.to_owned();
        let (person, _) = blocking(service, move |service| sign_in(service, &token)).await?;
        parts.extensions.insert(person.clone());
        Ok(person)
    }
}

fn holder(store: &Store, hash: &str) -> Result<Option<Person>, Error> {
    Ok(store.good_token(hash)?.map(|Token { name, roles, .. }| Person {
        known_as: vec![name.clone()],
        name,
        roles,
    }))
}

/// Whose token this is, and its hash, so that a session can die with it.
pub(crate) fn by_token(service: &Service, token: &str) -> Result<Option<(Person, String)>, Error> {
    let hash = Token::hash(token);
    Ok(holder(service.store(), &hash)?.map(|person| (person, hash)))
}

/// As [`by_token`], for a token that anyone may have sent: 401 if it is bad, and 429 in a flood.
pub(crate) fn sign_in(service: &Service, token: &str) -> Result<(Person, String), Fault> {
    let good = || service.store().good_hashes();
    let is_worth_a_look = service.bad_tokens.admits(&Token::hash(token), good)?;
    let found =
        if is_worth_a_look { by_token(service, token)? } else { return Err(Fault::flood()) };
    found.ok_or_else(|| unauthorized(service))
}

fn unauthorized(service: &Service) -> Fault {
    service.bad_tokens.count().err().unwrap_or_else(|| {
        Fault::new(StatusCode::UNAUTHORIZED,
            Code::Unauthorized,
            "the token is missing, unknown, expired or revoked",
            "send a person's token as `Authorization: Bearer TOKEN`; `runbooks token create` makes one",
        )
    })
}
