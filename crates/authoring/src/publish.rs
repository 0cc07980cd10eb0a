//! Freezing working copies as versions.

use std::collections::HashSet;
use std::path::PathBuf;

use runbooks_catalog::check::{self, Findings};
use runbooks_catalog::source::{Folder, Selection};
use runbooks_catalog::{builtin, files};
use runbooks_record::{Code, Digest, Problem, Reference, Trust, document};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Publication {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub content_hash: Digest,
    pub trust: Trust,
    pub file: PathBuf,
    /// False if exactly this was published before.
    pub new: bool,
}

/// Takes the folders whose working copy is a draft out of `selection`, whatever else is wrong with them.
pub fn take_drafts(selection: &mut Selection) -> Vec<Folder> {
    let is_draft = |folder: &mut Folder| {
        let bytes = files::read(&folder.working_copy()).unwrap_or_default();
        let mut is_draft = false;
        document::read(&bytes, |_, root| {
            is_draft = root
                .get("draft")
                .and_then(|node| node.text())
                .is_some_and(|it| it.eq_ignore_ascii_case("true"));
            Some(())
        });
        is_draft
    };
    selection.folders.extract_if(.., is_draft).collect()
}

/// Publishes every working copy, or, if one has an error, none.
pub fn publish(selection: &Selection, report: Findings<'_>) -> Result<Vec<Publication>, Problem> {
    let mut client = selection.client().taking_working_copies();
    let (mut pending, mut used, mut faulty) = (Vec::new(), HashSet::new(), 0);
    let has_work = |folder: &&Folder| folder.working_copy().exists() || !folder.exists();
    for folder in selection.folders.iter().filter(has_work) {
        let checked = check::working_copy(&mut client, selection.source.as_ref(), folder);
        report(&folder.working_copy(), &checked);
        let Some(entry) = checked.value else {
            faulty += 1;
            continue;
        };
        used.extend(entry.with_used().iter().skip(1).map(|used| used.record.runbook().reference()));
        let reference = entry.record.runbook().reference();
        let file = folder.version_file(&reference.version);
        let (content_hash, trust, new) =
            (entry.record.hash(), entry.standing.trust, !file.exists());
        // A version cannot be mended later, so it must read back in the form that a host serves.
        if new {
            client.verify(
                &files::json(&entry.to_json()),
                None,
                &reference,
                Some(content_hash),
                "its published form",
            )?;
        } else {
            folder.published(&mut client, &reference.version)?;
        }
        let frozen = new.then(|| files::json(&entry.record.frozen()));
        pending.push((Publication { reference, content_hash, trust, file, new }, frozen));
    }
    if faulty > 0 {
        return Err(Code::Invalid.because("nothing was published", "mend the errors above"));
    }
    for (publication, _) in &pending {
        used.remove(&publication.reference);
    }
    let is_frozen = |used: &Reference| {
        let folder =
            selection.source.as_ref().map(|source| Folder::at(source.root(), &used.name()));
        builtin::get(used).is_some()
            || folder.is_some_and(|folder| folder.version_file(&used.version).exists())
    };
    if let Some(missing) = used.iter().filter(|used| !is_frozen(used)).min() {
        let message =
            format!("nothing was published, because {missing} is used and is not published");
        return Err(
            Code::NotFound.because(message, "publish it first, or publish the whole catalog")
        );
    }
    let mut written = Vec::new();
    for (publication, frozen) in &pending {
        let Some(frozen) = frozen else { continue };
        if let Err(problem) = freeze(publication, frozen) {
            written.into_iter().for_each(|file| drop(std::fs::remove_file(file)));
            return Err(problem);
        }
        written.push(&publication.file);
    }
    Ok(pending.into_iter().map(|(publication, _)| publication).collect())
}

fn freeze(publication: &Publication, frozen: &[u8]) -> Result<(), Problem> {
    if files::create(&publication.file, frozen)? {
        return Ok(());
    }
    let message = format!("{} was published meanwhile", publication.reference);
    Err(Code::VersionPublished.because(message, "publish again, to compare the two"))
}
