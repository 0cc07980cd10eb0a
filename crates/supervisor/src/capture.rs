//! Taking a capture's value from a command's output.

use std::borrow::Cow;

use runbooks_record::json::{self, Raw};
use runbooks_record::{Capture, Kind, Pattern, Problem, Value, limits, text};

pub(crate) fn take(capture: &Capture, bytes: &[u8]) -> Result<Value, Problem> {
    let spec = &capture.spec;
    let whole = std::str::from_utf8(bytes).map_err(|_| fault("it is not UTF-8 text".into()))?;
    let whole = whole.strip_prefix('\u{FEFF}').unwrap_or(whole);
    let texts: Vec<Cow<'_, str>> = match &capture.select {
        Some(pointer) => select(whole, pointer, spec.kind)?.into_iter().map(Cow::Owned).collect(),
        None => vec![whole.into()],
    };
    let is_list = spec.kind == Kind::List;
    let pieces =
        texts.iter().flat_map(|text| spec.pieces(if is_list { text } else { text.trim() }));
    let matcher = spec.pattern.as_ref().map(Pattern::anywhere).transpose()?;
    let pieces = pieces.filter_map(|piece| {
        let Some((pattern, matcher)) = spec.pattern.as_ref().zip(matcher.as_ref()) else {
            return Some(Ok(piece));
        };
        match matcher.extract(piece).filter(|found| !found.is_empty()) {
            Some(found) => Some(Ok(found)),
            // Dropping an item in silence would change what a later step acts on.
            None if is_list || spec.default.is_none() => {
                Some(Err(fault(format!("`{}` does not match `{pattern}`", text::excerpt(piece)))))
            }
            None => None,
        }
    });
    spec.read_pieces(pieces, false)
}

/// Whether the capture selects something that `bytes` do not have.
pub(crate) fn selects_past(capture: &Capture, bytes: Option<&[u8]>) -> bool {
    let has = |pointer| json::pointed(serde_json::from_slice(bytes?).ok()?, pointer).ok()?;
    capture.select.as_deref().is_some_and(|pointer| has(pointer).is_none())
}

/// Builds no tree, so numbers stay as they were written and only what is selected is copied.
fn select(json: &str, pointer: &str, kind: Kind) -> Result<Vec<String>, Problem> {
    if json.trim().is_empty() {
        return Ok(Vec::new());
    }
    let json = serde_json::from_str(json).map_err(|why| fault(format!("it is not JSON: {why}")))?;
    let unreadable = |why| fault(format!("`{}` cannot be read: {why}", text::excerpt(pointer)));
    match json::pointed(json, pointer).map_err(unreadable)?.filter(|it| it.get() != "null") {
        None => Ok(Vec::new()),
        Some(list) if kind == Kind::List && json::is_list(list) => {
            let items = items(list).map_err(unreadable)?;
            match items.iter().find(|item| item.contains('\n')) {
                Some(item) => Err(fault(format!("the item `{}` spans lines", text::excerpt(item)))),
                None => Ok(items),
            }
        }
        Some(value) => Ok(vec![as_text(value).map_err(unreadable)?]),
    }
}

/// At most one more than a list may hold, which is enough to have it refused.
fn items(list: &Raw) -> serde_json::Result<Vec<String>> {
    let mut items = Vec::new();
    json::each(list, |_, item| {
        if items.len() <= limits::REPEATS {
            let is_kept = |item: &String| !item.trim().is_empty() || item.contains('\n');
            items.extend(Some(as_text(item)?).filter(is_kept));
        }
        Ok(())
    })?;
    Ok(items)
}

fn as_text(value: &Raw) -> serde_json::Result<String> {
    if value.get().starts_with('"') {
        return serde_json::from_str(value.get());
    }
    let mut text = String::new();
    json::compact(value, &mut text).map(|()| text)
}

fn fault(message: String) -> Problem {
    Problem::new(message, "")
}
