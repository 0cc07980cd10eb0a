//! Seeds, gathered from the repository's own runbooks, examples, docs and tests.

use std::fs;
use std::path::{Path, PathBuf};

/// The text of each file at or under `path` whose name ends in `suffix`.
pub(crate) fn files(path: &str, suffix: &str) -> Vec<String> {
    let mut found = Vec::new();
    walk(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path), &mut found);
    found.retain(|file| file.to_string_lossy().ends_with(suffix));
    found.sort();
    assert!(!found.is_empty(), "{path} has no seeds that end in `{suffix}`");
    found.iter().map(|file| fs::read_to_string(file).expect("a seed is text")).collect()
}

fn walk(path: PathBuf, found: &mut Vec<PathBuf>) {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().for_each(|entry| walk(entry.path(), found)),
        Err(_) => found.push(path),
    }
}

/// Their lines, trimmed. In the tests' tables, `⏎` is a newline.
pub(crate) fn lines(path: &str, suffix: &str) -> Vec<String> {
    let text = files(path, suffix).join("\n");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| line.replace('⏎', "\n")).collect()
}

/// The lines of the tables in one of the analyser's test files.
pub(crate) fn table(file: &str) -> Vec<String> {
    let source = files("crates/command/tests/command", file).concat();
    let tables = source.split("r#\"").skip(1).filter_map(|rest| rest.split("\"#").next());
    tables.flat_map(str::lines).map(|line| line.trim().replace('⏎', "\n")).collect()
}

/// The docs' code blocks in `language`.
pub(crate) fn documented(language: &str) -> Vec<String> {
    let docs = files("docs", ".md").concat();
    let blocks = docs.split("```").filter_map(|block| block.strip_prefix(language));
    blocks.filter_map(|block| block.strip_prefix('\n')).map(str::to_owned).collect()
}

pub(crate) fn commands() -> Vec<String> {
    [lines("crates/command/tests/command/cases", ".txt"), table("programs.rs")].concat()
}
