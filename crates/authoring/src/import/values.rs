//! Where each variable and placeholder gets its value.

use std::collections::{BTreeMap, BTreeSet};

use super::names::name_of;
use super::words::Slot;

/// A parameter, or a value that a step captures or asks for.
#[derive(Default)]
pub(super) struct Value {
    pub(super) name: String,
    /// The step that gives it. A parameter has none.
    pub(super) step: Option<String>,
    pub(super) default: Option<String>,
    pub(super) spellings: BTreeSet<String>,
    /// Another parser reads it.
    pub(super) needs_pattern: bool,
}

impl Value {
    pub(super) fn template(&self) -> String {
        match &self.step {
            Some(step) => format!("${{{{ steps.{step}.{} }}}}", self.name),
            None => format!("${{{{ params.{} }}}}", self.name),
        }
    }
}

/// Text around at most one value, which is given by its position among all of them.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Binding {
    pub(super) template: String,
    pub(super) value: Option<usize>,
    pub(super) is_exported: bool,
}

/// What is certain to have a value at a point in the run: `$NAME` for a variable that the page
/// assigns, and otherwise the name that all its spellings share.
pub(super) type Scope = BTreeMap<String, Binding>;

impl Slot {
    pub(super) fn spelling(&self) -> String {
        match self {
            Self::Variable(name) => format!("${name}"),
            Self::Placeholder(typed) => typed.clone(),
        }
    }

    pub(super) fn name(&self) -> String {
        name_of(&self.spelling())
    }
}

/// A parameter is written to the journal, so these come from the policy's secrets.
pub(super) fn is_secret(slot: &Slot) -> bool {
    let name = slot.name();
    let is_about_one = ["_id", "_file", "_path"].iter().any(|end| name.ends_with(end));
    let is_short_for_one = ["_auth", "_pass", "_pwd"].iter().any(|end| name.ends_with(end));
    is_short_for_one
        || !is_about_one
            && [
                "password",
                "passwd",
                "token",
                "api_key",
                "apikey",
                "secret_key",
                "access_key",
                "client_secret",
            ]
            .iter()
            .any(|word| name.contains(word))
}

/// Whether a variable is named as one that the shell is meant to split.
pub(super) fn is_several(slot: &Slot) -> bool {
    let name = slot.name();
    matches!(slot, Slot::Variable(_)) && name.ends_with('s') && !name.ends_with("ss")
}

/// Hands out each name once.
#[derive(Default)]
pub(super) struct Names(BTreeMap<String, usize>);

impl Names {
    pub(super) fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let count = self.0.entry(wanted.to_owned()).or_insert(1);
            *count += 1;
            name = format!("{wanted}_{count}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
