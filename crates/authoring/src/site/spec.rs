//! The specification, as pages. Unlike a runbook's prose, this Markdown is our own.

use askama::Template;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd, html};
use runbooks_record::Problem;

use super::{Catalog, Frame, emit_page};
use crate::Emit;

#[derive(Template)]
#[template(path = "spec.html")]
struct Page<'a> {
    frame: Frame<'a>,
    name: &'a str,
    title: &'a str,
    body: String,
}

pub(crate) fn page(
    catalog: Catalog<'_>,
    name: &str,
    markdown: &str,
    emit: Emit<'_>,
) -> Result<(), Problem> {
    let mut events = Vec::from_iter(Parser::new_ext(markdown, Options::ENABLE_TABLES));
    for at in 0..events.len() {
        let (event, rest) = events[at..].split_first_mut().expect("it is within the list");
        match event {
            Event::Start(Tag::Heading { id, .. }) => *id = Some(anchor(rest).into()),
            // Alignment is written as an inline style, which the content policy forbids.
            Event::Start(Tag::Table(columns)) => columns.fill(Alignment::None),
            Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains('/') => {
                *dest_url = dest_url.replace(".md", ".html").into();
            }
            _ => {}
        }
    }
    let (mut body, title) =
        (String::new(), markdown.lines().next().unwrap_or_default().trim_start_matches("# "));
    html::push_html(&mut body, events.into_iter());
    let page = Page { frame: Frame { catalog, root: "../../" }, name, title, body };
    emit_page(&format!("spec/v1/{name}.html"), &page, emit)
}

/// As a forge names a heading, so that one link serves both.
fn anchor(heading: &[Event<'_>]) -> String {
    let inside =
        heading.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let text = inside.filter_map(|event| {
        if let Event::Text(text) | Event::Code(text) = event { Some(&**text) } else { None }
    });
    String::from_iter(text)
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}
