//! What the search index says of each item.

use runbooks_record::text;

use super::{Content, Item, Review};
use crate::index::Listing;

impl Listing {
    pub fn of(item: &Item) -> Option<Self> {
        const LONGEST_SUMMARY: usize = 400;
        let (sound, status) = (item.sound.as_ref()?, item.status());
        let (capabilities, risk, keywords) = match &sound.content {
            Content::Runner(declared) => {
                let runner = &declared.runner;
                let mut words = [&runner.skills[..], &[runner.trigger.to_string()]].concat();
                words.extend(runner.runbook.iter().map(|pin| pin.reference.name()));
                words.extend(runner.alert.iter().flat_map(|alert| alert.names()).cloned());
                let unused =
                    runner.allowed_tools.iter().filter(|tool| !status.needs.contains(tool));
                words.extend(unused.map(ToString::to_string));
                (Vec::from_iter(status.needs), status.risk, words)
            }
            Content::Trigger(unattended) => {
                let trigger = &unattended.trigger;
                let mut words = vec![trigger.kind().to_string(), trigger.runbook.reference.name()];
                words.extend(trigger.alert.iter().flat_map(|alert| alert.names()).cloned());
                (Vec::from_iter(status.needs), status.risk, words)
            }
            Content::System(system, _) => {
                let named = |scope| format!("gateway:{}.{scope}", system.name).parse().ok();
                let scopes = || system.scopes.values();
                (
                    system.scopes.keys().filter_map(named).collect(),
                    scopes().map(|scope| scope.risk).max(),
                    scopes().flat_map(|scope| scope.tools.clone()).collect(),
                )
            }
            Content::Guide(..) | Content::Sandbox(_) => Default::default(),
        };
        let summary = Vec::from_iter(sound.description.split_whitespace()).join(" ");
        Some(Self {
            kind: item.kind.to_string(),
            name: item.name.clone(),
            path: format!("{item}/"),
            content_hash: sound.hash,
            summary: text::excerpt_of(&summary, LONGEST_SUMMARY),
            capabilities,
            risk,
            maturity: item.governance().map(|governance| governance.maturity),
            review: status.review.map(|review| review.word().parse().unwrap_or_default()),
            review_void: status.review == Some(Review::Void),
            problem: status.reason.filter(|_| item.kind.starts_runs()),
            keywords: keywords.join(" "),
        })
    }
}
