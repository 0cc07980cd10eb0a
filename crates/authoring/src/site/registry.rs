//! The pages of Runners, and of all that they name.

use std::collections::HashMap;
use std::rc::Rc;

use askama::Template;
use runbooks_catalog::registry::{Content, Declared, Item, Kind, Listing, Sound, Status};
use runbooks_record::runner::{SandboxProfile, scope_of, size_in_words};
use runbooks_record::{Capability, Problem, Reference, Risk, ValueSpec};

use super::{Catalog, Frame, emit_page, markdown};
use crate::Emit;

#[derive(Template)]
#[template(path = "registry.html")]
struct Shelf<'a> {
    frame: Frame<'a>,
    kind: Kind,
    listings: &'a [Listing],
    malformed: Vec<&'a Item>,
}

#[derive(Template)]
#[template(path = "malformed.html")]
struct Malformed<'a> {
    frame: Frame<'a>,
    item: &'a Item,
    status: Status,
}

#[derive(Template)]
#[template(path = "item.html")]
struct Page<'a> {
    frame: Frame<'a>,
    item: &'a Item,
    sound: &'a Sound,
    listing: &'a Listing,
    /// The Runners that name it.
    users: Vec<&'a Item>,
}

/// `listings` has one entry for each of `items` that is sound, in their order.
pub(crate) fn registry(
    catalog: Catalog<'_>,
    items: &[Rc<Item>],
    listings: &[Listing],
    emit: Emit<'_>,
) -> Result<(), Problem> {
    for kind in Kind::ALL {
        let of_kind = items.iter().map(AsRef::as_ref).filter(|item| item.kind == kind);
        let malformed = of_kind.filter(|item| item.sound.is_none()).collect();
        let shelf = Shelf { frame: Frame { catalog, root: "../" }, kind, listings, malformed };
        emit_page(&format!("{}/index.html", kind.folder()), &shelf, emit)?;
    }
    let mut users = HashMap::<_, Vec<&Item>>::new();
    for user in items {
        user.needs.iter().for_each(|need| users.entry(&need.file).or_default().push(user));
    }
    let mut listings = listings.iter();
    for item in items {
        let (path, frame) = (format!("{item}/index.html"), Frame { catalog, root: "../../" });
        match item.sound.as_ref().and_then(|sound| Some((sound, listings.next()?))) {
            Some((sound, listing)) => {
                let users = users.remove(&item.file).unwrap_or_default();
                emit_page(&path, &Page { frame, item, sound, listing, users }, emit)?;
            }
            None => emit_page(&path, &Malformed { frame, item, status: item.status() }, emit)?,
        }
    }
    Ok(())
}

impl Shelf<'_> {
    fn of_kind(&self, kind: &Kind) -> Vec<&Listing> {
        self.listings.iter().filter(|listing| listing.kind == kind.word()).collect()
    }

    fn lead(&self) -> &'static str {
        match self.kind {
            Kind::Runner => {
                "Autonomous agents, declared as data. Each works in a Sandbox, holds no \
                 credential, and reaches only the tools that it lists."
            }
            Kind::Trigger => {
                "What has the service start a runbook: an alert, a schedule or a webhook."
            }
            Kind::Skill => "Instructions and reference files that a Runner is given.",
            Kind::Agent => "Subagents for a person's own session. None of them runs as a Runner.",
            Kind::Command => "Prompts that a person starts by name in their own session.",
            Kind::Tool => "The systems behind the Gateway, and what each of their scopes allows.",
            Kind::Sandbox => {
                "How much a Runner may use. No profile opens a network or mounts anything."
            }
        }
    }
}

impl Page<'_> {
    fn owners(&self) -> Vec<String> {
        let owners = self.item.governance().map(|governance| governance.owners);
        owners.iter().flatten().map(super::owner).collect()
    }

    fn is_review_bound(&self) -> bool {
        let own = self.item.governance().map(|governance| governance.review);
        own.is_some_and(|own| {
            own.content_hash == Some(self.sound.hash) && Some(own.status) == self.listing.review
        }) && !self.listing.review_void
    }
}

fn heading(kind: &Kind) -> String {
    let folder = kind.folder();
    folder[..1].to_uppercase() + &folder[1..]
}

/// The system that defines `tool`, and the risk that it gives it.
fn defined<'a>(declared: &Declared, tool: &'a Capability) -> Option<(&'a str, Risk)> {
    Some((scope_of(tool)?.0, *declared.risks.get(tool)?))
}

/// The parameters that nothing gives a value.
fn unset(declared: &Declared) -> Vec<(&String, &ValueSpec)> {
    let params = declared.entry.record.runbook().params.iter();
    params
        .filter(|(name, spec)| {
            spec.default.is_none() && !declared.runner.params.contains_key(*name)
        })
        .collect()
}

/// Where the site has the runbook's page, from an item's.
fn page_of(reference: &Reference, frame: &Frame<'_>) -> Option<String> {
    (reference.publisher != "std" || frame.catalog.is_served)
        .then(|| format!("../../runbooks/{}/{}/", reference.name(), reference.version))
}

fn budget(declared: &Declared) -> Vec<String> {
    let budget = &declared.runner.budget;
    let limits = [
        budget.turns.map(|turns| format!("{turns} turns")),
        budget.tokens.map(|tokens| format!("{tokens} tokens")),
        budget.tokens_per_day.map(|tokens| format!("{tokens} tokens a day")),
        budget.cost.map(|cost| format!("{cost} in cost")),
        budget.cost_per_day.map(|cost| format!("{cost} in cost a day")),
        budget.duration.as_ref().map(ToString::to_string),
    ];
    limits.into_iter().flatten().collect()
}

fn limits(profile: &SandboxProfile) -> [(&'static str, String); 7] {
    [
        ("Network", "None but the Gateway".into()),
        ("Processes", profile.processes.to_string()),
        ("CPUs", profile.cpus.to_string()),
        ("Memory", size_in_words(profile.memory_bytes)),
        ("Disk", size_in_words(profile.disk_bytes)),
        ("Output", size_in_words(profile.output_bytes)),
        ("Tokens last", profile.token_lifetime.to_string()),
    ]
}

fn prose(body: &str) -> String {
    markdown::without_local_links(body)
}
