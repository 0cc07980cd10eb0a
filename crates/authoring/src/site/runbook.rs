//! The page of one version of a runbook.

use askama::Template;
use runbooks_catalog::{Entry, UpstreamState, index};
use runbooks_record::{Problem, Runbook, Trust};

use super::flow::Flow;
use super::routes::places;
use super::step::StepCard;
use super::{Catalog, Frame, emit_page, markdown};
use crate::Emit;

#[derive(Template)]
#[template(path = "runbook.html")]
struct Page<'a> {
    frame: Frame<'a>,
    entry: &'a Entry,
    runbook: &'a Runbook,
    latest: &'a Entry,
    /// Only the latest page lists them all, or the site would grow with their square.
    versions: Vec<&'a Entry>,
}

/// `entries` are in ascending order, and `latest` is one of them. Each has an address of its own, and
/// that one has the runbook's too.
pub(crate) fn runbook<'a>(
    catalog: Catalog<'a>,
    entries: &'a [Entry],
    latest: &'a Entry,
    emit: Emit<'_>,
) -> Result<(), Problem> {
    let page = |entry: &'a Entry, root| {
        let is_latest = std::ptr::eq(entry, latest);
        let versions = if is_latest { entries.iter().rev().collect() } else { vec![latest, entry] };
        Page {
            frame: Frame { catalog, root },
            entry,
            runbook: entry.record.runbook(),
            latest,
            versions,
        }
    };
    let name = latest.record.runbook().reference().name();
    emit_page(&format!("runbooks/{name}/index.html"), &page(latest, "../../../"), emit)?;
    entries.iter().try_for_each(|entry| {
        emit_page(&format!("{}index.html", folder_of(entry)), &page(entry, "../../../../"), emit)
    })
}

fn folder_of(entry: &Entry) -> String {
    let Runbook { publisher, slug, version, .. } = &**entry.record.runbook();
    format!("runbooks/{publisher}/{slug}/{version}/")
}

impl Page<'_> {
    fn is_latest(&self, entry: &Entry) -> bool {
        entry.record.hash() == self.latest.record.hash()
    }

    fn record_path(&self) -> String {
        index::record_path(&self.runbook.reference())
    }

    fn flow(&self) -> Flow<'_> {
        Flow::of(self.runbook)
    }

    fn steps(&self) -> impl Iterator<Item = StepCard<'_>> {
        places(self.runbook)
            .into_iter()
            .map(|(among, prefix, at)| StepCard::of(among, &prefix, at, self.frame.root))
    }

    /// The flags of the command that runs it, less `--catalog`, which only the browser knows.
    fn flags(&self) -> Vec<String> {
        let mut flags = super::allow_flags(&self.runbook.capabilities);
        flags.push(format!("--expect-hash {}", self.entry.record.hash()));
        flags
    }

    fn owners(&self) -> impl Iterator<Item = String> {
        self.runbook.owners.iter().map(super::owner)
    }

    /// The runbooks that it uses and that are trusted no further than it is.
    fn weakest_used(&self) -> impl Iterator<Item = &Runbook> {
        let weakest = |used: &&Entry| used.standing.trust == self.entry.standing.trust;
        self.entry
            .used
            .iter()
            .map(AsRef::as_ref)
            .filter(weakest)
            .map(|used| &**used.record.runbook())
    }

    fn upstream_link(&self) -> Option<&str> {
        let url = self.runbook.upstream.as_ref()?.url.as_str();
        markdown::is_web_address(url).then_some(url)
    }

    fn upstream_has_moved(&self) -> bool {
        matches!(self.entry.remarks.upstream.state, UpstreamState::Changed | UpstreamState::Gone)
    }
}
