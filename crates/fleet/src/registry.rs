//! The Runners and the triggers of the source tree, as they are now. No earlier version of one ever runs.

mod breakages;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runbooks_catalog::Stamps;
use runbooks_catalog::registry::{self, Examined, Kind, Ready, Status};
use runbooks_record::alert::Selector;
use runbooks_record::runner::{Declaration, Schedule, TriggerKind};
use runbooks_record::{Code, Digest, Problem, Reference};
use runbooks_runtime::Grounds;
use runbooks_store::Error;

use crate::Service;
use crate::bell::lock;
use crate::offered::Runbooks;
use crate::preview::is_built;
use crate::trigger::Firing;

const LOOK_EVERY: Duration = Duration::from_millis(400);
/// For the rest of a change to several files.
const SETTLING: Duration = Duration::from_millis(100);
/// Other catalogs change, with no change to any file here.
const REREAD_EVERY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Loaded {
    latest: Mutex<Arc<Registry>>,
    /// Held while the tree is read, so that it is read once for all who find it changed.
    turn: Mutex<()>,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// With the triggers, whose names are apart from theirs.
    pub(crate) runners: BTreeMap<String, Arc<Declared>>,
    pub(crate) runbooks: Runbooks,
    /// Why the tree or the policy could not be read at all.
    fault: Option<Problem>,
    /// Absent after a fault.
    read_from: Option<(Grounds, Stamps)>,
}

pub(crate) struct Declared {
    pub(crate) kind: Kind,
    pub(crate) status: Status,
    pub(crate) ready: Option<Ready>,
    /// The last that could be read. It says which triggers to refuse, and grants nothing.
    pub(crate) declaration: Option<Declaration>,
    stamps: Option<Arc<Stamps>>,
}

impl Declared {
    fn new(
        tree: &mut registry::Registry<'_>,
        kind: Kind,
        name: &str,
        earlier: Option<&Arc<Self>>,
    ) -> Arc<Self> {
        let Examined { declaration, status, ready, stamps } = tree.examine(kind, name);
        let declaration = declaration.or_else(|| earlier?.declaration.clone());
        Arc::new(Self { kind, status, ready, declaration, stamps: Some(stamps) })
    }

    fn unread(kind: Kind, why: Problem, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        let declaration = earlier.and_then(|earlier| earlier.declaration.clone());
        Arc::new(Self { kind, status: Status::unread(why), ready: None, declaration, stamps: None })
    }

    pub(crate) fn hash(&self) -> Option<Digest> {
        self.ready.as_ref().map(Ready::hash)
    }

    /// Only if that is what starts it.
    pub(crate) fn schedule(&self) -> Option<&Schedule> {
        self.started_by(TriggerKind::Schedule)?.schedule.as_ref()
    }

    /// The name of its secret, if a webhook is what starts it.
    pub(crate) fn webhook_secret(&self) -> Option<&str> {
        self.started_by(TriggerKind::Webhook)?
            .webhook
            .as_ref()
            .map(|webhook| webhook.secret.as_str())
    }

    pub(crate) fn selector(&self) -> Option<&Selector> {
        self.started_by(TriggerKind::Alert)?.alert.as_ref()
    }

    /// The runbook that it starts, if it is a trigger that can.
    pub(crate) fn runbook(&self) -> Option<&Reference> {
        if let Ready::Trigger(it) = self.ready.as_ref()? {
            Some(&it.trigger.runbook.reference)
        } else {
            None
        }
    }

    /// Whether it still wants what was queued for it.
    pub(crate) fn is_for(&self, firing: &Firing) -> bool {
        match &firing.alert {
            Some(alert) => {
                self.selector().is_some_and(|selector| selector.mismatch(alert).is_none())
            }
            None => self.started_by(firing.kind).is_some(),
        }
    }

    pub(crate) fn started_by(&self, kind: TriggerKind) -> Option<&Declaration> {
        self.declaration.as_ref().filter(|runner| runner.trigger == kind)
    }
}

impl Registry {
    fn read_again(&self, service: &Service) -> Result<Self, Error> {
        let (root, home) = (&service.settings.catalog, service.runs.home());
        let (grounds, mut stamps) = (Grounds::read(home)?, Stamps::of_tree(root));
        if !root.is_dir() {
            let message = format!("{} is not a folder", root.display());
            return Err(Code::NotFound.because(message, "put the catalog back").into());
        }
        let names = if is_built(root) { BTreeMap::new() } else { registry::names(root)? };
        let mut client = grounds.client(home, root)?;
        let mut tree = registry::Registry::new(root, &mut client);
        let read = |(name, kind): (String, Kind)| {
            let declared = Declared::new(&mut tree, kind, &name, self.runners.get(&name));
            (name, declared)
        };
        let runners = names.into_iter().map(read).collect();
        tree.stamp_servers(&mut stamps);
        Ok(Self {
            runners,
            runbooks: Runbooks::default(),
            fault: None,
            read_from: Some((grounds, stamps)),
        })
    }

    fn refusing_all(&self, why: Problem) -> Self {
        let refuse = |(name, earlier): (&String, &Arc<Declared>)| {
            (name.clone(), Declared::unread(earlier.kind, why.clone(), Some(earlier)))
        };
        let runners = self.runners.iter().map(refuse).collect();
        Self { runners, fault: Some(why), ..Self::default() }
    }

    fn is_current(&self) -> bool {
        self.read_from
            .as_ref()
            .is_some_and(|(grounds, tree)| grounds.are_current() && tree.are_current())
    }

    /// The policy and the keys that it was read with, unless they have changed.
    pub(crate) fn grounds(&self) -> Option<&Grounds> {
        self.read_from.as_ref().map(|(grounds, _)| grounds).filter(|grounds| grounds.are_current())
    }

    /// Whether it lists every Runner that there is.
    pub(crate) fn is_whole(&self) -> bool {
        self.fault.is_none()
    }

    /// What is broken in it.
    pub(crate) fn problem(&self) -> Option<String> {
        if let Some(why) = &self.fault {
            return Some(format!("no Runner can run: {why}"));
        }
        let mut broken = self.runners.iter().filter(|(_, declared)| declared.status.is_broken);
        let (name, first) = broken.next()?;
        let first = format!("`{name}` cannot run: {}", first.status.problem()?);
        Some(match broken.count() {
            0 => first,
            more => format!("{first} (and {more} more)"),
        })
    }
}

impl Service {
    /// As it was last read, which may be half a second ago. Nothing is started from it.
    pub(crate) fn registry(&self) -> Arc<Registry> {
        lock(&self.registry.latest).clone()
    }

    /// As it is now.
    pub(crate) fn current_registry(&self) -> Arc<Registry> {
        let _turn = lock(&self.registry.turn);
        Some(self.registry()).filter(|known| known.is_current()).unwrap_or_else(|| load(self))
    }

    pub(crate) fn registry_problem(&self) -> Option<String> {
        self.registry().problem()
    }

    /// One Runner or trigger as it is now. It looks at no other's files, and reads its own only if they have changed.
    pub(crate) fn declared(&self, name: &str) -> Option<Arc<Declared>> {
        let (known, root) = (self.registry(), &self.settings.catalog);
        let earlier = known.runners.get(name);
        let kind = registry::kind_of(root, name).filter(|_| !is_built(root));
        if let Some(declared) =
            earlier.filter(|it| Some(it.kind) == kind && known.grounds().is_some())
            && declared.stamps.as_ref().is_some_and(|stamps| stamps.are_current())
        {
            return Some(declared.clone());
        }
        // With the whole tree gone, nobody has removed it.
        let Some(kind) = kind else {
            return earlier.filter(|_| !known.is_whole() && !root.is_dir()).cloned();
        };
        let home = self.runs.home();
        Some(match Grounds::read(home).and_then(|grounds| grounds.client(home, root)) {
            Ok(mut client) => {
                Declared::new(&mut registry::Registry::new(root, &mut client), kind, name, earlier)
            }
            Err(why) => Declared::unread(kind, fault(why), earlier),
        })
    }
}

fn load(service: &Service) -> Arc<Registry> {
    let old = service.registry();
    let new = Arc::new(old.read_again(service).unwrap_or_else(|why| old.refusing_all(fault(why))));
    *lock(&service.registry.latest) = new.clone();
    breakages::report(service, &old, &new);
    new
}

fn fault(why: Error) -> Problem {
    match why {
        Error::Problem(problem) if problem.code != Code::Policy => problem,
        why => Code::Policy.because(why.to_string(), why.fix()),
    }
}

pub(crate) fn follow(service: &Service) {
    let (mut loaded, mut pause) = (Instant::now(), LOOK_EVERY);
    while service.rest(pause) {
        let began = Instant::now();
        let has_changed = !service.registry().is_current();
        // However large the tree, looking at it takes little of a core.
        pause = LOOK_EVERY.max(10 * began.elapsed());
        if loaded.elapsed() >= REREAD_EVERY {
            let _turn = lock(&service.registry.turn);
            load(service);
            loaded = Instant::now();
        } else if has_changed && service.rest(SETTLING) {
            service.current_registry();
        }
    }
}
