//! Reads the files that a runbook's `script` and `files` name.

use std::collections::{BTreeMap, BTreeSet};

use crate::document::{Content, Node, Reader};
use crate::{Beside, Embedded, Interpreter, Problem, limits, text};

/// A published record holds the files. For a working copy, `beside` fetches them.
pub(super) fn embedded(reader: &mut Reader, root: &Node, beside: Beside<'_>) -> Embedded {
    let held =
        root.get("embedded").map(|node| reader.named(node, name, Reader::text).unwrap_or_default());
    let mut files = BTreeMap::new();
    let mut room = limits::DOCUMENT_BYTES.saturating_sub(root.span.len());
    for (node, is_script) in places(root) {
        let Some(name) = reader.parse(node, name) else { continue };
        let found = match (files.remove(&name), &held) {
            (Some(known), _) => Ok(known),
            _ if files.len() == limits::EMBEDDED_FILES => {
                Err(Problem::new("it is past the limit of 256 files", "embed fewer"))
            }
            (None, Some(held)) => held.get(&name).cloned().ok_or_else(|| {
                Problem::new(
                    "`embedded` does not hold it",
                    "remove `embedded`, and put the files beside the runbook",
                )
            }),
            (None, None) => beside(&name).and_then(|bytes| decode(&bytes, &mut room)),
        };
        match found {
            Ok(content) => {
                if is_script && Interpreter::of(&content).is_none() {
                    let message = format!("`{name}` does not say what runs it");
                    reader.error(
                        "script",
                        node,
                        message,
                        "make its first line `#!/bin/bash`, or the like",
                    );
                }
                files.insert(name, content);
            }
            Err(why) => {
                let message = format!("`{name}` cannot be embedded: {}", why.message);
                reader.error("script", node, message, why.fix);
            }
        }
    }
    for (node, _) in places(root).into_iter().filter(|_| held.is_none()) {
        let Some((name, text)) =
            node.text().and_then(|typed| files.get_key_value(typed.trim_start_matches("./")))
        else {
            continue;
        };
        if let Some(other) =
            neighbours(name, text).find(|other| !files.contains_key(other) && beside(other).is_ok())
        {
            let message = format!(
                "`{name}` seems to use `{other}`, which lies beside it and is not embedded"
            );
            let fix = format!(
                "add `{other}` to `files`; or, to use the script where it lies, start it with `run`"
            );
            reader.error("script", node, message, fix);
        }
    }
    if let Some(stray) =
        held.iter().flatten().map(|(name, _)| name).find(|name| !files.contains_key(*name))
    {
        let message = format!("no `script` or `files` names `{}`", text::excerpt(stray));
        reader.error("script", root.at("embedded"), message, "remove it");
    }
    files.into()
}

/// The files that a script which finds its own folder may expect there. Without one it would go on
/// as if there were none.
fn neighbours<'t>(script: &'t str, text: &'t str) -> impl Iterator<Item = String> {
    let finds_itself = ["dirname", "{0%", "BASH_SOURCE", "__file__", "FindBin"]
        .iter()
        .any(|sign| text.contains(sign));
    let code = text.lines().filter(move |line| finds_itself && !line.trim_start().starts_with('#'));
    let words =
        code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"$/._-".contains(c)));
    let paths = BTreeSet::from_iter(words.filter(|word| word.contains('.')).map(|word| {
        match word.starts_with(['$', '/']) {
            true => word.split_once('/').unwrap_or_default().1,
            false => word.trim_start_matches("./"),
        }
    }));
    paths.into_iter().take(limits::EMBEDDED_FILES).filter_map(move |path| {
        let mut parts = Vec::from_iter(script.split('/'));
        parts.pop();
        for part in path.split('/') {
            if part == ".." {
                parts.pop()?;
            } else {
                parts.push(part);
            }
        }
        name(&parts.join("/")).ok()
    })
}

/// Where files are named, and whether as a step's `script`.
pub(crate) fn places(root: &Node) -> Vec<(&Node, bool)> {
    fn items(node: Option<&Node>) -> &[Node] {
        match node.map(|node| &node.content) {
            Some(Content::List(items)) => items,
            _ => &[],
        }
    }
    let steps = super::step_nodes(root);
    let scripts = steps.iter().filter_map(|step| items(step.get("script")).first());
    let others = steps.iter().copied().chain([root]).flat_map(|holder| items(holder.get("files")));
    scripts.map(|node| (node, true)).chain(others.map(|node| (node, false))).collect()
}

/// A file's name, as the record knows it.
pub(super) fn name(typed: &str) -> Result<String, Problem> {
    let name = typed.strip_prefix("./").unwrap_or(typed);
    let shown = text::excerpt(typed);
    if name.starts_with(['/', '~']) || name.split('/').any(|part| part == "..") {
        let fix =
            "move the file beside the runbook; for one that is installed, use `run` with its path";
        return Err(Problem::new(format!("`{shown}` leaves the runbook's folder"), fix));
    }
    let is_part = |part: &str| {
        !matches!(part, "" | ".")
            && !part.starts_with('-')
            && part.chars().all(|c| c.is_alphanumeric() || "_-+.@=, ".contains(c))
    };
    if name.len() > 200 || !name.split('/').all(is_part) {
        let fix = "write the name out, with up to 200 letters, digits, spaces and `_-+.@=,/`";
        return Err(Problem::new(format!("`{shown}` is not the name of a file to embed"), fix));
    }
    Ok(name.into())
}

fn decode(bytes: &[u8], room: &mut usize) -> Result<String, Problem> {
    let too_large = |limit| {
        Problem::new(format!("it is past the limit of {limit}"), "install it, and give its path")
    };
    if bytes.len() > 4 * limits::SCRIPT_BYTES {
        return Err(too_large("1 MiB"));
    }
    let content = text::decode(bytes)?;
    if content.len() > limits::SCRIPT_BYTES {
        return Err(too_large("1 MiB"));
    }
    // As it will be written, so that what is published can be read.
    let size = serde_json::json!(content).to_string().len();
    *room = room.checked_sub(size).ok_or_else(|| too_large("4 MiB for the whole record"))?;
    Ok(content)
}
