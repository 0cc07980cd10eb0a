//! `policy.yaml`: what the operator allows.

mod deny;
mod groups;
mod models;
mod offer;
mod programs;
mod service;

use std::collections::BTreeMap;

pub use groups::Group;
pub use models::{Model, ModelPlace, Price, Protocol};
pub use offer::Offer;
pub use programs::{Program, Secret, Setting};
pub use service::{Oidc, Service};

use crate::document::{self, Node, Reader};
use crate::{Allowlist, Checked, Knowledge, Problem, Trust, reference};

crate::keywords! {
    /// How sure we are who made a decision, weakest first.
    Strength {
        /// Typed on a controlling terminal.
        Terminal = "terminal",
        /// Made by a person who is signed in to the service.
        Console = "console",
        /// Signed with an enrolled SSH key.
        Signed = "signed",
        /// Signed with a FIDO2 key that was touched.
        Presence = "presence",
    }
}

crate::keywords! {
    /// Which Runners need a review that is signed by an enrolled key.
    #[derive(Default)]
    RequireReview {
        #[default]
        None = "none",
        /// Those whose risk is above read-only.
        Write = "write",
        All = "all",
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub allowlist: Allowlist,
    /// `--allow` is refused.
    pub locked: bool,
    pub min_trust: Trust,
    pub approval: Approval,
    pub programs: BTreeMap<String, Program>,
    pub secrets: BTreeMap<String, Secret>,
    /// Lists of hosts, which runbooks read as `groups.NAME`.
    pub groups: BTreeMap<String, Group>,
    /// More variables that hold no credential, and so may be recorded and shown.
    pub plain_variables: Vec<String>,
    /// What is known of programs, with the operator's own rules.
    pub knowledge: Knowledge,
    /// The URL or folder of each publisher's catalog. `*` stands for any but `std`.
    pub catalogs: BTreeMap<String, String>,
    /// By the name that a Runner gives as its `model`.
    pub models: BTreeMap<String, Model>,
    pub require_review: RequireReview,
    pub service: Service,
}

#[derive(Clone, Debug)]
pub struct Approval {
    pub min_strength: Strength,
    pub two_person: bool,
    /// A command that is given each gate as JSON.
    pub notify: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            allowlist: Allowlist::default(),
            locked: false,
            min_trust: Trust::T1,
            approval: Approval::default(),
            programs: BTreeMap::new(),
            secrets: BTreeMap::new(),
            groups: BTreeMap::new(),
            plain_variables: Vec::new(),
            knowledge: Knowledge::default(),
            catalogs: BTreeMap::new(),
            models: BTreeMap::new(),
            require_review: RequireReview::None,
            service: Service::default(),
        }
    }
}

impl Default for Approval {
    fn default() -> Self {
        Self { min_strength: Strength::Terminal, two_person: false, notify: Vec::new() }
    }
}

impl Policy {
    pub fn read(bytes: &[u8]) -> Checked<Self> {
        document::read(bytes, |reader, root| {
            let mut policy = policy(reader, root)?;
            programs::withhold(&mut policy);
            Some(policy)
        })
    }

    /// Only how people reach the service, which a mistake elsewhere in the file does not touch.
    pub fn read_service(bytes: &[u8]) -> Option<Self> {
        let read = document::read(bytes, |reader, root| {
            let secrets = root.get("secrets").and_then(|node| programs::secrets(reader, node));
            let secrets = secrets.unwrap_or_default();
            let service = service::service(reader, root.get("service")?, &secrets)?;
            Some(Self { service, secrets, ..Self::default() })
        });
        read.value
    }
}

fn policy(reader: &mut Reader, root: &Node) -> Option<Policy> {
    let known = [
        "schema",
        "allow",
        "deny",
        "locked",
        "min_trust",
        "approval",
        "programs",
        "secrets",
        "groups",
        "plain_variables",
        "catalogs",
        "models",
        "runners",
        "service",
    ];
    let mut fields = reader.fields(root, "the policy", &known)?;
    let default = Policy::default();
    fields.optional("schema", |reader, node| reader.parse(node, crate::schema::check_version));
    let secrets = fields.optional("secrets", programs::secrets).unwrap_or_default();
    let mut knowledge = Knowledge::default();
    let programs = fields.optional("programs", |reader, node| {
        programs::programs(reader, node, &secrets, &mut knowledge)
    });
    let programs = programs.unwrap_or_default();
    let known = deny::Known { knowledge: &knowledge, programs: &programs, secrets: &secrets };
    let spelled = fields.list("deny", |reader, node| reader.parse(node, |it| known.deny(it)));
    Some(Policy {
        allowlist: Allowlist {
            allow: fields.list("allow", Reader::scalar),
            deny: spelled.iter().map(|it| it.deny.clone()).collect(),
            spelled,
        },
        groups: fields.optional("groups", groups::groups).unwrap_or_default(),
        locked: fields.flag("locked"),
        plain_variables: fields
            .list("plain_variables", |reader, node| reader.parse(node, crate::template::variable)),
        catalogs: fields
            .optional("catalogs", |reader, node| reader.named(node, publisher, Reader::prose))
            .unwrap_or_default(),
        min_trust: fields.optional("min_trust", Reader::scalar).unwrap_or(default.min_trust),
        approval: fields.optional("approval", approval).unwrap_or_default(),
        programs,
        models: fields
            .optional("models", |reader, node| models::models(reader, node, &secrets))
            .unwrap_or_default(),
        require_review: fields.optional("runners", runners).unwrap_or_default(),
        service: fields
            .optional("service", |reader, node| service::service(reader, node, &secrets))
            .unwrap_or_default(),
        secrets,
        knowledge,
    })
}

fn approval(reader: &mut Reader, node: &Node) -> Option<Approval> {
    let mut fields =
        reader.fields(node, "`approval`", &["min_strength", "two_person", "notify"])?;
    Some(Approval {
        min_strength: fields.optional("min_strength", Reader::scalar).unwrap_or(Strength::Terminal),
        two_person: fields.flag("two_person"),
        notify: fields.list("notify", Reader::text),
    })
}

fn runners(reader: &mut Reader, node: &Node) -> Option<RequireReview> {
    reader
        .fields(node, "`runners`", &["require_review"])?
        .optional("require_review", Reader::scalar)
}

fn publisher(typed: &str) -> Result<String, Problem> {
    if typed == "*" { Ok(typed.into()) } else { reference::kebab(typed) }
}
