//! Runbooks in YAML and JSON, with their lints and screening.

use runbooks_record::{Finding, Record};
use serde_json::json;

use crate::properties::explains_itself;
use crate::seeds::{documented, files};

pub(crate) fn seeds() -> Vec<String> {
    let header = "{schema: 1, publisher: a, slug: b, version: 1.0.0, title: c}";
    let whole = |part: String| match part.starts_with("- ") {
        true => format!("<<: {header}\nsteps:\n{part}- {{id: done, end: success}}\n"),
        false => part,
    };
    [
        documented("yaml").into_iter().map(whole).collect(),
        files("crates/record/tests", ".yaml"),
        files("crates/catalog/std", "runbook.yaml"),
        files("examples/catalog/runbooks", ""),
    ]
    .concat()
}

pub(crate) fn check(input: &[u8]) -> bool {
    let checked = Record::read(input);
    explains_itself(&checked);
    let Some(record) = checked.value else { return false };

    let published = Record::read(format!("{:#}", record.frozen()).as_bytes());
    let Some(published) = published.value else { panic!("{:#?}", published.findings) };
    assert_eq!(published.hash(), record.hash());
    assert_eq!(json!(published.runbook()), json!(record.runbook()));
    let is_caught = |record: &Record| record.catches().iter().any(Finding::is_error);
    assert_eq!(is_caught(&published), is_caught(&record), "publishing changes its trust");

    let stored: Record = serde_json::from_value(json!(record)).expect("a journal's copy opens");
    assert_eq!(stored.hash(), record.hash());
    true
}
