//! The part of a source tree that declares Runners, and all that they name.

mod called;
mod declared;
mod definitions;
mod guides;
mod item;

mod listing;
mod review;
mod scaffold;
pub mod server;
mod status;
mod steps;
mod target;
mod triggers;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use called::find_runbooks;
pub use item::{Content, Declared, Item, Sound};
pub use review::{add_signed_review, record_review};
use runbooks_record::runner::{Bundle, Declaration, Maturity, Pin};
use runbooks_record::{Code, Digest, Problem, Reference, Trust, did_you_mean, text};
pub use scaffold::scaffold;
pub use status::{Review, Status};
pub(crate) use steps::check_tool_steps;
pub use target::{Target, tree_of};
pub use triggers::Unattended;

pub use crate::index::Listing;
pub use crate::kind::Kind;
use crate::source::Folder;
use crate::{Client, Entry, Stamps};

/// Reads each item once, and only when it is asked for: a broken Runner does not stop another.
pub struct Registry<'c> {
    root: PathBuf,
    /// Finds the runbooks that Runners pin.
    client: &'c mut Client,
    seen: BTreeMap<(Kind, String), Rc<Item>>,
    pinned: HashMap<(Reference, Option<Digest>), Arc<Pinned>>,
}

/// A runbook, which any number of Runners and triggers may pin.
pub struct Pinned {
    pub entry: Result<Entry, Problem>,
    pub warnings: Vec<String>,
    pub stamps: Arc<Stamps>,
}

/// A Runner or a trigger as it is now.
pub struct Examined {
    /// Present if its file can be read, valid or not.
    pub declaration: Option<Declaration>,
    pub status: Status,
    /// Absent if the status has any refusal.
    pub ready: Option<Ready>,
    /// Of all that was read to tell.
    pub stamps: Arc<Stamps>,
}

/// What screening caught in it, or in what it names, is among its entry's open findings, and puts
/// that at `T0`.
#[expect(
    clippy::large_enum_variant,
    reason = "there is one for each file, and none is moved often"
)]
pub enum Ready {
    Runner(Runnable),
    Trigger(Unattended),
}

#[derive(Clone, Debug)]
pub struct Runnable {
    pub bundle: Arc<Bundle>,
    /// Its pinned runbook, or the derived one.
    pub entry: Entry,
    pub warnings: Vec<String>,
}

impl<'c> Registry<'c> {
    pub fn new(root: &Path, client: &'c mut Client) -> Self {
        Self { root: root.into(), client, seen: BTreeMap::new(), pinned: HashMap::new() }
    }

    pub fn item(&mut self, kind: Kind, name: &str) -> Rc<Item> {
        let key = (kind, name.to_owned());
        if let Some(item) = self.seen.get(&key) {
            return item.clone();
        }
        let mut item = Item::new(&self.root, kind, name);
        let examined = match kind {
            Kind::Runner => declared::examine(self, &mut item),
            Kind::Trigger => triggers::examine(self, &mut item),
            Kind::Skill | Kind::Agent | Kind::Command => guides::examine(&mut item),
            Kind::Tool => definitions::system(self, &mut item),
            Kind::Sandbox => definitions::sandbox(&mut item),
        };
        if let Err(problem) = examined {
            item.fail(problem);
        }
        self.seen.entry(key).or_insert(Rc::new(item)).clone()
    }

    /// The item, if the tree has anything under that name.
    fn defined(&mut self, kind: Kind, name: &str) -> Option<Rc<Item>> {
        kind.place(&self.root, name).symlink_metadata().is_ok().then(|| self.item(kind, name))
    }

    pub fn all(&mut self, kinds: &[Kind]) -> Result<Vec<Rc<Item>>, Problem> {
        let mut all = Vec::new();
        for &kind in kinds {
            all.extend(kind.names(&self.root)?.iter().map(|name| self.item(kind, name)));
        }
        Ok(all)
    }

    pub fn pinned(&mut self, pin: &Pin) -> Arc<Pinned> {
        let read = || {
            let mut stamps = Stamps::begin();
            let entry = self.client.get_offered(&pin.reference, pin.hash);
            let used = entry.iter().flat_map(Entry::with_used).skip(1);
            let used = used.map(|entry| entry.record.runbook().reference());
            for reference in used.chain([pin.reference.clone()]) {
                stamps.add_all(Folder::at(&self.root, &reference.name()).path().into());
            }
            Arc::new(Pinned { entry, warnings: self.client.take_warnings(), stamps: stamps.into() })
        };
        self.pinned.entry((pin.reference.clone(), pin.hash)).or_insert_with(read).clone()
    }

    /// Adds what has been read outside [`Stamps::of_tree`].
    pub fn stamp_servers(&self, stamps: &mut Stamps) {
        let tools = self.seen.values().filter(|item| item.kind == Kind::Tool);
        tools.for_each(|tool| stamps.include(tool.stamps.clone()));
    }

    /// `kind` is what [`kind_of`] gives for `name`.
    pub fn examine(&mut self, kind: Kind, name: &str) -> Examined {
        let item = self.item(kind, name);
        let status = item.status();
        Examined {
            declaration: item.declaration.clone(),
            ready: status.refusals.is_empty().then(|| Ready::of(&item)).flatten(),
            stamps: item.stamps.clone(),
            status,
        }
    }

    /// A fix for a name that is not here: the one that was meant, or else `otherwise`.
    fn meant(&self, kind: Kind, typed: &str, otherwise: String) -> String {
        let known = kind.names(&self.root).unwrap_or_default();
        did_you_mean(typed, known.iter().map(String::as_str)).unwrap_or(otherwise)
    }
}

/// The Runners and the triggers that `root` declares, valid or not.
pub fn names(root: &Path) -> Result<BTreeMap<String, Kind>, Problem> {
    let mut names = BTreeMap::new();
    for kind in [Kind::Trigger, Kind::Runner] {
        names.extend(kind.names(root)?.into_iter().map(|name| (name, kind)));
    }
    Ok(names)
}

/// What one of the [`names`] is, without listing them.
pub fn kind_of(root: &Path, name: &str) -> Option<Kind> {
    match name {
        _ if name.is_empty() || name.starts_with('.') || name.contains('/') => None,
        _ if Kind::Runner.place(root, name).is_dir() => Some(Kind::Runner),
        _ => Kind::Trigger.place(root, name).symlink_metadata().is_ok().then_some(Kind::Trigger),
    }
}

/// A valid, declared Runner with all that it needs, or every reason why it may not run.
pub fn runnable(root: &Path, slug: &str, client: &mut Client) -> Result<Runnable, Vec<Problem>> {
    let mut registry = Registry::new(root, client);
    if kind_of(root, slug) != Some(Kind::Runner) {
        return Err(vec![undeclared(&registry, slug)]);
    }
    match registry.examine(Kind::Runner, slug) {
        Examined { ready: Some(Ready::Runner(runnable)), .. } => Ok(runnable),
        Examined { status, .. } => Err(status.refusals),
    }
}

impl Ready {
    pub fn entry(&self) -> &Entry {
        match self {
            Self::Runner(Runnable { entry, .. }) | Self::Trigger(Unattended { entry, .. }) => entry,
        }
    }

    /// What its review is bound to.
    pub fn hash(&self) -> Digest {
        match self {
            Self::Runner(runnable) => runnable.bundle.hash,
            Self::Trigger(unattended) => unattended.hash,
        }
    }

    fn of(item: &Item) -> Option<Self> {
        let sound = item.sound.as_ref()?;
        let (mut entry, mut warnings) = (sound.content.entry()?.clone(), Vec::new());
        for part in item.with_needs() {
            for (finding, Problem { message, .. }) in part.problems() {
                // Any other error would have been a refusal.
                if finding.is_error() {
                    entry.standing.trust = Trust::T0;
                    entry.standing.open.retain(|known| known.message != finding.message);
                    entry
                        .standing
                        .open
                        .push(runbooks_record::Finding { message, ..finding.clone() });
                } else {
                    warnings.push(message);
                }
            }
            if part.governance().is_some_and(|it| it.maturity == Maturity::Deprecated) {
                warnings.push(format!("{part} is deprecated"));
            }
        }
        Some(match &sound.content {
            Content::Runner(declared) => {
                warnings.extend_from_slice(&declared.warnings);
                Self::Runner(Runnable {
                    bundle: Arc::new(declared.bundle(sound.hash)?),
                    entry,
                    warnings,
                })
            }
            Content::Trigger(unattended) => {
                warnings.extend_from_slice(&unattended.warnings);
                Self::Trigger(Unattended { entry, warnings, ..Unattended::clone(unattended) })
            }
            _ => return None,
        })
    }
}

fn undeclared(registry: &Registry<'_>, slug: &str) -> Problem {
    let (shown, root) = (text::excerpt(slug), &registry.root);
    let declare = format!("declare it with `runbooks new runner {}`", text::shell_word(&shown));
    if kind_of(root, slug) == Some(Kind::Trigger) {
        let fix = format!(
            "add `--server`, or see what it would start with `runbooks plan {}`",
            Kind::Trigger.file(root, slug).display()
        );
        return Code::NotARunner
            .because(format!("`{shown}` is a trigger, which only the service fires"), fix);
    }
    if Kind::Agent.names(root).is_ok_and(|agents| agents.iter().any(|agent| agent == slug)) {
        let message = format!("`{shown}` is an interactive subagent of agents/, never a Runner");
        return Code::NotARunner.because(message, declare);
    }
    let message = format!("{} declares no Runner `{shown}`", root.display());
    Code::NotFound.because(message, registry.meant(Kind::Runner, slug, declare))
}

const UNDEFINED_TOOL: &str = "undefined-tool";

const UNDEFINED_SANDBOX: &str = "undefined-sandbox";

/// Only warnings to an author, who may define them later, but nothing can run without them.
const UNDEFINED: [&str; 2] = [UNDEFINED_TOOL, UNDEFINED_SANDBOX];
