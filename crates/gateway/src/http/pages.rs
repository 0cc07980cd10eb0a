//! Joining the pages of a list as text, which takes no more room than they did.

use std::collections::BTreeMap;

use runbooks_record::json::{self, Raw};
use serde_json::Value;

/// Far more than any API puts beside its list.
const MOST_FIELDS: usize = 10_000;

pub(super) struct Pages<'a> {
    /// The field that holds the list.
    field: &'a str,
    /// The list so far, not yet closed.
    items: String,
    /// The other fields of the last page, as JSON.
    rest: BTreeMap<String, String>,
    count: u32,
}

impl<'a> Pages<'a> {
    pub(super) fn new(field: &'a str) -> Self {
        Self { field, items: "[".into(), rest: BTreeMap::new(), count: 0 }
    }

    pub(super) fn add(&mut self, page: &[u8]) -> Result<(), String> {
        let page = serde_json::from_slice(page).map_err(|why| format!("it sent no JSON: {why}"))?;
        let unreadable = |why| format!("its reply cannot be read: {why}");
        let list = self.open(page).map_err(unreadable)?;
        let list = list.ok_or_else(|| format!("it sent no list `{}`", self.field))?;
        self.count += 1;
        let keep = |_, item| {
            json::separate(&mut self.items);
            json::compact(item, &mut self.items)
        };
        json::each(list, keep).map_err(unreadable)
    }

    /// Gives the page's list, and keeps the rest.
    fn open<'p>(&mut self, page: &'p Raw) -> serde_json::Result<Option<&'p Raw>> {
        self.rest.clear();
        if json::is_list(page) {
            return Ok(Some(page));
        }
        let mut list = None;
        json::each(page, |name, value| {
            if name.as_deref() == Some(self.field) {
                list = Some(value);
            } else if self.rest.len() == MOST_FIELDS {
                return Err(serde::de::Error::custom("a page is past the limit of 10,000 fields"));
            } else {
                let mut text = String::new();
                json::compact(value, &mut text)?;
                self.rest.extend(name.map(|name| (name, text)));
            }
            Ok(())
        })?;
        Ok(list.filter(|list| json::is_list(list)))
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn token(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.rest.get(name)?).ok().filter(|it: &String| !it.is_empty())
    }

    /// The last page, with the items of them all, and `more` if it was not the end.
    pub(super) fn finish(mut self, has_more: bool) -> String {
        self.rest.insert(self.field.into(), String::new());
        self.rest.insert("pages".into(), self.count.to_string());
        self.rest.insert("more".into(), has_more.to_string());
        let mut text = String::from("{");
        for (name, value) in self.rest {
            json::separate(&mut text);
            text.extend([&Value::from(name).to_string(), ":", &value]);
            if value.is_empty() {
                // The rest goes round the list, which is too large to copy.
                self.items.insert_str(0, &text);
                text = std::mem::take(&mut self.items) + "]";
            }
        }
        text + "}"
    }
}
