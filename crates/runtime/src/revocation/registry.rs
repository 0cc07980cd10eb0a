//! What the catalog has taken from a run: its Runner, or some of a scope.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use runbooks_catalog::registry::{self, Examined, Kind, Ready, Registry};
use runbooks_catalog::systems;
use runbooks_record::Code;
use runbooks_record::runner::scope_of;
use runbooks_record::tools::System;
use runbooks_store::Error;
use runbooks_supervisor::Start;

use super::{Grounds, policy, revoked};
use crate::{Home, standing};

const PUT_BACK: &str = "put it back as it was, or abort the run and start another";

/// `grounds` gains the stamps of what is read.
pub(super) fn check(
    start: &Start,
    moved_to: Option<&Path>,
    home: &Home,
    grounds: &mut Grounds,
) -> Result<(), Error> {
    let systems = start.environment.systems.as_ref();
    let recorded = start.catalog.as_ref().or(systems.map(|systems| &systems.folder));
    let Some(root) = moved_to.or(recorded.map(Path::new)) else { return Ok(()) };
    if let Some(bundle) = &start.runner {
        check_declared(start, Kind::Runner, &bundle.runner.name, root, home, grounds)?;
    } else if let Some(name) = start.asked.trigger() {
        check_declared(start, Kind::Trigger, name, root, home, grounds)?;
    }
    let workspace = start.workspace_right();
    for was in systems.iter().flat_map(|systems| &systems.defined) {
        let held =
            start.record.runbook().capabilities.iter().chain(&workspace).filter_map(scope_of);
        let scopes = held.filter(|(system, _)| *system == was.name).map(|(_, scope)| scope);
        check_system(was, scopes, root, grounds)?;
    }
    Ok(())
}

fn check_declared(
    start: &Start,
    kind: Kind,
    name: &str,
    root: &Path,
    home: &Home,
    grounds: &mut Grounds,
) -> Result<(), Error> {
    let it = format!("the {} `{name}`", kind.noun());
    if registry::kind_of(root, name) != Some(kind) {
        return Err(revoked(format!("{} no longer declares {it}", root.display()), PUT_BACK));
    }
    let Examined { ready, status, stamps, .. } =
        Registry::new(root, &mut grounds.client(home, root)?).examine(kind, name);
    grounds.stamps.include(stamps);
    let Some(now) = ready else {
        let why = status.refusals.into_iter().next().map(|why| (why.message, why.fix));
        let (why, fix) = why.unwrap_or_default();
        return Err(revoked(format!("{it} can no longer run: {why}"), fix));
    };
    let mut held = start.record.runbook().capabilities.iter().filter(|it| scope_of(it).is_some());
    if let Ready::Runner(now) = &now
        && let Some(lost) = held.find(|tool| !now.bundle.runner.allowed_tools.contains(tool))
    {
        return Err(revoked(format!("{it} no longer has `{lost}`, which the run needs"), PUT_BACK));
    }
    if let (Some(was), Ready::Runner(now)) = (&start.runner, &now) {
        if let Some(lost) = was.runner.workspace.as_ref().filter(|was| {
            now.bundle.runner.workspace.as_ref().is_none_or(|now| now.system != was.system)
        }) {
            return Err(revoked(
                format!("{it} no longer has a workspace of `{}`", lost.system),
                PUT_BACK,
            ));
        }
        // A later version's reviews say nothing of the one that runs.
        let bundle = if now.bundle.hash == was.hash { &now.bundle } else { was };
        grounds
            .check_review(bundle, start.record.risk())
            .map_err(|why| why.coded(Code::Revoked))?;
    }
    match now.entry().record.hash() == start.record.hash() {
        true if let Some(why) = standing::withdrawn(now.entry()) => {
            Err(why.coded(Code::Revoked).into())
        }
        true => policy::check_trust(now.entry().standing.trust, &grounds.policy),
        false => Ok(()),
    }
}

fn check_system<'s>(
    was: &System,
    mut scopes: impl Iterator<Item = &'s str>,
    root: &Path,
    grounds: &mut Grounds,
) -> Result<(), Error> {
    let name = &was.name;
    let now = systems::read(root, name, &mut grounds.stamps).map_err(|why| {
        revoked(format!("the system `{name}` is no longer defined: {}", why.message), why.fix)
    })?;
    scopes.try_for_each(|scope| match was.narrowed_in(scope, &now) {
        Some(how) => {
            Err(revoked(format!("in tools/{name}.json, the scope `{scope}` {how}"), PUT_BACK))
        }
        None => Ok(()),
    })
}

/// The systems of a Gateway that belongs to no run, and may outlive many.
pub struct Scopes {
    home: Home,
    root: PathBuf,
    systems: Vec<System>,
    /// The system and scope that were last upheld, and on what.
    upheld: Mutex<Option<([String; 2], Grounds)>>,
}

impl Scopes {
    pub fn new(home: Home, root: &Path, systems: &[System]) -> Self {
        Self { home, root: root.into(), systems: systems.into(), upheld: Mutex::default() }
    }

    /// Why the scope may not be used as it was defined at the start.
    pub fn check(&self, system: &str, scope: &str) -> Result<(), String> {
        let mut upheld = self.upheld.lock().unwrap_or_else(PoisonError::into_inner);
        if upheld.as_ref().is_some_and(|(it, on)| *it == [system, scope] && on.are_current()) {
            return Ok(());
        }
        let grounds = self.judge(system, scope).map_err(|why| match why {
            Error::Problem(why) if why.code == Code::Revoked => {
                format!("{}; the operator must restart `runbooks mcp`", why.message)
            }
            why => why.with_fix(),
        })?;
        *upheld = Some(([system.into(), scope.into()], grounds));
        Ok(())
    }

    fn judge(&self, system: &str, scope: &str) -> Result<Grounds, Error> {
        let mut grounds = Grounds::read(&self.home)?;
        for was in self.systems.iter().filter(|was| was.name == system) {
            for secret in was.secrets().iter().filter_map(|it| format!("secret:{it}").parse().ok())
            {
                policy::check_capability(&secret, &grounds.policy.allowlist, &grounds.policy)?;
            }
            check_system(was, [scope].into_iter(), &self.root, &mut grounds)?;
        }
        Ok(grounds)
    }
}
