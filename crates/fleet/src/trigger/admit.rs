//! Whether a request may start a run, as far as its preflight.

use runbooks_agent::contain::runner;
use runbooks_catalog::Entry;
use runbooks_catalog::registry::{Ready, Runnable, Unattended};
use runbooks_record::policy::Policy;
use runbooks_record::runner::{TriggerKind, scope_of};
use runbooks_record::trigger::Sent;
use runbooks_record::{Code, Digest, Problem};
use runbooks_runtime::{Follower, Launch};
use runbooks_store::{Cooldown, Error};
use runbooks_supervisor::preflight::Preflight;
use runbooks_supervisor::{Asked, Start, Triggered};

use super::{Fired, Firing, MOST_QUEUED};
use crate::Service;

pub(crate) enum Unstarted {
    Because(Fired),
    /// The service could not tell.
    Failed(Error),
}

impl From<Problem> for Unstarted {
    fn from(why: Problem) -> Self {
        Self::Because(Fired::Refused(vec![why]))
    }
}

impl From<Error> for Unstarted {
    fn from(why: Error) -> Self {
        if why.code() == Code::Policy { Problem::from(why).into() } else { Self::Failed(why) }
    }
}

impl Service {
    pub(super) fn admit(&self, firing: &Firing) -> Result<(Start, Option<Cooldown>), Unstarted> {
        let refused = |obstacles| Unstarted::Because(Fired::Refused(obstacles));
        if let Some(pin) = &firing.runbook {
            let policy = self.policy()?;
            // First, so that no request has the service fetch what it would not run.
            runbooks_runtime::offer(&policy, &pin.reference)?;
            let found = self.runbook(pin)?;
            let entry = found.entry.as_ref().map_err(Clone::clone)?;
            let preflight =
                self.preflight_offered(&policy, entry, firing, &firing.params, &found.warnings)?;
            return Ok((self.with_room(preflight.pass().map_err(refused)?)?, None));
        }
        let declared =
            self.declared(&firing.name).ok_or(Unstarted::Because(Fired::NoSuchRunner))?;
        let ready =
            declared.ready.as_ref().ok_or_else(|| refused(declared.status.refusals.clone()))?;
        let noun = declared.kind.noun();
        if firing.kind != TriggerKind::Manual && !declared.is_for(firing) {
            let message = format!("the {noun} is no longer for this {}", firing.kind);
            return Err(Code::Trigger.because(message, "see what has changed in it").into());
        } else if let Some(expected) = firing.hash.filter(|expected| *expected != ready.hash()) {
            let message =
                format!("the {noun}'s hash is {}, and {expected} was expected", ready.hash());
            return Err(Code::HashMismatch.because(message, "see what has changed in it").into());
        }
        let params = match ready {
            Ready::Trigger(unattended) => params(unattended, firing)?,
            Ready::Runner(_) => firing.params.clone(),
        };
        let length = declared
            .declaration
            .as_ref()
            .and_then(|it| it.cooldown.as_ref())
            .filter(|_| firing.kind != TriggerKind::Manual);
        let subject = firing
            .alert
            .as_ref()
            .map_or_else(|| Digest::of_json(&serde_json::json!(params)), |it| it.fingerprint());
        let cooldown = length.map(|length| Cooldown { subject, length: length.length() });
        if let Some(cooling) = self.cooling(firing, cooldown)? {
            return Err(Unstarted::Because(cooling));
        }
        let start = self.preflight(&self.policy()?, ready, firing, &params)?.pass().map_err(
            |mut obstacles| {
                // The trigger's own values have been validated, so these are the sender's.
                let is_sent =
                    matches!(ready, Ready::Trigger(_)) && firing.kind != TriggerKind::Manual;
                obstacles
                    .iter_mut()
                    .filter(|it| is_sent && it.code == Code::Parameter)
                    .for_each(|it| it.code = Code::Payload);
                refused(obstacles)
            },
        )?;
        Ok((self.with_room(start)?, cooldown))
    }

    pub(super) fn cooling(
        &self,
        firing: &Firing,
        cooldown: Option<Cooldown>,
    ) -> Result<Option<Fired>, Error> {
        let until = cooldown.map(|cooldown| self.store().cooling_until(&firing.name, cooldown));
        Ok(until.transpose()?.flatten().map(Fired::Cooling))
    }

    fn with_room(&self, start: Start) -> Result<Start, Unstarted> {
        if self.store().queued(&start.name())? < MOST_QUEUED {
            Ok(start)
        } else {
            Err(Unstarted::Because(Fired::Busy))
        }
    }

    pub(crate) fn preflight(
        &self,
        policy: &Policy,
        ready: &Ready,
        firing: &Firing,
        params: &[(String, String)],
    ) -> Result<Preflight, Unstarted> {
        match ready {
            Ready::Trigger(it) => {
                self.preflight_offered(policy, &it.entry, firing, params, &it.warnings)
            }
            Ready::Runner(runnable) => self.preflight_runner(policy, runnable, firing),
        }
    }

    fn preflight_runner(
        &self,
        policy: &Policy,
        runnable: &Runnable,
        firing: &Firing,
    ) -> Result<Preflight, Unstarted> {
        let launch = Launch {
            trigger: Some(Triggered { kind: firing.kind, payload: firing.payload.clone() }),
            asked: Asked { alert: firing.alert.clone(), ..Asked::default() },
            params: &firing.params,
            ..runner::launch(runnable, &self.settings.catalog, firing.by.clone(), None)?
        };
        let mut preflight = runner::preflight(&self.runs, policy, launch)?;
        // No model is asked to choose what would then be refused.
        for (name, scope) in runnable.bundle.runner.allowed_tools.iter().filter_map(scope_of) {
            let system = runnable.bundle.systems.iter().find(|system| system.name == name);
            let Some((runbooks, scope)) =
                system.and_then(|it| it.runbooks().zip(it.scopes.get(scope)))
            else {
                continue;
            };
            let callable = scope.tools.iter().filter_map(|tool| runbooks.get(tool));
            callable
                .filter_map(|it| runbooks_runtime::offer(policy, &it.reference).err())
                .for_each(|why| preflight.object(why));
        }
        Ok(preflight)
    }

    /// Only a node that would run it can tell what it would find.
    fn preflight_offered(
        &self,
        policy: &Policy,
        entry: &Entry,
        firing: &Firing,
        params: &[(String, String)],
        warnings: &[String],
    ) -> Result<Preflight, Unstarted> {
        let trigger = firing.runbook.is_none().then_some(&*firing.name);
        let offered = self.local.offered(policy, &entry.record.runbook().reference(), trigger)?;
        if !self.store().seat().takes(offered.pool.as_deref()) {
            return Err(Unstarted::Because(Fired::Elsewhere(offered.pool)));
        }
        let launch = Launch {
            trigger: Some(Triggered { kind: firing.kind, payload: None }),
            asked: Asked {
                alert: firing.alert.clone(),
                caller: firing.caller.clone(),
                offered: Some(offered),
            },
            run: firing.run.clone(),
            catalog: Some(&self.settings.catalog),
            warnings: warnings.into(),
            params,
            ..Launch::new(entry, firing.by.clone(), Follower::Person)
        };
        Ok(self.local.preflight(policy, launch)?)
    }
}

/// A person who fires a trigger gives what its sender would have.
fn params(
    Unattended { trigger, .. }: &Unattended,
    firing: &Firing,
) -> Result<Vec<(String, String)>, Problem> {
    match (&firing.alert, &firing.payload) {
        (Some(alert), _) => trigger.fill(Sent::Alert(alert)),
        (_, Some(payload)) => trigger.fill_from(payload),
        _ if let Some(name) = trigger
            .sent_params()
            .find(|name| firing.params.iter().all(|(given, _)| given != *name)) =>
        {
            let message = format!("parameter `{name}` is its sender's to give, and has no value");
            Err(Code::ParameterMissing.because(message, format!("add `--param {name}=VALUE`")))
        }
        _ => {
            let mut params = trigger.fixed_params();
            params.retain(|(name, _)| firing.params.iter().all(|(given, _)| given != name));
            Ok([params, firing.params.clone()].concat())
        }
    }
}
