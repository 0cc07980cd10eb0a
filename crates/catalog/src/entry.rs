//! A record with what is said about it, and the trust that follows.

use std::sync::Arc;

use jiff::Timestamp;
use runbooks_record::rehearsal::{Rehearsal, Rehearsals};
use runbooks_record::signature::AllowedSigners;
use runbooks_record::{Finding, Record, Review, Trust, text};
use runbooks_supervisor::rehearse::Stage;
use serde_json::{Value, json};

use crate::source::withdrawn;
use crate::{UpstreamState, UpstreamStatus};

/// Each review costs a signature check, and a host could send any number.
const MOST_REVIEWS: usize = 64;

/// What a catalog says about a record, outside its hash. Only the signatures in it are evidence.
#[derive(Clone, Debug)]
pub struct Remarks {
    pub reviews: Vec<Review>,
    pub upstream: UpstreamStatus,
    /// Why its publisher no longer wants it run.
    pub withdrawn: Option<String>,
    /// They are evidence once they have been played.
    pub rehearsals: Vec<Rehearsal>,
}

impl Remarks {
    /// The remarks that arrived with a record. A claim of trust is not among them.
    pub(crate) fn received(record: &Record) -> Self {
        let field = |name| record.unhashed().get(name).unwrap_or(&Value::Null);
        let reviews = field("reviews").as_array().into_iter().flatten().take(MOST_REVIEWS);
        let claimed = field("upstream_state").as_str().and_then(|word| word.parse().ok());
        let state = match (claimed, &record.runbook().upstream) {
            (Some(moved @ (UpstreamState::Changed | UpstreamState::Gone)), _) => moved,
            (_, None) => UpstreamState::None,
            (Some(UpstreamState::Current), _) => UpstreamState::Current,
            _ => UpstreamState::Unknown,
        };
        let checked_at = field("upstream_checked_at").as_str().and_then(|at| at.parse().ok());
        Self {
            reviews: reviews
                .filter_map(|review| serde_json::from_value(review.clone()).ok())
                .collect(),
            upstream: UpstreamStatus { state, checked_at },
            withdrawn: field("withdrawn").as_str().map(shown_reason),
            rehearsals: Vec::new(),
        }
    }
}

/// Nothing has hashed it, and it may reach an agent.
fn shown_reason(reason: &str) -> String {
    match runbooks_screen::text(reason).iter().any(|catch| catch.rule.is_error) {
        true => "its reason fails screening".into(),
        false => text::excerpt_of(reason, withdrawn::MOST_CHARACTERS),
    }
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub trust: Trust,
    /// Those whose review counts.
    pub reviewers: Vec<String>,
    /// Those reviews.
    pub reviews: Vec<Review>,
    /// Screening errors that none of them has waived.
    pub open: Vec<Finding>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub record: Arc<Record>,
    pub remarks: Remarks,
    pub standing: Standing,
    /// The runbooks that its `use` steps name.
    pub used: Vec<Arc<Entry>>,
}

impl Entry {
    /// With no `now`, as in a build, a key is judged at the time of its review.
    pub(crate) fn judge(
        record: Arc<Record>,
        remarks: Remarks,
        used: Vec<Arc<Entry>>,
        signers: &AllowedSigners,
        now: Option<Timestamp>,
    ) -> Self {
        let counts =
            |review: &&Review| review.counts(&record, signers, now.unwrap_or(review.reviewed_at));
        let reviews: Vec<&Review> = remarks.reviews.iter().filter(counts).collect();
        let is_waived = |catch: &Finding| {
            reviews.iter().any(|review| {
                review.waivers.get(catch.code).is_some_and(|why| !why.trim().is_empty())
            })
        };
        let open: Vec<Finding> = record
            .catches()
            .iter()
            .filter(|catch| catch.is_error() && !is_waived(catch))
            .cloned()
            .collect();
        let own = match () {
            () if record.runbook().draft || !open.is_empty() => Trust::T0,
            () if reviews.is_empty() => Trust::T1,
            () if Stage::prove(&record, &remarks.rehearsals) => Trust::T3,
            () => Trust::T2,
        };
        // A run is only as trustworthy as the least of what it runs.
        let trust = used.iter().map(|entry| entry.standing.trust).fold(own, Trust::min);
        let reviewers = reviews.iter().map(|review| review.reviewer.clone()).collect();
        let reviews = reviews.into_iter().cloned().collect();
        Self { standing: Standing { trust, reviewers, reviews, open }, record, remarks, used }
    }

    /// This entry and every one that it uses, each once.
    pub fn with_used(&self) -> Vec<&Entry> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&entry) = all.get(next) {
            for used in &entry.used {
                if all.iter().all(|known| known.record.hash() != used.record.hash()) {
                    all.push(used);
                }
            }
            next += 1;
        }
        all
    }

    /// The file that lets a client see for itself that the record is `T3`, if it is.
    pub fn proof(&self) -> Option<Vec<u8>> {
        let all = || Rehearsals::of(None, self.remarks.rehearsals.clone());
        (self.standing.trust == Trust::T3).then(|| crate::files::json(&all()))
    }

    pub fn is_untrusted(&self) -> bool {
        self.standing.trust < Trust::T2
    }

    /// The record as this client believes it. A review that does not count is left out: it is
    /// text that the host could have written, which nothing has hashed or screened.
    pub fn to_believed_json(&self, now: Timestamp) -> Value {
        let mut json = self.to_json();
        json["reviews"] = json!(self.standing.reviews);
        json["upstream_state"] = json!(self.remarks.upstream.at(now));
        json
    }

    /// The record as a catalog serves it.
    pub fn to_json(&self) -> Value {
        let mut json = self.record.frozen();
        json["trust"] = json!(self.standing.trust);
        json["reviews"] = json!(self.remarks.reviews);
        json["upstream_state"] = json!(self.remarks.upstream.state);
        if let Some(at) = self.remarks.upstream.checked_at {
            json["upstream_checked_at"] = json!(at);
        }
        if let Some(reason) = &self.remarks.withdrawn {
            json["withdrawn"] = json!(reason);
        }
        if self.is_untrusted() {
            json["untrusted"] = true.into();
            json["steps"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(|step| step["untrusted"] = true.into());
        }
        json
    }
}
