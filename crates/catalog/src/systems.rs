//! The `tools` folder of a source tree.

use std::path::Path;

use runbooks_record::tools::System;

use crate::registry::Kind;
use crate::{Problem, files};

/// Each `tools/<system>.json` under `root` in order of name, or the first error.
pub fn load(root: &Path) -> Result<Vec<System>, Problem> {
    let read = |name: &String| {
        let file = Kind::Tool.file(root, name);
        Problem::unless_valid(System::read(&files::read(&file)?, name), &file.to_string_lossy())
    };
    Kind::Tool.names(root)?.iter().map(read).collect()
}
