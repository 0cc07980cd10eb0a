//! The pages of Runners, and of all that they name.

use std::rc::Rc;

use askama::Template;
use runbooks_record::runner::{SandboxProfile, scope_of, size_in_words};
use runbooks_record::{Capability, Risk};

use super::{Frame, emit_page, markdown};
use crate::Problem;
use crate::build::Emit;
use crate::registry::{Content, Declared, Item, Kind, Listing, Sound};

#[derive(Template)]
#[template(path = "registry.html")]
struct Shelf<'a> {
    frame: Frame<'a>,
    kind: Kind,
    listings: &'a [Listing],
}

#[derive(Template)]
#[template(path = "item.html")]
struct Page<'a> {
    frame: Frame<'a>,
    item: &'a Item,
    sound: &'a Sound,
    listing: &'a Listing,
    all: &'a [Rc<Item>],
}

/// `listings` has one entry for each of `items`, in their order.
pub(crate) fn registry(
    catalog: &str,
    items: &[Rc<Item>],
    listings: &[Listing],
    emit: Emit<'_>,
) -> Result<(), Problem> {
    for kind in Kind::ALL {
        let shelf = Shelf { frame: Frame { catalog, root: "../" }, kind, listings };
        emit_page(&format!("{}/index.html", kind.folder()), &shelf, emit)?;
    }
    for (item, listing) in items.iter().zip(listings) {
        let Some(sound) = &item.sound else { continue };
        let page =
            Page { frame: Frame { catalog, root: "../../" }, item, sound, listing, all: items };
        emit_page(&format!("{item}/index.html"), &page, emit)?;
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
    /// The Runners that name this item.
    fn users(&self) -> Vec<&Item> {
        let names_it =
            |user: &&Item| user.needs.iter().any(|need| std::ptr::eq(&**need, self.item));
        self.all.iter().map(AsRef::as_ref).filter(names_it).collect()
    }

    fn owners(&self) -> Vec<String> {
        let owners = self.item.governance().map(|governance| governance.owners);
        owners.iter().flatten().map(super::owner).collect()
    }

    fn is_review_bound(&self) -> bool {
        self.item.governance().is_some_and(|governance| governance.review.content_hash.is_some())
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

fn flags(declared: &Declared) -> Vec<String> {
    let is_set = |name: &str| declared.runner.params.contains_key(name);
    super::needed_flags(declared.entry.record.runbook(), is_set)
}

fn budget(declared: &Declared) -> Vec<String> {
    let budget = &declared.runner.budget;
    let limits = [
        budget.turns.map(|turns| format!("{turns} turns")),
        budget.tokens.map(|tokens| format!("{tokens} tokens")),
        budget.tokens_per_day.map(|tokens| format!("{tokens} tokens a day")),
        budget.duration.as_ref().map(ToString::to_string),
    ];
    limits.into_iter().flatten().collect()
}

fn limits(profile: &SandboxProfile) -> [(&'static str, String); 6] {
    [
        ("Network", "None but the Gateway".into()),
        ("Processes", profile.processes.to_string()),
        ("Memory", size_in_words(profile.memory_bytes)),
        ("Disk", size_in_words(profile.disk_bytes)),
        ("Output", size_in_words(profile.output_bytes)),
        ("Tokens last", profile.token_lifetime.to_string()),
    ]
}

fn prose(body: &str) -> String {
    markdown::without_local_links(body)
}
