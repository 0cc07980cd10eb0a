//! `search`, `show` and `fetch`.

use runbooks_catalog::registry::Listing;
use runbooks_catalog::{Entry, Terms, UpstreamState};
use runbooks_record::{Grant, Reference, Verdict, text};
use serde_json::json;

use super::load::{self, Found, Refused};
use crate::cli::{Catalogs, Format, Wanted};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) const NO_CATALOG: &str = "only the built-in `std` was searched; add your team's catalog with \
    `--catalog URL|DIR`, or with `catalogs: {'*': URL}` in the policy file that `runbooks doctor` names";

/// With `runnable`, the grants are counted beside the policy's.
pub(super) fn search(
    words: &[String],
    runnable: Option<&[Grant]>,
    catalogs: &Catalogs,
    format: Format,
) -> Result<Exit, Failure> {
    let (policy, mut client) = load::client(catalogs)?;
    let mut allowlist = policy.allowlist;
    allowlist.allow.extend(runnable.filter(|_| !policy.locked).into_iter().flatten().cloned());
    let is_allowed = |needed| allowlist.judge(needed) == Verdict::Allowed;
    let (summaries, listings) = client.everything()?;
    ui::warn(&client.take_warnings());
    let matches = Terms::of(&summaries, &listings).find(&words.join(" "));
    let mut found = Vec::from_iter(matches.iter().filter_map(|it| summaries.get(it.place)));
    found.retain(|summary| runnable.is_none() || summary.capabilities.iter().all(is_allowed));
    let mut others = Vec::from_iter(
        matches.iter().filter_map(|it| listings.get(it.place.checked_sub(summaries.len())?)),
    );
    others.retain(|it| {
        runnable.is_none()
            || (it.starts_runs() && it.problem.is_none() && it.capabilities.iter().all(is_allowed))
    });
    if format.json {
        ui::print_json(&json!({"records": found, "artifacts": others}));
        return Ok(Exit::Success);
    }
    let (mut page, is_empty) = (Page::stdout(), found.is_empty() && others.is_empty());
    let fits_badly = matches.iter().all(|it| it.is_near);
    if fits_badly && !is_empty {
        page.span(Tone::Caution, "Nothing fits well. The nearest:").end();
    }
    for summary in &found {
        page.span(Tone::Strong, &summary.reference.to_string());
        if let Some(risk) = summary.risk {
            page.span(risk.into(), &format!("  [{risk}]"));
        }
        page.blank().span(Tone::Plain, &format!("  {}", summary.title)).end();
        page.span(
            Tone::Faint,
            &format!(
                "  needs {}; listed as {}",
                ui::step::rights(&summary.capabilities),
                summary.trust
            ),
        )
        .end();
    }
    others.iter().for_each(|listing| artifact(&mut page, listing));
    if is_empty {
        page.span(Tone::Plain, "No runbook matches.").end();
    }
    if (fits_badly || words.is_empty()) && !client.has_catalogs() {
        page.field("note", NO_CATALOG);
    }
    page.print();
    Ok(Exit::Success)
}

fn artifact(page: &mut Page, listing: &Listing) {
    page.span(Tone::Strong, listing.path.trim_end_matches('/'));
    if let Some(risk) = listing.risk {
        page.span(risk.into(), &format!("  [{risk}]"));
    }
    page.blank();
    if !listing.summary.is_empty() {
        page.span(Tone::Plain, &format!("  {}", listing.summary)).end();
    }
    if let (Some(maturity), Some(review)) = (listing.maturity, listing.review_word()) {
        page.span(Tone::Faint, &format!("  {maturity}; security review: {review}")).end();
    }
    if listing.starts_runs() {
        page.span(Tone::Faint, &format!("  needs {}", ui::step::rights(&listing.capabilities)))
            .end();
    }
    if let Some(why) = &listing.problem {
        page.span(Tone::Bad, &format!("  cannot run: {why}")).end();
    }
}

pub(super) fn fetch(wanted: &Wanted, format: Format) -> Result<Exit, Failure> {
    let Some(entry) = find(wanted, format, false)? else { return Ok(Exit::Refused) };
    if format.json {
        ui::print_json(&with_reference(&entry));
        return Ok(Exit::Success);
    }
    let mut page = Page::stdout();
    for entry in entry.with_used() {
        let (record, trust) = (&entry.record, entry.standing.trust);
        page.span(Tone::Good, "verified");
        page.span(
            Tone::Plain,
            &format!("  {}  {}  {trust}", record.runbook().reference(), record.hash()),
        )
        .end();
    }
    page.print();
    Ok(Exit::Success)
}

pub(super) fn show(wanted: &Wanted, format: Format) -> Result<Exit, Failure> {
    let Some(entry) = find(wanted, format, true)? else { return Ok(Exit::Refused) };
    if format.json {
        ui::print_json(&entry.to_believed_json(runbooks_store::now().wall));
        return Ok(Exit::Success);
    }
    let mut page = Page::stdout();
    describe(&mut page, &entry);
    ui::outline::steps(&mut page, &entry.record, None);
    page.blank().field_in(Tone::Strong, "run", &command_to_run(wanted, &entry));
    page.print();
    Ok(Exit::Success)
}

fn with_reference(entry: &Entry) -> serde_json::Value {
    json!({
        "ref": entry.record.runbook().reference(),
        "content_hash": entry.record.hash(),
        "trust": entry.standing.trust,
        "upstream_state": entry.remarks.upstream.at(runbooks_store::now().wall),
    })
}

/// Prints why, if the record is refused. Only looking at one may leave out its version.
fn find(wanted: &Wanted, format: Format, latest_will_do: bool) -> Result<Option<Entry>, Failure> {
    let (_, mut client) = load::client(&wanted.catalogs)?;
    let is_bare = latest_will_do && !wanted.reference.contains('@');
    let found = match is_bare.then(|| client.latest(&wanted.reference)).flatten() {
        Some(latest) => client
            .get(&latest, wanted.expect_hash)
            .map_err(Refused::from)
            .map(|entry| Found { entry, warnings: client.take_warnings() }),
        None => Found::new(&mut client, wanted),
    };
    match found {
        Ok(Found { entry, warnings }) => {
            ui::warn(&warnings);
            Ok(Some(entry))
        }
        Err(Refused(obstacles)) => {
            let mut page = Page::stderr();
            ui::summary::obstacles(&mut page, "Refused.", &obstacles);
            page.print();
            if format.json {
                ui::print_json(&json!({"refusals": obstacles}));
            }
            Ok(None)
        }
    }
}

fn describe(page: &mut Page, entry: &Entry) {
    let (runbook, standing) = (entry.record.runbook(), &entry.standing);
    page.span(Tone::Strong, &runbook.title).end();
    runbook.summary.iter().for_each(|summary| page.block(Tone::Plain, "  ", summary));
    page.blank().field("runbook", &runbook.reference().to_string());
    page.field("hash", &entry.record.hash().to_string());
    if !runbook.alerts.is_empty() {
        page.field("alerts", &runbook.alerts.join(", "));
    }
    let reviewed = match &standing.reviewers[..] {
        [] => "untrusted: no review by anyone whom you trust".into(),
        names => format!("reviewed by {}", names.join(", ")),
    };
    page.field("trust", &format!("{}, {reviewed}", standing.trust));
    entry.remarks.withdrawn.iter().for_each(|reason| page.field_in(Tone::Bad, "withdrawn", reason));
    for catch in &standing.open {
        page.field_in(Tone::Bad, "screening", &catch.message);
    }
    if let Some(upstream) = &runbook.upstream {
        let state = entry.remarks.upstream.at(runbooks_store::now().wall);
        let tone = if state == UpstreamState::Current { Tone::Plain } else { Tone::Caution };
        page.field_in(tone, "upstream", &format!("{state}: {}", text::escape_line(&upstream.url)));
    }
    page.field(
        "needs",
        &format!(
            "{}; profile {}",
            ui::step::rights(&runbook.capabilities),
            runbook.min_runtime_profile
        ),
    );
    for (n, (name, spec)) in runbook.params.iter().enumerate() {
        page.field(if n == 0 { "params" } else { "" }, &ui::dialog::describe(name, spec));
    }
}

fn command_to_run(wanted: &Wanted, entry: &Entry) -> String {
    let runbook = entry.record.runbook();
    let is_file = Reference::split_name(&wanted.reference).is_none();
    let name = if is_file { wanted.reference.clone() } else { runbook.reference().to_string() };
    let mut words = vec!["runbooks".into(), "run".into(), name];
    let mut flag = |name: &str, value: String| words.extend([name.into(), value]);
    wanted.catalogs.catalog.iter().for_each(|catalog| flag("--catalog", catalog.clone()));
    runbook.capabilities.iter().for_each(|capability| flag("--allow", capability.to_string()));
    let required = runbook.params.iter().filter(|(_, spec)| spec.default.is_none());
    required.for_each(|(name, _)| flag("--param", format!("{name}={}", name.to_uppercase())));
    text::shell_line(&words)
}
