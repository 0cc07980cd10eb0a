//! The policy and the enrolled keys, with the means to tell that they are out of date.

use std::path::Path;

use runbooks_catalog::{Client, Stamps};
use runbooks_record::policy::Policy;
use runbooks_record::runner::Bundle;
use runbooks_record::signature::{AllowedSigners, Signer};
use runbooks_record::{Problem, Review, Risk};
use runbooks_store::{Error, now};

use crate::Home;

pub struct Grounds {
    pub policy: Policy,
    pub(super) signers: AllowedSigners,
    pub(super) stamps: Stamps,
    /// A key expires with no change to any file.
    reviewers: Vec<Signer>,
}

impl Grounds {
    pub fn read(home: &Home) -> Result<Self, Error> {
        let mut stamps = Stamps::begin();
        stamps.add(home.policy_file());
        stamps.add(home.signers_file());
        let (policy, signers) = (home.policy()?, home.signers()?);
        let reviewers = signers.keys(Review::NAMESPACE, now().wall).cloned().collect();
        Ok(Self { policy, signers, stamps, reviewers })
    }

    pub fn are_current(&self) -> bool {
        self.stamps.are_current()
            && self.signers.keys(Review::NAMESPACE, now().wall).eq(&self.reviewers)
    }

    /// Whether it has the review that the policy requires.
    pub fn check_review(&self, bundle: &Bundle, risk: Risk) -> Result<(), Problem> {
        bundle.check_review(risk, self.policy.require_review, &self.signers, now().wall)
    }

    /// For the Runners of the tree at `root`, whose runbooks are in that tree or in `std`.
    pub fn client(&self, home: &Home, root: &Path) -> Result<Client, Error> {
        let tree = root.join("runbooks").is_dir().then(|| root.to_string_lossy());
        home.client(&self.policy, tree.as_deref(), false)
    }
}
