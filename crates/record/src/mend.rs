//! Writing capabilities into a working copy, and changing nothing else in its text.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::document::{self, Content, Node, Reader};
use crate::{Capability, Problem, text};

const KEY: &str = "capabilities";

/// The capabilities to add to each step, by its path.
pub type Lacking = BTreeMap<String, BTreeSet<Capability>>;

/// The file, in the encoding and with the line endings that it has.
pub fn with_capabilities(bytes: &[u8], lacking: &Lacking) -> Result<Vec<u8>, Problem> {
    let mut source = text::decode(bytes)?;
    let planned = document::read(bytes, |reader, root| Some(plan(reader, root, &source, lacking)));
    let (mut insertions, wanted) = planned.value.unwrap_or_default();
    insertions.sort();
    for (at, insertion) in insertions.iter().rev() {
        if source.is_char_boundary(*at) {
            source.insert_str(*at, insertion);
        }
    }
    // An anchor would carry what is added to other steps too.
    let written = document::read(source.as_bytes(), |reader, root| Some(root.to_json(reader)));
    if written.value != Some(wanted) {
        let why = "its capabilities are shared through an anchor, or are written in a way that cannot be added to";
        return Err(Problem::new(why, "add them by hand"));
    }
    Ok(text::saved_as(bytes, source))
}

/// What to insert where, and what the document must then say.
fn plan(
    reader: &mut Reader,
    root: &Node,
    source: &str,
    lacking: &Lacking,
) -> (Vec<(usize, String)>, Value) {
    let (mut insertions, mut wanted, mut all) = (Vec::new(), root.to_json(reader), BTreeSet::new());
    let mut add = |holder: &Node, json: &mut Value, lacking: &BTreeSet<Capability>| {
        let held = holder.get(KEY).map(Node::texts).unwrap_or_default();
        let names = Vec::from_iter(
            lacking.iter().map(Capability::as_str).filter(|name| !held.contains(name)),
        );
        if !names.is_empty() {
            insertions.extend(insertion(holder, source, &names));
            json[KEY] = json!([held, names].concat());
        }
    };
    let mut pending = vec![(root, String::new(), String::new())];
    while let Some((holder, prefix, pointer)) = pending.pop() {
        let Some(Content::List(steps)) = holder.get("steps").map(|steps| &steps.content) else {
            continue;
        };
        for (index, step) in steps.iter().enumerate() {
            let path =
                format!("{prefix}{}", step.get("id").and_then(Node::text).unwrap_or_default());
            let pointer = format!("{pointer}/steps/{index}");
            if let Some((lacking, json)) = lacking.get(&path).zip(wanted.pointer_mut(&pointer)) {
                add(step, json, lacking);
                all.extend(lacking.iter().cloned());
            }
            pending.push((step, path + "/", pointer));
        }
    }
    if root.get(KEY).is_some() {
        add(root, &mut wanted, &all);
    }
    (insertions, wanted)
}

fn insertion(holder: &Node, source: &str, names: &[&str]) -> Option<(usize, String)> {
    let Content::Map(fields) = &holder.content else { return None };
    let starts_with =
        |at: usize, sign: char| source.get(at..).is_some_and(|rest| rest.starts_with(sign));
    let line_start = |at: usize| Some(source.get(..at)?.rfind('\n').map_or(0, |end| end + 1));
    let line_end =
        |at: usize| Some(source.get(at..)?.find('\n').map_or(source.len(), |end| at + end));
    let is_json = starts_with(fields.first()?.key_span.start, '"');
    let word = |name: &str| {
        if is_json || name.contains('[') { json!(name).to_string() } else { name.into() }
    };
    let list = Vec::from_iter(names.iter().map(|name| word(name))).join(", ");
    match holder.get(KEY).map(|held| (held.span.start, &held.content)) {
        Some((start, Content::List(items))) => match items.last() {
            None => Some((start + 1, list)),
            Some(last) if starts_with(start, '[') => Some((last.span.end, format!(", {list}"))),
            Some(last) => {
                let dash = source.get(line_start(last.span.start)?..last.span.start)?;
                Some((
                    line_end(last.span.end)?,
                    names.iter().map(|name| format!("\n{dash}{}", word(name))).collect(),
                ))
            }
        },
        Some(_) => None,
        None => {
            // After a field that fits on its line.
            let after = ["risk", "id"]
                .iter()
                .find_map(|key| fields.iter().find(|field| field.key == *key))?;
            let (field, end) = (format!("{}: [{list}]", word(KEY)), after.value.span.end);
            if starts_with(holder.span.start, '{') {
                return Some((end, format!(", {field}")));
            }
            let indent = after.key_span.start - line_start(after.key_span.start)?;
            Some((line_end(end)?, format!("\n{:indent$}{field}", "")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(bytes: &[u8]) -> Result<Vec<u8>, Problem> {
        let lacking = ["cli:cut", "env:STAGE"].map(|name| name.parse().unwrap());
        with_capabilities(bytes, &[("a".into(), lacking.into())].into())
    }

    #[test]
    fn only_the_capabilities_are_added_in_each_layout() {
        // What is added stands between bars.
        for text in [
            "steps:\n- {id: a, capabilities: [|cli:cut, env:STAGE|]} # é\n",
            "steps:\n- {id: a, capabilities: ['cli:ls'|, cli:cut, env:STAGE|,]}\n- {id: b}\n",
            "steps:\n- {id: a|, capabilities: [cli:cut, env:STAGE]|, run: [ls]}\n",
            "# é\nsteps:\n  - id: a\n    risk: read-only # why|\n    capabilities: [cli:cut, env:STAGE]|\n    run: [ls]\n",
            "steps:\n- id: a\n  capabilities:\n    # why\n    - cli:cut # this|\n    - env:STAGE|\n  run: [ls]",
            "capabilities: [cli:cut|, env:STAGE|]\nsteps:\n- id: a|\n  capabilities: [cli:cut, env:STAGE]|",
            r#"{"steps": [{"id": "a"|, "capabilities": ["cli:cut", "env:STAGE"]|, "title": "\ud83d\ude00"}]}"#,
        ] {
            let before: String = text.split('|').step_by(2).collect();
            assert_eq!(
                String::from_utf8(mended(before.as_bytes()).unwrap()).unwrap(),
                text.replace('|', "")
            );
        }
    }

    #[test]
    fn the_encoding_and_the_line_endings_stay() {
        let (before, after) = (
            "\u{FEFF}steps:\r\n- id: a\r\n",
            "\u{FEFF}steps:\r\n- id: a\r\n  capabilities: [cli:cut, env:STAGE]\r\n",
        );
        let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(mended(before.as_bytes()).unwrap(), after.as_bytes());
        assert_eq!(mended(&utf16(before)).unwrap(), utf16(after));
    }

    #[test]
    fn a_list_that_another_step_shares_is_left_alone() {
        let text =
            "steps:\n- {id: a, capabilities: &both [cli:ls]}\n- {id: b, capabilities: *both}\n";
        assert_eq!(mended(text.as_bytes()).unwrap_err().fix, "add them by hand");
    }
}
