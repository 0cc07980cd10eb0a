//! A person's signature on the end of the chain, and so on every entry.

use jiff::Timestamp;
use runbooks_record::signature::{AllowedSigners, SignatureError};
use serde::{Deserialize, Serialize};
use ssh_key::{PublicKey, SshSig};

use super::{Flaw, Receipt, Summary};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    pub by: String,
    pub at: Timestamp,
    pub signature: String,
}

impl Seal {
    /// Keeps a seal from standing for a decision or a review, and the reverse.
    pub const NAMESPACE: &str = "runbooks-receipt";

    pub(super) fn statement(summary: &Summary, by: &str, at: Timestamp) -> String {
        let (Summary { run, entries, head, .. }, by) = (summary, serde_json::json!(by));
        format!(
            "runbooks receipt 1\nrun: {run}\nentries: {entries}\nhead: {head}\nby: {by}\nat: {at}\n"
        )
    }

    /// Gives the key's fingerprint. With no `signers`, any key will do for any name.
    pub(super) fn verify(
        &self,
        receipt: &Receipt,
        signers: Option<&AllowedSigners>,
    ) -> Result<String, Flaw> {
        let statement = receipt.statement(&self.by, self.at);
        let verify = |signers: &AllowedSigners| {
            signers.verify(
                &self.by,
                Self::NAMESPACE,
                statement.as_bytes(),
                &self.signature,
                self.at,
            )
        };
        let verified = match signers {
            Some(signers) => verify(signers),
            None => self.own_key().ok_or(SignatureError::Malformed).and_then(|own| verify(&own)),
        };
        let verified = verified.map_err(|why| Flaw::of_signature("the seal".into(), &why))?;
        Ok(verified.fingerprint().into())
    }

    fn own_key(&self) -> Option<AllowedSigners> {
        let signature = SshSig::from_pem(self.signature.trim()).ok()?;
        let key = PublicKey::from(signature.public_key().clone()).to_openssh().ok()?;
        AllowedSigners::parse(&format!("* {key}")).ok()
    }
}
