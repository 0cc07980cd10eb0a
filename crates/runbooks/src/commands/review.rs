//! `review`: signing a content hash.

use std::collections::BTreeMap;

use runbooks_catalog::Entry;
use runbooks_catalog::registry::Target;
use runbooks_catalog::source::Selection;
use runbooks_record::signature::{AllowedSigners, Signer};
use runbooks_record::{Code, Digest, Review, Trust};

use super::govern::check_hash;
use crate::cli::Reviewing;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Findings, Page, Signals, Signing, Tone, Tty};

pub(super) fn review(request: &Reviewing) -> Result<Exit, Failure> {
    if let Some(target) = Target::of(&request.path) {
        return super::govern::review(&target, request);
    } else if request.status.is_some() {
        let message = "`--status` is for a Runner, a skill, an agent or a command";
        return Err(Failure::usage(
            message,
            "check the path; a runbook is signed, or left unsigned",
        ));
    }
    let selection = Selection::of(&request.path)?;
    let [folder] = &selection.folders[..] else {
        return Err(Failure::usage("a review is of one runbook or Runner", "give its folder"));
    };
    let file = if request.path.is_file() { request.path.clone() } else { folder.working_copy() };
    let mut client = selection.client().taking_working_copies();
    let mut checked = client.read_file(&file)?;
    let Some(entry) = checked.value.take() else {
        let mut findings = Findings::new(request.format);
        findings.add(&file, &checked);
        return Ok(findings.finish());
    };
    let mut review = unsigned(request, entry.record.hash());
    check(request, &entry, &review)?;
    let listed =
        selection.source.as_ref().map(|source| source.reviewers().clone()).unwrap_or_default();
    review.signature = sign(request, &review, &listed)?;
    let written = folder.add_review(&entry.record, &review)?;

    let trust = client.read_file(&file)?.value.map_or(Trust::T0, |entry| entry.standing.trust);
    if !review.counts(&entry.record, &listed, review.reviewed_at) {
        ui::warn(&[format!(
            "the catalog does not count this review until catalog.yaml has `reviewers: {{{}: PUBLIC-KEY}}` with the key that signed it",
            review.reviewer
        )]);
    }
    if request.format.json {
        ui::print_json(
            &serde_json::json!({"review": review, "file": written.to_string_lossy(), "trust": trust}),
        );
    } else {
        let mut page = Page::stdout();
        page.span(Tone::Good, "Signed ")
            .span(Tone::Plain, &entry.record.runbook().reference().to_string())
            .end();
        page.field("hash", &review.content_hash.to_string());
        page.field("review", &written.to_string_lossy());
        page.field("trust", &format!("{trust} in this catalog"));
        page.print();
    }
    Ok(Exit::Success)
}

pub(super) fn unsigned(request: &Reviewing, content_hash: Digest) -> Review {
    Review {
        format: Review::FORMAT,
        reviewer: request.person.name(),
        content_hash,
        reviewed_at: runbooks_store::now().wall,
        waivers: request.waive.iter().cloned().collect(),
        signature: String::new(),
    }
}

fn check(request: &Reviewing, entry: &Entry, review: &Review) -> Result<(), Failure> {
    let refuse = |message: String, fix: String| Err(Failure::new(Code::Review, message, fix));
    check_hash(request, review.content_hash)?;
    if entry.record.runbook().is_by(&review.reviewer) {
        let message =
            format!("{} is this runbook's publisher or one of its owners", review.reviewer);
        return refuse(message, "ask someone else to review it".into());
    }
    let errors = entry.record.catches().iter().filter(|catch| catch.is_error());
    let caught: BTreeMap<&str, &String> =
        errors.map(|catch| (catch.code, &catch.message)).collect();
    for (rule, reason) in &review.waivers {
        if !caught.contains_key(rule.as_str()) {
            return refuse(
                format!("no rule `{rule}` has caught anything here"),
                "`runbooks validate` names those that have".into(),
            );
        } else if reason.trim().is_empty() {
            return refuse(
                format!("the waiver of `{rule}` has no reason"),
                format!("write `--waive '{rule}=REASON'`"),
            );
        }
    }
    let unwaived =
        entry.standing.open.iter().filter(|catch| !review.waivers.contains_key(catch.code));
    let warnings = unwaived.map(|catch| {
        format!("{}; it stays at T0 without `--waive '{}=REASON'`", catch.message, catch.code)
    });
    ui::warn(&warnings.collect::<Vec<_>>());
    Ok(())
}

pub(super) fn sign(
    request: &Reviewing,
    review: &Review,
    listed: &AllowedSigners,
) -> Result<String, Failure> {
    let own = super::home().and_then(|home| Ok(home.signers()?)).unwrap_or_default();
    let keys = [listed, &own]
        .into_iter()
        .flat_map(|signers| signers.keys(Review::NAMESPACE, review.reviewed_at));
    let enrolled: Vec<&Signer> = keys.filter(|signer| signer.admits(&review.reviewer)).collect();
    if enrolled.is_empty() && request.key.is_none() {
        return Err(Failure::new(
            Code::Key,
            format!("no key is known for {}", review.reviewer),
            "add `--key FILE`",
        ));
    }
    let signing =
        Signing { name: review.reviewer.clone(), key: request.key.clone(), is_signed_in: false };
    signing.sign_text(
        &enrolled,
        Review::NAMESPACE,
        &review.statement(),
        Tty::open(&Signals::watch()?).as_mut(),
    )
}
