//! Decisions, and the rules for whose decision counts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use runbooks_record::policy::Strength;
use runbooks_record::signature::{AllowedSigners, Signer};
use runbooks_record::{Digest, Period, Problem, keywords};
use serde::{Deserialize, Serialize};

use crate::{GateSet, Refusal};

/// Keeps a signature made for a decision from meaning anything else, and the reverse.
pub const SIGNATURE_NAMESPACE: &str = "runbooks-decision";

/// Who may decide, fixed at the start of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules {
    /// The name given with `--as`.
    pub operator: String,
    /// The account that started the run.
    pub account: String,
    pub min_strength: Strength,
    pub two_person: bool,
    /// An uncontained agent works through the run, and could fake a terminal.
    pub agent: bool,
    /// The service started the run, so the operator is someone who was signed in to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub console: bool,
    pub signers: AllowedSigners,
    /// Replaces every step's own.
    pub approval_timeout: Option<Period>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub gate: Digest,
    pub by: String,
    pub answer: Answer,
    pub proof: Proof,
    /// Set if it was made for a set of gates, of which `gate` is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set: Option<GateSet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Answer {
    Approve,
    Deny {
        reason: Option<String>,
    },
    /// How a step went: a manual one, one in doubt, or one that stopped the run.
    Report {
        outcome: Reported,
        reason: Option<String>,
        /// Text for the step's captures.
        values: BTreeMap<String, String>,
    },
    /// An option of a `choose`, counted from 0.
    Pick {
        option: usize,
    },
}

keywords! {
    Reported { Success = "success", Failed = "failed" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// Only a name. Enough to deny, since anyone who can do that could also abort.
    None,
    Terminal,
    /// The service vouches that they were signed in, with the role to approve.
    Console,
    /// An armoured SSH signature over [`Decision::statement`].
    Signature(String),
}

impl Decision {
    pub fn new(gate: Digest, by: String, answer: Answer, proof: Proof) -> Self {
        Self { gate, by, answer, proof, set: None }
    }

    /// The bytes that are signed. The gate's digest binds everything that the gate showed.
    pub fn statement(&self, run: &str) -> String {
        let answer = serde_json::json!(self.answer);
        let by = serde_json::json!(self.by);
        let (run, gate) =
            self.set.as_ref().map_or((run, self.gate), |set| (&set.run, set.digest()));
        format!("runbooks decision 1\nrun: {run}\ngate: {gate}\nby: {by}\nanswer: {answer}\n")
    }
}

/// What a decision must show before it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bar {
    /// A denial only ever stops things.
    Anyone,
    /// Saying how one's own manual step went is not an approval.
    Person,
    Approver,
}

/// Proof that a decision met its bar. Only [`Rules::judge`] makes one.
#[must_use]
pub(crate) struct Accepted {
    strength: Option<Strength>,
    key: Option<String>,
}

impl Accepted {
    pub(crate) fn strength(&self) -> Option<Strength> {
        self.strength
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }
}

impl Rules {
    /// The least strength of an approval. A name typed at a terminal is only a claim, so it
    /// cannot show that there is a second person.
    pub fn approval_strength(&self) -> Strength {
        match self.min_strength {
            Strength::Terminal | Strength::Console if self.agent => Strength::Signed,
            Strength::Terminal if self.two_person && self.console => Strength::Console,
            Strength::Terminal if self.two_person => Strength::Signed,
            strength => strength,
        }
    }

    pub(crate) fn needed(&self, bar: Bar) -> Option<Strength> {
        match bar {
            Bar::Anyone => None,
            Bar::Person if self.agent => Some(Strength::Signed),
            Bar::Person => Some(Strength::Terminal),
            Bar::Approver => Some(self.approval_strength()),
        }
    }

    /// The enrolled keys that could give an approval.
    pub fn eligible_keys(&self, at: Timestamp) -> impl Iterator<Item = &Signer> {
        self.signers.keys(SIGNATURE_NAMESPACE, at).filter(move |signer| {
            (signer.is_security_key() || self.min_strength < Strength::Presence)
                && !(self.two_person && self.is_operators_key(&signer.fingerprint(), at))
        })
    }

    fn is_operator(&self, name: &str) -> bool {
        name == self.operator || name == self.account
    }

    fn is_operators_key(&self, fingerprint: &str, at: Timestamp) -> bool {
        self.signers.keys(SIGNATURE_NAMESPACE, at).any(|signer| {
            (signer.admits(&self.operator) || signer.admits(&self.account))
                && signer.fingerprint() == fingerprint
        })
    }

    pub(crate) fn judge(
        &self,
        run: &str,
        decision: &Decision,
        bar: Bar,
        at: Timestamp,
    ) -> Result<Accepted, Refusal> {
        let accepted = match &decision.proof {
            Proof::None => Accepted { strength: None, key: None },
            Proof::Terminal => Accepted { strength: Some(Strength::Terminal), key: None },
            Proof::Console => Accepted { strength: Some(Strength::Console), key: None },
            Proof::Signature(armoured) => {
                let statement = decision.statement(run);
                let verified = self
                    .signers
                    .verify(&decision.by, SIGNATURE_NAMESPACE, statement.as_bytes(), armoured, at)
                    .map_err(|why| Refusal::Invalid(Problem::new(why.to_string(), why.fix())))?;
                let strength =
                    if verified.touched() { Strength::Presence } else { Strength::Signed };
                Accepted { strength: Some(strength), key: Some(verified.fingerprint().to_owned()) }
            }
        };
        let own_key = || accepted.key().is_some_and(|key| self.is_operators_key(key, at));
        if bar == Bar::Approver && self.two_person && (self.is_operator(&decision.by) || own_key())
        {
            return Err(Refusal::OwnRun);
        }
        match self.needed(bar) {
            Some(needed) if accepted.strength < Some(needed) => {
                let given = accepted.strength.map_or("unproven", Strength::word);
                Err(Refusal::TooWeak { needed, given })
            }
            _ => Ok(accepted),
        }
    }
}
