//! Holding a decision to today's keys and rules, as the supervisor holds it to those of the start.

use runbooks_record::Action;
use runbooks_record::policy::Strength;
use runbooks_record::signature::Signer;
use runbooks_store::{Error, now};
use runbooks_supervisor::report::Granted;
use runbooks_supervisor::{Decision, Proof, Question, Rules, Run, SIGNATURE_NAMESPACE};

use super::{Grounds, revoked};

/// Who decided, and how they showed it.
struct Decider<'a> {
    name: &'a str,
    strength: Option<Strength>,
    key: Option<&'a str>,
}

/// The approvals that the next act rests on: its own step's, and those of the steps around it.
pub(super) fn check_approvals(run: &Run, grounds: &Grounds) -> Result<(), Error> {
    let (step, position) = (run.step(), run.position());
    let is_for_one_call = matches!(step.action, Action::Agent(_)) && step.risk().needs_gate();
    let is_in_use = if is_for_one_call {
        run.has_approved_call()
    } else {
        step.is_gated() && !step.has_child_runs()
    };
    let around = position.match_indices('/').map(|(end, _)| &position[..end]);
    for path in around.chain(is_in_use.then_some(&*position)) {
        let last = run.approvals().iter().rfind(|approval| approval.who.step == path);
        let Some(who) = last.filter(|it| it.decision == Granted::Approved).map(|it| &it.who) else {
            continue;
        };
        let decider = Decider { name: &who.by, strength: who.strength, key: who.key.as_deref() };
        if let Some(why) = decider.fault(run, grounds, true) {
            let fix = match path == position {
                true => "resume the run to be asked again",
                false => "abort the run, and start another",
            };
            return Err(revoked(format!("the approval of `{path}` no longer counts: {why}"), fix));
        }
    }
    Ok(())
}

/// What the supervisor will refuse anyway is left for it to explain.
pub(crate) fn check_decision(
    run: &Run,
    decision: &Decision,
    grounds: &Grounds,
) -> Result<(), Error> {
    let (start, name) = (run.start(), decision.by.as_str());
    let Some(gate) = run.open() else { return Ok(()) };
    let (strength, key) = match &decision.proof {
        Proof::None => return Ok(()),
        Proof::Terminal => (Strength::Terminal, None),
        Proof::Console => (Strength::Console, None),
        Proof::Signature(armoured) => {
            let (signers, signed) = (&start.rules.signers, decision.statement(&start.run));
            let verified =
                signers.verify(name, SIGNATURE_NAMESPACE, signed.as_bytes(), armoured, now().wall);
            let Ok(verified) = verified else { return Ok(()) };
            let strength = if verified.touched() { Strength::Presence } else { Strength::Signed };
            (strength, Some(verified.fingerprint().to_owned()))
        }
    };
    let is_approver = !matches!(gate.question, Question::Task { .. } | Question::Choice { .. });
    let decider = Decider { name, strength: Some(strength), key: key.as_deref() };
    if is_approver && decider.shortfall(&start.rules).is_some() {
        return Ok(());
    }
    decider.fault(run, grounds, is_approver).map_or(Ok(()), |why| {
        let fix = "have it signed by another approver who was enrolled when the run started, or abort the run";
        Err(revoked(why, fix))
    })
}

impl Decider<'_> {
    fn fault(&self, run: &Run, grounds: &Grounds, is_approver: bool) -> Option<String> {
        let is_enrolled =
            || grounds.signers.keys(SIGNATURE_NAMESPACE, now().wall).any(|it| self.is(it));
        if self.key.is_some() && !is_enrolled() {
            return Some(format!("the key of {} is no longer in allowed_signers", self.name));
        }
        let (then, approval) = (&run.start().rules, &grounds.policy.approval);
        let rules = Rules {
            min_strength: then.min_strength.max(approval.min_strength),
            two_person: then.two_person || approval.two_person,
            signers: grounds.signers.clone(),
            ..then.clone()
        };
        self.shortfall(&rules).filter(|_| is_approver)
    }

    fn shortfall(&self, rules: &Rules) -> Option<String> {
        let (name, needed) = (self.name, rules.approval_strength());
        if self.strength < Some(needed) {
            let given = self.strength.map_or("unproven", Strength::word);
            return Some(format!(
                "the policy now asks for `{needed}`, and {name}'s decision is {given}"
            ));
        }
        let has_own_key =
            || self.key.is_some() && !rules.eligible_keys(now().wall).any(|it| self.is(it));
        (rules.two_person && (name == rules.operator || name == rules.account || has_own_key()))
            .then(|| format!("the policy now asks for two people, and {name} started the run"))
    }

    fn is(&self, signer: &Signer) -> bool {
        signer.admits(self.name) && Some(&*signer.fingerprint()) == self.key
    }
}
