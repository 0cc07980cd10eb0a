//! What the operator says about `runbooks serve`.

use std::collections::BTreeMap;

use super::{Offer, Secret};
use crate::document::{Content, Node, Reader};
use crate::{Period, Problem, Reference, text};

type Secrets = BTreeMap<String, Secret>;

#[derive(Clone, Debug, Default)]
pub struct Service {
    /// The address at which people reach it, with no `/` at the end.
    pub url: Option<String>,
    /// The name of the secret that holds the URL to which notices are sent.
    pub notices: Option<String>,
    /// How long an ended run is kept. Absent, it is kept for ever.
    pub retention: Option<Period>,
    pub oidc: Option<Oidc>,
    /// The name of the secret that `POST /alerts` takes as a bearer token.
    pub alerts: Option<String>,
    /// The runbooks that it runs.
    pub runbooks: Vec<Offer>,
}

impl Service {
    /// The first entry that matches.
    pub fn offer(&self, reference: &Reference) -> Option<&Offer> {
        self.runbooks.iter().find(|offer| offer.covers(reference))
    }
}

/// The OpenID Connect provider with which people sign in.
#[derive(Clone, Debug)]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    /// The name of a secret.
    pub client_secret: Option<String>,
    pub name_claim: String,
    /// One or more, whose values are taken together.
    pub roles_claims: Vec<String>,
    /// For `view`, `operate` and `approve`: the values of those claims that give the role.
    pub roles: BTreeMap<String, Vec<String>>,
}

pub(super) fn service(reader: &mut Reader, node: &Node, secrets: &Secrets) -> Option<Service> {
    let mut fields = reader.fields(
        node,
        "`service`",
        &["url", "notices", "retention", "oidc", "alerts", "runbooks"],
    )?;
    let url = fields.optional("url", address);
    Some(Service {
        url: url.map(|url| url.trim_end_matches('/').into()),
        notices: fields.optional("notices", |reader, node| secret(reader, node, secrets)),
        retention: fields.optional("retention", Reader::scalar),
        oidc: fields.optional("oidc", |reader, node| oidc(reader, node, secrets)),
        alerts: fields.optional("alerts", |reader, node| secret(reader, node, secrets)),
        runbooks: fields.list("runbooks", Offer::read),
    })
}

fn oidc(reader: &mut Reader, node: &Node, secrets: &Secrets) -> Option<Oidc> {
    let known = ["issuer", "client_id", "client_secret", "name_claim", "roles_claim", "roles"];
    let mut fields = reader.fields(node, "`oidc`", &known)?;
    let issuer = fields.required("issuer", "https://id.example.com", address);
    let client_id = fields.required("client_id", "runbooks", Reader::prose);
    let roles = fields.required("roles", "{approve: [on-call]}", roles);
    Some(Oidc {
        client_secret: fields
            .optional("client_secret", |reader, node| secret(reader, node, secrets)),
        name_claim: fields.optional("name_claim", Reader::prose).unwrap_or("email".into()),
        roles_claims: fields.optional("roles_claim", claims).unwrap_or(vec!["groups".into()]),
        issuer: issuer?,
        client_id: client_id?,
        roles: roles?,
    })
}

fn claims(reader: &mut Reader, node: &Node) -> Option<Vec<String>> {
    match &node.content {
        Content::List(items) if !items.is_empty() => reader.list(node, Reader::prose),
        _ => reader.prose(node).map(|claim| vec![claim]),
    }
}

fn roles(reader: &mut Reader, node: &Node) -> Option<BTreeMap<String, Vec<String>>> {
    let known = ["view", "operate", "approve"];
    let mut fields = reader.fields(node, "`roles`", &known)?;
    Some(known.map(|role| (role.to_owned(), fields.list(role, Reader::prose))).into())
}

fn address(reader: &mut Reader, node: &Node) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_graphic() && !"?#@<>|\"\\".contains(c);
    reader.parse(node, |typed| match typed.split_once("://") {
        Some(("http" | "https", rest))
            if !rest.is_empty() && !rest.starts_with('/') && rest.chars().all(is_plain) =>
        {
            Ok(typed.to_owned())
        }
        _ => Err(Problem::new(
            format!("`{}` is not the address of a site", text::excerpt(typed)),
            "write one such as `https://runbooks.example.com`, with no query",
        )),
    })
}

/// What was typed is not quoted, since it may be the secret itself.
pub(super) fn secret(reader: &mut Reader, node: &Node, secrets: &Secrets) -> Option<String> {
    reader.parse(node, |name| match secrets.contains_key(name) {
        true => Ok(name.to_owned()),
        false => Err(Problem::new(
            "this is not the name of a secret",
            "define the value under `secrets`, and write its name here",
        )),
    })
}
