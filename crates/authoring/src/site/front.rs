//! The files that a site has one of.

use askama::Template;
use runbooks_catalog::Summary;
use runbooks_catalog::registry::Listing;
use runbooks_record::{Problem, Risk, Trust};

use super::{Catalog, Frame, emit_page};
use crate::Emit;

/// How many runbooks a reader without JavaScript is shown.
const MOST_LISTED: usize = 200;

const ASSETS: [(&str, &str); 6] = [
    ("assets/site.css", super::STYLE),
    ("assets/icon.svg", super::ICON),
    ("assets/match.js", include_str!("../../assets/match.js")),
    ("assets/search.js", include_str!("../../assets/search.js")),
    ("assets/command.js", include_str!("../../assets/command.js")),
    ("assets/run.js", include_str!("../../assets/run.js")),
];

#[derive(Template)]
#[template(path = "front.html")]
struct Front<'a> {
    frame: Frame<'a>,
    listed: &'a [Summary],
    total: usize,
    /// How many items the registry has.
    others: usize,
}

pub(crate) fn front(
    catalog: Catalog<'_>,
    latest: &[Summary],
    artifacts: &[Listing],
    emit: Emit<'_>,
) -> Result<(), Problem> {
    let listed = &latest[..latest.len().min(MOST_LISTED)];
    let frame = Frame { catalog, root: "./" };
    let front = Front { frame, listed, total: latest.len(), others: artifacts.len() };
    emit_page("index.html", &front, emit)?;
    ASSETS.iter().try_for_each(|(path, content)| emit(path, content.as_bytes()))
}
