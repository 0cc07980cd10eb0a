//! `std`, the catalog that is built into the binary: every frozen version under `std/`.

use runbooks_record::{Reference, Risk, Trust};
use serde_json::{Value, json};

use crate::{Summary, UpstreamState, index};

pub const PUBLISHER: &str = "std";

const RECORDS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/std.rs"));

pub fn get(reference: &Reference) -> Option<&'static [u8]> {
    let wanted = reference.to_string();
    RECORDS.iter().find(|(name, _)| *name == wanted).map(|(_, bytes)| *bytes)
}

pub fn references() -> impl Iterator<Item = Reference> {
    RECORDS.iter().filter_map(|(name, _)| name.parse().ok())
}

/// What the search index says of each latest version.
pub fn summaries() -> Vec<Summary> {
    let all = Vec::from_iter(references());
    let versions = all.chunk_by(|one, next| one.slug == next.slug);
    versions
        .filter_map(|versions| summary(index::latest(versions, |it| it.version.clone())?))
        .collect()
}

/// The record was checked when it was frozen, so it is only parsed here, which a search can afford.
pub fn summary(reference: &Reference) -> Option<Summary> {
    let mut record: Value = serde_json::from_slice(get(reference)?).ok()?;
    let (risk, keywords) = (highest_risk(&record), index::keywords(&record));
    let more = json!({
        "ref": reference, "path": index::record_path(reference), "trust": Trust::T1, "untrusted": true,
        "upstream_state": UpstreamState::None, "risk": risk, "keywords": keywords,
    });
    record.as_object_mut()?.extend(more.as_object()?.clone());
    serde_json::from_value(record).ok()
}

fn highest_risk(holder: &Value) -> Risk {
    let own = holder["risk"].as_str().and_then(|risk| risk.parse().ok()).unwrap_or(Risk::ReadOnly);
    holder["steps"].as_array().into_iter().flatten().map(highest_risk).fold(own, Risk::max)
}

#[test]
fn each_summary_is_what_a_full_reading_gives() {
    let (mut client, summaries) = (crate::Client::for_author(None), summaries());
    assert!(summaries.len() > 10);
    for reference in
        references().filter(|it| client.latest(&it.name()).as_ref() == Some(it)).collect::<Vec<_>>()
    {
        let whole = json!(Summary::of(&client.get(&reference, None).expect("it is built in")));
        assert_eq!(json!(summaries.iter().find(|it| it.reference == reference)), whole);
    }
}
