//! `validate` and `review`, for Runners and the rest of a registry.

use std::collections::BTreeSet;
use std::path::Path;

use runbooks_catalog::registry::{self, Item, Kind, Registry, Target};
use runbooks_catalog::source::Source;
use runbooks_catalog::{Client, files};
use runbooks_record::runner::{ReviewStatus, SecurityReview};
use runbooks_record::{Code, Digest, Owner, Review, is_among};
use serde_json::json;

use crate::cli::Reviewing;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Findings, Page, Tone};

/// Checks what `target` names, with all that it needs.
pub(super) fn validate(target: &Target, findings: &mut Findings) -> Result<(), Failure> {
    let mut client = client(&target.root)?;
    let mut registry = Registry::new(&target.root, &mut client);
    let items = match &target.name {
        Some(name) => vec![registry.item(target.kind, name)],
        None => registry.all(&[target.kind])?,
    };
    report(items.iter().flat_map(|item| item.with_needs()), findings);
    Ok(())
}

/// Checks the registry at `root`, which may have one though it has no runbooks.
pub(super) fn validate_all(root: &Path, findings: &mut Findings) -> Result<(), Failure> {
    let mut client = client(root).unwrap_or_else(|_| Client::for_author(None));
    let items = Registry::new(root, &mut client).all(&Kind::ALL)?;
    report(items.iter().map(AsRef::as_ref), findings);
    let folder = root.join(Kind::Trigger.folder());
    // A trigger that is passed over is an alert that starts nothing.
    for name in files::names_in(&folder).unwrap_or_default() {
        let path = folder.join(&name);
        if path.is_dir() || [".yaml", ".yml", ".jsonc"].iter().any(|ending| name.ends_with(ending))
        {
            return Err(Code::MissingFile
                .because(
                    format!("{} is never read", path.display()),
                    "keep each trigger in `triggers/NAME.json`",
                )
                .into());
        }
    }
    Ok(())
}

pub(super) fn review(target: &Target, request: &Reviewing) -> Result<Exit, Failure> {
    let name = reviewable(target, request)?;
    let mut client = client(&target.root)?;
    let mut examine = || Registry::new(&target.root, &mut client).item(target.kind, name);
    let item = examine();
    let Some(hash) = item.hash() else {
        let mut findings = Findings::new(request.format);
        report(item.with_needs(), &mut findings);
        return Ok(findings.finish());
    };
    check_hash(request, hash)?;
    let status = request.status.unwrap_or(ReviewStatus::Passed);
    let review = SecurityReview { status, content_hash: Some(hash) };
    let signed = request.key.as_ref().map(|_| signed(&item, hash, request)).transpose()?;
    registry::record_review(&item, review)?;
    let signed = signed.map(|review| registry::add_signed_review(&item, &review)).transpose()?;

    let item = examine();
    let left = item.with_needs().flat_map(Item::problems).map(|(_, problem)| problem.message);
    ui::warn(&Vec::from_iter(left));
    if request.format.json {
        let (file, signed) =
            (item.file.to_string_lossy(), signed.as_ref().map(|it| it.to_string_lossy()));
        ui::print_json(&json!({"review": review, "file": file, "signed": signed}));
        return Ok(Exit::Success);
    }
    let mut page = Page::stdout();
    page.span(Tone::Good, "Recorded ").span(Tone::Plain, &format!("{item}: {status}")).end();
    page.field("hash", &hash.to_string());
    let runbook = item.sound.as_ref().and_then(|sound| sound.content.entry());
    let runbook = runbook
        .map(|entry| entry.record.runbook().reference())
        .filter(|it| it.publisher != "runner");
    let covered =
        item.with_needs().map(Item::to_string).chain(runbook.map(|it| format!("runbook {it}")));
    page.field("covers", &Vec::from_iter(covered).join("\n"));
    let files =
        Vec::from_iter([&item.file].into_iter().chain(&signed).map(|file| file.to_string_lossy()));
    page.field("next", &format!("commit {}", files.join(" and ")));
    page.print();
    Ok(Exit::Success)
}

fn signed(item: &Item, hash: Digest, request: &Reviewing) -> Result<Review, Failure> {
    let mut review = super::review::unsigned(request, hash);
    let owners = item.governance().map(|it| it.owners).unwrap_or_default();
    if is_among(&review.reviewer, owners.iter().flat_map(Owner::names)) {
        let message = format!("{} is one of this Runner's owners", review.reviewer);
        return Err(Failure::new(Code::Review, message, "ask someone else to review it"));
    }
    review.signature = super::review::sign(request, &review, &Default::default())?;
    Ok(review)
}

fn reviewable<'t>(target: &'t Target, request: &Reviewing) -> Result<&'t str, Failure> {
    if !request.waive.is_empty() {
        return Err(Failure::usage(
            "`--waive` is for runbooks",
            "leave it out, and reword the text that was caught",
        ));
    } else if request.key.is_some()
        && (target.kind != Kind::Runner
            || request.status.is_some_and(|it| it != ReviewStatus::Passed))
    {
        let message =
            "`--key` is for a runbook, or a Runner that has passed; this review is not signed";
        return Err(Failure::usage(message, "leave it out, and commit the file that it changes"));
    }
    match (target.kind, &target.name) {
        (Kind::Tool | Kind::Sandbox, _) => Err(Failure::usage(
            format!("a {} has no review of its own", target.kind),
            "review each Runner that names it",
        )),
        (kind, None) => Err(Failure::usage(format!("a review is of one {kind}"), "give its path")),
        (_, Some(name)) => Ok(name),
    }
}

fn client(root: &Path) -> Result<Client, Failure> {
    Ok(Client::for_author(Some(&Source::open(root)?)).taking_working_copies())
}

fn report<'i>(items: impl Iterator<Item = &'i Item>, findings: &mut Findings) {
    let mut seen = BTreeSet::new();
    for item in items.filter(|item| seen.insert(&item.file)) {
        item.reports.iter().for_each(|(file, checked)| findings.add(file, checked));
        if let Some(hash) = item.hash().filter(|_| item.with_needs().all(Item::is_valid)) {
            findings.valid_item(&item.file, &item.to_string(), hash);
        }
    }
}

pub(super) fn check_hash(request: &Reviewing, hash: Digest) -> Result<(), Failure> {
    match request.expect_hash.filter(|expected| *expected != hash) {
        Some(expected) => {
            let message = format!("the content's hash is {hash}, not {expected}");
            Err(Failure::new(Code::HashMismatch, message, "read what changed"))
        }
        None => Ok(()),
    }
}
