//! Putting a person's proof on their decision.

use std::path::PathBuf;

use runbooks_record::Code;
use runbooks_record::policy::Strength;
use runbooks_record::signature::Signer;
use runbooks_runtime::signing::{self, KeySource};
use runbooks_supervisor::{Answer, Decision, Gate, Proof, Run, SIGNATURE_NAMESPACE};

use super::{Page, Tone, Tty};
use crate::failure::Failure;

pub(crate) struct Signing {
    pub(crate) name: String,
    pub(crate) key: Option<PathBuf>,
    /// The decision goes to a service, which vouches for the person at the strength `console`.
    pub(crate) is_signed_in: bool,
}

impl Signing {
    pub(crate) fn needs_no_key(&self, gate: &Gate) -> bool {
        let unsigned = if self.is_signed_in { Strength::Console } else { Strength::Terminal };
        self.key.is_none() && gate.strength <= unsigned
    }

    /// For an answer that was just typed: the terminal if that is enough, else a signature.
    pub(crate) fn prove_typed(
        &self,
        run: &Run,
        gate: &Gate,
        decision: &Decision,
        tty: &mut Tty,
    ) -> Result<Proof, Failure> {
        let is_enough = self.needs_no_key(gate);
        if is_enough || matches!(decision.answer, Answer::Deny { .. }) && self.key.is_none() {
            return Ok(Proof::Terminal);
        }
        self.sign(run, decision, Some(tty))
    }

    /// Signs with the key that was named, or else with one of the person's in ssh-agent.
    pub(crate) fn sign(
        &self,
        run: &Run,
        decision: &Decision,
        tty: Option<&mut Tty>,
    ) -> Result<Proof, Failure> {
        let (start, rules) = (run.start(), &run.start().rules);
        let all = rules.signers.keys(SIGNATURE_NAMESPACE, runbooks_store::now().wall);
        let mut enrolled: Vec<&Signer> = all.filter(|signer| signer.admits(&self.name)).collect();
        if enrolled.is_empty() {
            return Err(Failure::new(
                Code::Key,
                format!("no key was enrolled for {} when the run started", self.name),
                "check the name that you gave with `--as`; `runbooks approver add` enrols keys for later runs",
            ));
        }
        let wants_touch = rules.min_strength == Strength::Presence;
        enrolled.sort_by_key(|signer| signer.is_security_key() != wants_touch);
        self.sign_text(&enrolled, SIGNATURE_NAMESPACE, &decision.statement(&start.run), tty)
            .map(Proof::Signature)
    }

    /// `enrolled` are the keys to look for in ssh-agent, best first.
    pub(crate) fn sign_text(
        &self,
        enrolled: &[&Signer],
        namespace: &str,
        text: &str,
        mut tty: Option<&mut Tty>,
    ) -> Result<String, Failure> {
        if enrolled.first().is_some_and(|signer| signer.is_security_key()) {
            Page::stderr()
                .span(Tone::Strong, "Touch your security key if it blinks.")
                .blank()
                .print();
        }
        let source = self.key.as_deref().map_or(KeySource::Agent, KeySource::File);
        let agent =
            std::env::var_os("SSH_AUTH_SOCK").filter(|path| !path.is_empty()).map(PathBuf::from);
        let mut passphrase = |prompt: &str| tty.as_mut()?.ask_secret(prompt);
        signing::sign(
            source,
            enrolled,
            agent.as_deref(),
            namespace,
            text.as_bytes(),
            &mut passphrase,
        )
        .map_err(|why| Failure::new(Code::Key, why.to_string(), why.fix()))
    }
}
