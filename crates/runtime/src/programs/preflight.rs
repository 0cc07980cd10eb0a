//! Holding all of a run's commands against this machine, before step one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use runbooks_command::Analysis;
use runbooks_record::policy::Policy;
use runbooks_record::{Action, Capability, Code, Record, Step, file_name};
use runbooks_supervisor::preflight::{Preflight, by_cause};

use super::{Asked, Fault, Finder, search};
use crate::Environment;

/// Adds to `preflight` what its commands need, and what stands in their way.
pub(crate) fn check(
    preflight: &mut Preflight,
    policy: &Policy,
    env: &Environment,
    work: Option<&Path>,
) {
    let (record, place) = (preflight.record().clone(), &preflight.draft().environment);
    let mut finder = Finder::new(place, policy, env, work);
    let steps = BTreeMap::from_iter(record.all_steps());
    let commands = preflight.commands().iter().filter_map(|command| {
        let asked = Asked {
            step: steps.get(&command.step)?,
            call: command.call.as_ref(),
            analysis: &command.analysis,
        };
        Some((&command.step, asked))
    });
    let analysis = &Analysis::default();
    let tasks = steps.iter().filter(|(_, step)| matches!(step.action, Action::Agent(_)));
    let tasks = tasks.map(|(path, step)| (path, Asked { step, call: None, analysis }));

    let (mut wanted, mut gaps, mut obstacles, mut made) =
        (BTreeSet::new(), Vec::new(), Vec::new(), Made::default());
    let mut all = Vec::from_iter(commands.chain(tasks));
    let order = BTreeMap::from_iter(
        record.all_steps().into_iter().enumerate().map(|(at, (path, _))| (path, at)),
    );
    all.sort_by_key(|(path, _)| order.get(*path));
    for (path, asked) in all {
        let (rights, step) = (finder.rights(asked), asked.step);
        let mut object = |code: Code, message: &str, fix: &str| {
            let obstacle = code.because(format!("in step `{path}`, {message}"), fix);
            if !obstacles.contains(&obstacle) {
                obstacles.push(obstacle);
            }
        };
        for fault in rights.faults.iter().filter(|fault| !made.may_mend(fault)) {
            object(fault.problem.code, &fault.problem.message, &fault.problem.fix);
        }
        for name in step.capabilities.iter().filter_map(Capability::variable) {
            if let Some(secret) = crate::variables::secret_from(name, policy) {
                object(
                    Code::Secret,
                    &format!("`env:{name}` would pass on the secret `{secret}`"),
                    &format!("declare `secret:{secret}` in its place"),
                );
            }
        }
        if step.keeps_running && work.is_some() {
            object(
                Code::Sandbox,
                "`keeps_running` cannot hold, since nothing outlives a Sandbox",
                "leave it out",
            );
        }
        let causes = [
            rights.any.as_ref().map(|why| format!("any program may start, since {why}")),
            rights
                .lifted
                .as_ref()
                .map(|lifted| format!("Landlock is not used, since {}", lifted.why)),
            (step.keeps_running && step.host.is_none())
                .then(|| "what keeps running may later start any program".into()),
        ];
        gaps.extend(causes.into_iter().flatten().map(|cause| (cause, path.clone())));
        made.add(asked);
        wanted.extend(rights.variables);
    }
    let passed = if work.is_some() {
        BTreeMap::new()
    } else {
        crate::variables::passed(&wanted, policy, env)
    };
    let gaps =
        by_cause(gaps).into_iter().map(|(cause, steps)| format!("in {steps}, {cause}")).collect();
    preflight.provide(passed, gaps, obstacles);
}

/// The files that the writes so far may have made.
#[derive(Default)]
struct Made {
    anything: bool,
    names: BTreeSet<String>,
}

impl Made {
    fn add(&mut self, asked: Asked<'_>) {
        let is_own = |word: &&str| asked.step.programs().any(|own| own == *word);
        // Even a read may leave files in the run's own folder.
        self.names.extend(
            search::words(&asked.text())
                .filter(|word| !is_own(word))
                .map(|word| file_name(word).to_owned()),
        );
        self.anything |= asked.step.writes()
            && (asked.is_agents() || asked.makes_files() || !asked.analysis.unknowns().is_empty());
    }

    /// A program on `PATH` is expected only if a step has named it, so that a slip is found now.
    fn may_mend(&self, fault: &Fault) -> bool {
        fault
            .missing
            .as_ref()
            .is_some_and(|name| self.names.contains(name) || (self.anything && !fault.is_by_name))
    }
}

/// What the scripts and wrappers that each step names need, here and now, and the step lacks.
pub fn lacking(
    record: &Record,
    policy: &Policy,
    env: &Environment,
    cwd: &Path,
) -> BTreeMap<String, BTreeSet<Capability>> {
    let place = super::locating::look_around(record, policy, env, cwd, cwd);
    let mut finder = Finder::new(&place, policy, env, None);
    let mut lacks_of = |(path, step): (String, &Step)| {
        let (draft, analysis) = (step.analyse(&policy.knowledge)?, Analysis::default());
        let folder = step.cwd.as_ref().map_or(Some(""), |folder| folder.literal());
        finder.place.cwd = cwd.join(folder.unwrap_or_default()).to_string_lossy().into();
        let step = &Step { cwd: None, ..step.clone() };
        let rights = finder.rights(Asked {
            step,
            call: None,
            analysis: folder.map_or(&analysis, |_| &draft.analysis),
        });
        Some((path, rights.lacks.into_iter().map(|lack| lack.capability).collect()))
    };
    record.runbook().written_steps().into_iter().filter_map(&mut lacks_of).collect()
}
