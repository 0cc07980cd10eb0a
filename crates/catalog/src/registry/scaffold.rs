//! A first Runner, or a first trigger.

use std::path::{Path, PathBuf};

use runbooks_record::{Code, Problem, runner};

use super::Kind;
use crate::files;

/// Writes a valid one that can change nothing, and returns its file.
pub fn scaffold(root: &Path, kind: Kind, slug: &str) -> Result<PathBuf, Problem> {
    runner::slug(slug).map_err(|why| why.coded(Code::Usage))?;
    let file = kind.file(root, slug);
    let text = if kind == Kind::Trigger {
        include_str!("scaffold.trigger.json")
    } else {
        include_str!("scaffold.json")
    };
    if files::create(&file, text.replace("SLUG", slug).as_bytes())? {
        return Ok(file);
    }
    let message = format!("{} already exists", file.display());
    Err(Code::Exists.because(message, "edit it, or choose another name"))
}
