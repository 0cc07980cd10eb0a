//! Gathering what this machine knows for a preflight.

use std::collections::BTreeSet;
use std::path::Path;

use runbooks_catalog::Entry;
use runbooks_record::policy::Policy;
use runbooks_record::{Code, Grant, Period, Problem, password};
use runbooks_store::{Error, now, random_word};
use runbooks_supervisor::preflight::{Preflight, Request};
use runbooks_supervisor::{Asked, Owner, Proposer, Rules, Start, Triggered};

use super::Runs;
use crate::secrets::Secrets;
use crate::{Follower, groups, model, programs, standing, variables, withheld, workspace};

/// What an operator asks to run.
pub struct Launch<'a> {
    pub entry: &'a Entry,
    /// Run it even if its source has changed or is gone.
    pub accept_upstream: bool,
    pub operator: String,
    pub follower: Follower,
    /// Set if the service is starting it.
    pub trigger: Option<Triggered>,
    pub asked: Asked,
    /// The run's id, if it has been promised to someone.
    pub run: Option<String>,
    /// The source tree that defines the systems which the run may call.
    pub catalog: Option<&'a Path>,
    pub allow: &'a [Grant],
    pub params: &'a [(String, String)],
    pub approval_timeout: Option<Period>,
    pub warnings: Vec<String>,
}

impl<'a> Launch<'a> {
    /// With no flags.
    pub fn new(entry: &'a Entry, operator: String, follower: Follower) -> Self {
        Self {
            entry,
            accept_upstream: false,
            operator,
            follower,
            trigger: None,
            asked: Asked::default(),
            run: None,
            catalog: None,
            allow: &[],
            params: &[],
            approval_timeout: None,
            warnings: Vec::new(),
        }
    }
}

impl Runs {
    pub fn preflight(&self, policy: &Policy, launch: Launch<'_>) -> Result<Preflight, Error> {
        let (run, record) = (launch.run.map_or_else(|| random_word(12), Ok)?, &launch.entry.record);
        let (moved, warnings) = standing::upstream(
            launch.entry,
            launch.accept_upstream,
            launch.trigger.is_none(),
            now().wall,
        );
        let (runner, work) = (launch.follower.runner(), self.home.work_folder(&run));
        let mut environment = match runner {
            Some(_) => programs::locating::inside(record),
            None => programs::locating::find(record, policy, &self.env, &work)?,
        };
        environment.systems = launch.follower.systems(record, launch.catalog)?;
        let (profile, confinement, unsafe_sandbox) = launch.follower.assess(record);
        // What the operator gives replaces what the Runner declares.
        let declared = runner.iter().flat_map(|bundle| &bundle.runner.params);
        let declared =
            declared.filter(|(name, _)| launch.params.iter().all(|(given, _)| given != *name));
        let params: Vec<_> = declared
            .flat_map(|(name, values)| values.iter().map(|value| (name.clone(), value.clone())))
            .chain(launch.params.iter().cloned())
            .collect();
        let name =
            runner.map_or_else(|| record.runbook().reference().name(), |it| it.runner.name.clone());
        let mode = launch.follower.mode(if launch.trigger.is_some() {
            Owner::Service
        } else {
            Owner::Operator
        });
        let (groups, unlisted) = groups::list(record.runbook(), policy, &self.home, &self.env);
        let mut preflight = Preflight::of(Request {
            mode,
            groups,
            environment,
            runner: runner.cloned(),
            trigger: launch.trigger.clone().map(|trigger| Triggered {
                payload: trigger.payload.map(|payload| password::masked(&payload).into()),
                ..trigger
            }),
            last_success_at: self.store.last_success(&name)?,
            rules: Rules {
                operator: launch.operator,
                // The service's own account is not a person who could approve.
                account: runbooks_sandbox::account_name()
                    .filter(|_| mode.owner == Owner::Operator)
                    .unwrap_or_default(),
                min_strength: policy.approval.min_strength,
                two_person: policy.approval.two_person,
                agent: mode.proposer == Proposer::Agent,
                console: mode.owner == Owner::Service,
                signers: self.home.signers()?,
                approval_timeout: launch.approval_timeout,
            },
            run,
            record: record.clone(),
            amendments: confinement.amendments(record, &policy.knowledge),
            trust: launch.entry.standing.trust,
            trust_held_back: standing::held_back(launch.entry),
            profile,
            confinement,
            policy,
            policy_file: &self.home.policy_file().to_string_lossy(),
            allow: launch.allow,
            params: &params,
            warnings: [warnings, launch.warnings].concat(),
            now: now().wall,
        });
        let absolute = |folder| std::path::absolute(folder).map_err(Error::file("find", folder));
        let declared_as = runner.map(|_| name).or(launch.asked.trigger().map(String::from));
        let catalog = declared_as.as_ref().and(launch.catalog).map(absolute).transpose()?;
        let catalog = catalog.map(|folder| folder.to_string_lossy().into());
        preflight.rest_on(catalog, standing::reviewers(launch.entry), launch.asked);
        programs::check(&mut preflight, policy, &self.env, runner.map(|_| &*work));
        preflight.bind(withheld::bind(preflight.draft(), &self.env, &self.home)?);
        preflight.object_first(moved.into_iter().chain(unsafe_sandbox).chain(unlisted).collect());
        let signers = &preflight.draft().rules.signers;
        if let Some(Err(why)) = runner
            .map(|it| it.check_review(record.risk(), policy.require_review, signers, now().wall))
        {
            preflight.object(why);
        }
        if let Some(obstacle) = self.check_daily_budget(preflight.draft())? {
            preflight.object(obstacle);
        }
        if let Some(name) = &declared_as
            && let Some(stop) = self.store.stop_of(name)?
        {
            let name = if stop.is_of_all { "--all" } else { name };
            let why = stop.reason.map(|why| format!(": {why}")).unwrap_or_default();
            let message = format!(
                "{} has stopped {}{why}",
                stop.by,
                match runner {
                    _ if stop.is_of_all => "every Runner and trigger",
                    Some(_) => "this Runner",
                    None => "this trigger",
                }
            );
            preflight.object(
                Code::Stopped
                    .because(message, format!("`runbooks runner start {name}` lets it run again")),
            );
        }
        let leaks = withheld::in_params(preflight.draft(), &self.env, &policy.plain_variables);
        if let Some(name) = leaks.first() {
            preflight.object(Code::Parameter.because(
                format!("`{name}` holds the value of a variable that is withheld, and would be stored and shown"),
                "have the step read the variable; or, if it is harmless, list it under `plain_variables` in the policy",
            ));
        }
        for obstacle in
            [self.check_secrets(preflight.draft(), policy), workspace::obstacles(preflight.draft())]
                .concat()
        {
            preflight.object(obstacle);
        }
        match self.check_lock(preflight.draft()) {
            Err(held @ Error::Locked { .. }) => preflight.object(held.into()),
            checked => checked?,
        }
        Ok(preflight)
    }

    fn check_secrets(&self, start: &Start, policy: &Policy) -> Vec<Problem> {
        let secrets = Secrets::new(policy.secrets.clone(), self.home.config_folder().into());
        let steps = start.record.all_steps();

        let needed: BTreeSet<&str> = steps
            .iter()
            .flat_map(|(_, step)| variables::secrets_of(&start.environment, step))
            .chain(start.environment.system_secrets().map(|(_, name, _)| name))
            .collect();
        let fix = format!("see `secrets` in {}", self.home.policy_file().display());
        needed
            .into_iter()
            .filter_map(|name| {
                Some(Code::Secret.because(secrets.check(name, &self.env).err()?, &fix))
            })
            .chain(model::obstacle(start, policy, &secrets, &self.env))
            .collect()
    }

    fn check_daily_budget(&self, start: &Start) -> Result<Option<Problem>, Error> {
        let (Some(bundle), spent) = (&start.runner, self.store.spent_today(start)?) else {
            return Ok(None);
        };
        let (budget, spent, field) =
            match (bundle.runner.budget.tokens_per_day, bundle.runner.budget.cost_per_day) {
                (Some(most), _) if spent.tokens >= most => {
                    (format!("{most} tokens"), spent.tokens.to_string(), "tokensPerDay")
                }
                (_, Some(most)) if spent.money >= most => {
                    (format!("{most} in cost"), spent.money.to_string(), "costPerDay")
                }
                _ => return Ok(None),
            };
        Ok(Some(Code::Budget.because(
            format!(
                "the budget of {budget} a day is spent: runs of the last 24 hours used {spent}"
            ),
            format!("wait, or raise `budget.{field}` in runner.json"),
        )))
    }
}
