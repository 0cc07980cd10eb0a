//! `verify`. It reads the files that it is given, and nothing else.

use std::collections::BTreeSet;
use std::path::Path;

use runbooks_catalog::files;
use runbooks_record::signature::AllowedSigners;
use runbooks_record::{Code, text};
use runbooks_runtime::receipt::{Expected, FILE_BYTES, Flaw, Receipt, Signature, Verified};
use serde::Serialize;
use serde_json::json;

use crate::cli::Verifying;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn verify(request: &Verifying) -> Result<Exit, Failure> {
    let (verified, expected) = check(request).map_err(|flaw| {
        if request.format.json {
            ui::print_json(&json!({"verified": false, "error": flaw}));
        }
        let message = format!("{} is not verified: {flaw}", request.file.display());
        Failure::new(Code::Receipt, message, flaw.fix)
    })?;
    let claims = Claims::of(&verified, &expected);
    if request.format.json {
        ui::print_json(&Answer { verified: true, found: &verified, claims });
    } else {
        show(&verified, &claims);
    }
    Ok(Exit::Success)
}

fn check(request: &Verifying) -> Result<(Verified, Expected), Flaw> {
    let expected = Expected {
        signers: request.signers.as_deref().map(signers).transpose()?,
        content_hash: request.expect_hash,
        head: request.expect_head,
        sealed_by: request.expect_seal.clone(),
    };
    let bytes = files::read_at_most(&request.file, FILE_BYTES).map_err(|why| Flaw {
        place: "the file".into(),
        message: format!("it cannot be read: {why}"),
        fix: "give the path of a file that `runbooks report RUN --receipt` printed".into(),
    })?;
    Ok((Receipt::read(bytes)?.verify(&expected)?, expected))
}

fn signers(path: &Path) -> Result<AllowedSigners, Flaw> {
    let flaw = |message| Flaw {
        place: "`--signers`".into(),
        message,
        fix: "give an OpenSSH allowed_signers file, with lines such as `dana ssh-ed25519 AAAA…`"
            .into(),
    };
    let most = runbooks_record::limits::FILE_BYTES;
    let bytes = files::read(path).map_err(|why| flaw(why.message))?;
    if bytes.len() > most {
        return Err(flaw(format!("it is past the limit of {} MiB", most >> 20)));
    }
    let text = text::decode(&bytes).map_err(|why| flaw(why.message))?;
    AllowedSigners::parse(&text).map_err(|why| flaw(why.to_string()))
}

#[derive(Serialize)]
struct Answer<'a> {
    verified: bool,
    #[serde(flatten)]
    found: &'a Verified,
    #[serde(flatten)]
    claims: Claims,
}

#[derive(Default, Serialize)]
struct Claims {
    proved: Vec<String>,
    not_proved: Vec<String>,
}

impl Claims {
    fn of(verified: &Verified, expected: &Expected) -> Self {
        let Self { mut proved, mut not_proved } = Self::default();
        let has_signers = expected.signers.is_some();
        let whose = if has_signers { ", which is among your signers" } else { "" };
        proved.push("The entries form one unbroken hash chain, up to the head.".into());
        proved.push("The supervisor accepts each entry, and arrives at the summary.".into());
        if !verified.linked.is_empty() {
            let linked = ui::count(verified.linked.len(), "linked run");
            proved.push(format!("So it is for its {linked}. Each is what the run before it began, and none is missing."));
        }
        if expected.content_hash.is_some() {
            proved.push("The runbook in it has the content hash that you expected.".into());
        } else {
            proved.push("The runbook in it has the content hash shown.".into());
            not_proved.push("That it is the runbook you mean. Give --expect-hash.".into());
        }
        for signature @ Signature { by, key } in BTreeSet::from_iter(&verified.signatures) {
            let signed = verified.signatures.iter().filter(|it| *it == signature).count();
            proved.push(format!(
                "{} signed as {by} with {key}{whose}.",
                ui::count(signed, "decision")
            ));
        }
        if let Some(Signature { by, key }) = &verified.seal {
            proved.push(format!("The head is sealed as {by} with {key}{whose}."));
        }
        if expected.head.is_some() {
            proved.push(if verified.anchored { "The head is the one that you expected, so no entry has changed." } else { "The head is the one that you expected. It does not stand for an undo, or for a child that has moved on." }.into());
        }
        if !has_signers && (verified.seal.is_some() || !verified.signatures.is_empty()) {
            not_proved.push(
                "Whose keys those are: they are only the receipt's own. Give --signers.".into(),
            );
        }
        if verified.unsigned_decisions > 0 {
            let unsigned = ui::count(verified.unsigned_decisions, "unsigned decision");
            not_proved.push(format!("Who made {unsigned}: the name is only the journal's word."));
        }
        if !verified.anchored {
            not_proved.push(
                "That nobody rewrote the entries and recomputed the chain. Give --expect-head, or --signers for a sealed receipt."
                    .into(),
            );
        }
        if !verified.ended {
            not_proved
                .push("How the run ended: it had not, or its later entries were cut off.".into());
        }
        not_proved.push("That the machine told the truth about commands, output and times.".into());
        Self { proved, not_proved }
    }
}

fn show(verified: &Verified, claims: &Claims) {
    let (summary, mut page) = (&verified.summary, Page::stdout());
    match verified.anchored {
        true => page.span(Tone::Good, "verified").end(),
        false => page.span(Tone::Caution, "verified, with nothing to vouch for its head").end(),
    }
    let mut field =
        |tone, label, text: String| page.field_in(tone, label, &text::escape_line(&text));
    field(Tone::Plain, "run", format!("{} of {}", summary.run, summary.reference));
    let (tone, outcome) = match verified.ended {
        true => (Tone::Plain, summary.outcome.clone()),
        false => (Tone::Caution, format!("the run has not ended: {}", summary.state)),
    };
    field(tone, "outcome", format!("{outcome} at `{}`", summary.step));
    field(Tone::Plain, "operator", summary.operator.clone());
    field(Tone::Plain, "hash", summary.content_hash.clone());
    field(Tone::Plain, "head", summary.head.clone());
    field(Tone::Plain, "entries", summary.entries.to_string());
    if !verified.linked.is_empty() {
        let succeeded = verified.linked.iter().filter(|it| it.outcome == "success").count();
        field(
            Tone::Plain,
            "linked",
            format!("{}, of which {succeeded} succeeded", ui::count(verified.linked.len(), "run")),
        );
    }
    for (heading, claims) in [("Proved", &claims.proved), ("Not proved", &claims.not_proved)] {
        page.blank().span(Tone::Strong, heading).end();
        claims.iter().for_each(|claim| page.span(Tone::Plain, &format!("- {claim}")).end());
    }
    page.print();
}
