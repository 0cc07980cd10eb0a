//! JSON from outside, read in bounded memory. A tree takes up to fifty times the room of its text,
//! so the text is either counted first or walked without one.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeOwned, Error as _, MapAccess, SeqAccess, Visitor};
pub use serde_json::value::RawValue as Raw;
use serde_json::{Error, Result};

use crate::limits;

/// As serde_json has it for a tree.
const NESTING: usize = 128;
/// Fields that wait to be sorted. More would not fit in a captured value.
const FIELDS: usize = limits::VALUE_BYTES / 4;

#[derive(Debug, thiserror::Error)]
#[error("the JSON is past the limit of 1,000,000 values")]
pub struct TooManyValues;

/// Counts the values of one text, however it is cut into pieces.
#[derive(Default)]
pub struct Counter {
    values: usize,
    is_quoted: bool,
    is_escaped: bool,
}

impl Counter {
    pub fn push(&mut self, bytes: &[u8]) -> std::result::Result<(), TooManyValues> {
        for byte in bytes {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.is_quoted = !self.is_quoted,
                b',' | b'[' | b'{' if !self.is_quoted => self.values += 1,
                _ => {}
            }
        }
        if self.values > limits::JSON_VALUES { Err(TooManyValues) } else { Ok(()) }
    }
}

pub fn check_size(json: &[u8]) -> std::result::Result<(), TooManyValues> {
    if json.len() <= limits::JSON_VALUES { Ok(()) } else { Counter::default().push(json) }
}

/// As `serde_json::from_slice`, within the limit on values.
pub fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    check_size(json).map_err(Error::custom)?;
    serde_json::from_slice(json)
}

/// Laid out for a person, with some characters as escapes.
pub fn pretty(value: &impl serde::Serialize, is_spelled_out: fn(char) -> bool) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars().chain(['\n']) {
        if c == '\n' || !is_spelled_out(c) {
            safe.push(c);
        } else {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    safe
}

pub fn is_list(json: &Raw) -> bool {
    json.get().starts_with('[')
}

/// Visits each item of a list, or each field of an object with its name. Anything else has none.
pub fn each<'a>(
    json: &'a Raw,
    visit: impl FnMut(Option<String>, &'a Raw) -> Result<()>,
) -> Result<()> {
    if !json.get().starts_with(['[', '{']) {
        return Ok(());
    }
    json.deserialize_any(Children(visit))
}

struct Children<F>(F);

impl<'a, F: FnMut(Option<String>, &'a Raw) -> Result<()>> Visitor<'a> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> std::result::Result<(), A::Error> {
        while let Some(item) = list.next_element()? {
            self.0(None, item).map_err(A::Error::custom)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> std::result::Result<(), A::Error> {
        while let Some((name, value)) = map.next_entry()? {
            self.0(Some(name), value).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}

/// What a JSON Pointer names. Of two fields alike, it is the later.
pub fn pointed<'a>(mut json: &'a Raw, pointer: &str) -> Result<Option<&'a Raw>> {
    for (depth, part) in pointer.split('/').skip(1).enumerate() {
        check_depth(depth)?;
        let wanted = part.replace("~1", "/").replace("~0", "~");
        let place = part.parse::<usize>().ok().filter(|place| place.to_string() == part);
        let (mut found, mut index) = (None, 0);
        each(json, |name, child| {
            if name.map_or(place == Some(index), |name| name == wanted) {
                found = Some(child);
            }
            index += 1;
            Ok(())
        })?;
        let Some(child) = found else { return Ok(None) };
        json = child;
    }
    Ok(Some(json))
}

/// Adds `json` to `text` with no spaces, its fields sorted, and its numbers as they were written.
pub fn compact(json: &Raw, text: &mut String) -> Result<()> {
    write(json, text, 0, FIELDS)
}

fn write(json: &Raw, text: &mut String, depth: usize, room: usize) -> Result<()> {
    let written = json.get();
    if is_list(json) {
        check_depth(depth)?;
        text.push('[');
        each(json, |_, item| {
            separate(text);
            write(item, text, depth + 1, room)
        })?;
        text.push(']');
    } else if written.starts_with('{') {
        check_depth(depth)?;
        let fields = fields(json, room)?;
        text.push('{');
        for (name, value) in &fields {
            separate(text);
            text.push_str(&serde_json::to_string(name)?);
            text.push(':');
            write(value, text, depth + 1, room - fields.len())?;
        }
        text.push('}');
    } else if written.contains('\\') {
        let plain = serde_json::to_string(&serde_json::from_str::<String>(written)?)?;
        text.push_str(&plain);
    } else {
        text.push_str(written);
    }
    Ok(())
}

/// Sorted by name. Of two alike, the later is kept.
fn fields(object: &Raw, room: usize) -> Result<Vec<(String, &Raw)>> {
    let mut fields = Vec::new();
    each(object, |name, value| {
        if fields.len() == room {
            return Err(Error::custom("an object is past the limit of 262,144 fields"));
        }
        fields.extend(name.map(|name| (name, value)));
        Ok(())
    })?;
    fields.reverse();
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    fields.dedup_by(|a, b| a.0 == b.0);
    Ok(fields)
}

/// Adds a comma, unless a list or an object has just been opened.
pub fn separate(text: &mut String) {
    if !text.ends_with(['[', '{']) {
        text.push(',');
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth < NESTING {
        Ok(())
    } else {
        Err(Error::custom("nesting is past the limit of 128 levels"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const SAMPLE: &str = r#" {"b": [1, {"z": null, "": [[], {}]}, "[", "\u00e9\/\n"], "a/~": 1.10,
        "0": true, "k": 1, "k": {"\u0061": -0}} "#;

    #[test]
    fn a_walk_finds_and_writes_what_a_tree_would() {
        let tree: Value = serde_json::from_str(SAMPLE).unwrap();
        let raw = serde_json::from_str(SAMPLE).unwrap();
        for pointer in "|/|/b|/b/1/|/b/3|/b/4|/b/01|/b/+1|/b/-|/a~1~0|/a~1~0/0|/0|/k/a".split('|') {
            let found = pointed(raw, pointer).unwrap().map(|found| {
                let mut text = String::new();
                compact(found, &mut text).unwrap();
                text
            });
            assert_eq!(found, tree.pointer(pointer).map(Value::to_string), "{pointer}");
        }
    }

    #[test]
    fn what_is_too_deep_or_too_wide_to_write_is_refused() {
        let deep = |levels| "[".repeat(levels) + &"]".repeat(levels);
        let wide = |fields: usize| format!("{{{}\"\":0}}", "\"\":0,".repeat(fields - 1));
        let fits = |json: String| {
            compact(serde_json::from_str(&json).unwrap(), &mut String::new()).is_ok()
        };
        assert!(fits(deep(NESTING)) && !fits(deep(NESTING + 1)) && !fits(deep(10_000)));
        assert!(fits(wide(FIELDS)) && !fits(wide(FIELDS + 1)));
    }

    #[test]
    fn values_are_counted_outside_strings_only() {
        let list = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
        assert!(check_size(list(limits::JSON_VALUES).as_bytes()).is_ok());
        let long = list(limits::JSON_VALUES + 1);
        assert!(check_size(long.as_bytes()).is_err());
        assert!(check_size(format!(r#""\"{long}""#).as_bytes()).is_ok());
        assert!(check_size(format!(r#"["\\",{long}]"#).as_bytes()).is_err());
    }
}
