//! Recording a security review in the file that it is about.

use std::path::PathBuf;

use runbooks_record::runner::{self, Guide, ReviewStatus, SecurityReview};
use runbooks_record::{Code, Problem, document, text};

use super::{Item, Kind};
use crate::{files, reviews};

/// Keeps the file's comments, layout and line endings.
pub fn record_review(item: &Item, review: SecurityReview) -> Result<(), Problem> {
    let bytes = item.read()?;
    let written = text::decode(&bytes).map_err(|why| why.coded(Code::Encoding))?;
    let amended = match item.kind {
        Kind::Runner | Kind::Trigger => runner::with_review(&written, review)
            .filter(|amended| digest(amended).is_some() && digest(amended) == digest(&written)),
        _ => Guide::with_review(&written, review),
    };
    let Some(amended) = amended else {
        let fix = format!("write `\"securityReview\": {}` in it", serde_json::json!(review));
        return Err(Code::Review.because(format!("cannot edit {}", item.file.display()), fix));
    };
    // Or whoever can edit the file could bring a verdict back that has been overruled.
    if item.kind == Kind::Runner && review.status != ReviewStatus::Passed {
        for (file, _) in &reviews::read(&item.place)? {
            std::fs::remove_file(file).map_err(Problem::file("remove", file))?;
        }
    }
    files::replace(&item.file, &text::saved_as(&bytes, amended))
}

/// Gives the file that it wrote.
pub fn add_signed_review(
    item: &Item,
    review: &runbooks_record::Review,
) -> Result<PathBuf, Problem> {
    reviews::add(&item.place, "", review)
}

/// An edit that changed this would have touched more than the review.
fn digest(source: &str) -> Option<runbooks_record::Digest> {
    document::read_commented(source.as_bytes(), |_, root| Some(runner::content_digest(root))).value
}
