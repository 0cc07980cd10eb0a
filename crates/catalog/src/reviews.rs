//! The signed reviews that lie beside a runbook or a Runner, one to a file.

use std::path::{Path, PathBuf};

use runbooks_record::{Digest, Problem, Review};

use crate::files;

pub(crate) const FOLDER: &str = "reviews";

/// Each with its file. `beside` is the folder of what they are about.
pub(crate) fn read(beside: &Path) -> Result<Vec<(PathBuf, Review)>, Problem> {
    let (folder, mut reviews) = (beside.join(FOLDER), Vec::new());
    for name in files::names_in(&folder)?.iter().filter(|name| name.ends_with(".json")) {
        let file = folder.join(name);
        reviews.extend(files::read_json(&file, "review")?.map(|review| (file, review)));
    }
    Ok(reviews)
}

/// Stores one in place of the same reviewer's earlier one of that content. Its name has this `start`.
pub(crate) fn add(beside: &Path, start: &str, review: &Review) -> Result<PathBuf, Problem> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
    let reviewer = match &review.reviewer {
        name if name.len() <= 100 && name.chars().all(is_plain) => name.clone(),
        name => Digest::of(name).hex(),
    };
    let file = beside
        .join(FOLDER)
        .join(format!("{start}{:.12}-{reviewer}.json", review.content_hash.hex()));
    files::replace(&file, &files::json(review)).map(|()| file)
}
