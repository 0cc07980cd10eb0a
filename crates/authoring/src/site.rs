//! The pages that people read. Every link is relative, so that any folder of any host will do.

mod flow;
mod front;
mod markdown;
mod registry;
mod routes;
mod runbook;
mod spec;
mod step;

use std::fmt;

use askama::Template;
use askama::filters::{Escaper, Html};
pub use flow::{Flow, Mark};
pub(crate) use front::front;
pub(crate) use registry::registry;
pub(crate) use runbook::runbook;
use runbooks_record::{Capability, Code, Owner, Problem, Trust, text};
pub(crate) use spec::page as spec_page;

use crate::Emit;

pub const STYLE: &str = include_str!("../assets/site.css");
pub const ICON: &str = include_str!("../assets/icon.svg");

/// The escaper of every template (see `askama.toml`), so that no field can be forgotten: markup
/// stays text, and invisible characters are spelled out.
#[derive(Clone, Copy)]
pub struct Visible;

impl Escaper for Visible {
    fn write_escaped_str<W: fmt::Write>(&self, out: W, string: &str) -> fmt::Result {
        Html.write_escaped_str(out, &text::escape(string))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    pub(crate) name: &'a str,
    /// By `serve`, which has `std` and a console beside it.
    pub(crate) is_served: bool,
}

/// What surrounds every page.
struct Frame<'a> {
    catalog: Catalog<'a>,
    /// The way from the page to the site's root.
    root: &'static str,
}

fn emit_page(path: &str, page: &impl Template, emit: Emit<'_>) -> Result<(), Problem> {
    let html = page.render().map_err(|why| {
        Code::Site.because(format!("cannot render {path}: {why}"), "report this as a bug")
    })?;
    emit(path, html.as_bytes())
}

pub fn owner(owner: &Owner) -> String {
    match owner {
        Owner::Name(name) => name.clone(),
        Owner::Contact(fields) => {
            Vec::from_iter(fields.iter().map(|(key, value)| format!("{key}: {value}"))).join(", ")
        }
    }
}

fn allow_flags<'a>(needs: impl IntoIterator<Item = &'a Capability>) -> Vec<String> {
    needs.into_iter().map(|right| format!("--allow {}", text::shell_word(right.as_str()))).collect()
}

pub fn trust_word(trust: &Trust) -> &'static str {
    match trust {
        Trust::T0 => "unvetted",
        Trust::T1 => "unreviewed",
        Trust::T2 => "reviewed",
        Trust::T3 => "rehearsed",
    }
}
