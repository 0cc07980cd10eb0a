//! Templates, and the other small languages inside a record: conditions, patterns and names.

use std::fmt::Display;
use std::str::FromStr;

use runbooks_record::{
    Capability, Condition, Digest, Grant, Part, Pattern, Period, Reference, Template, Value,
};

use crate::seeds::lines;

pub(crate) fn seeds() -> Vec<String> {
    let keys = ["when", "pattern", "matches", "lock", "stdin", "timeout", "delay"];
    let value = |line: &String| {
        let (_, value) = line.split_once(": ").filter(|(key, _)| keys.contains(key))?;
        Some(value.trim_matches(['\'', '"']).to_owned())
    };
    let others = ["cli:kubectl:get", "gateway:jira.*", "std/old-logs-reclaim@1.0.0-rc.1"];
    let written = lines("crates/catalog/std", "runbook.yaml");
    written.iter().filter_map(value).chain(others.map(str::to_owned)).collect()
}

pub(crate) fn check(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    reads_back::<Capability>(text);
    reads_back::<Digest>(text);
    reads_back::<Grant>(text);
    reads_back::<Period>(text);
    reads_back::<Reference>(text);
    if let Some(pattern) = reads_back::<Pattern>(text) {
        let matcher = pattern.anywhere().expect("a pattern that is valid can be used");
        assert!(matcher.extract(text).is_none() || matcher.is_match(text));
    }
    if let Some(condition) = reads_back::<Condition>(text) {
        for value in [Value::Integer(1), Value::String("a".into())] {
            let holds = || condition.holds(|_| Some(value.clone())).ok();
            assert_eq!(holds(), holds(), "a replay would take another route");
        }
    }
    let Some(template) = reads_back::<Template>(text) else { return false };
    let spelt = template.parts().iter().map(|part| match part {
        Part::Text(text) => text.clone(),
        Part::Value(name) => format!("${{{{{name}}}}}"),
    });
    let again: Template = spelt.collect::<String>().parse().expect("its parts are a template");
    assert_eq!(again.parts(), template.parts());
    assert!(!template.with_stand_in("x").contains(Template::OPEN));
    true
}

/// Publishing writes each of these out, and every client reads that.
fn reads_back<T: FromStr + Display>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    let written = value.to_string();
    if written != text {
        assert_eq!(written.parse::<T>().ok().map(|again| again.to_string()), Some(written));
    }
    Some(value)
}
