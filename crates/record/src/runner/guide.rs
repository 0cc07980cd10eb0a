//! A skill, an agent or a command: Markdown with front matter.
//!
//! Agent clients accept front matter that is not YAML, such as `argument-hint: [from] [to]`. So it
//! is cut at each top-level key, and only the keys that are ours are parsed.

use std::ops::Range;

use super::{Governance, SecurityReview, read};
use crate::document::{self, Node, Reader};
use crate::{Checked, Finding, text};

const FENCE: &str = "---";

#[derive(Clone, Debug)]
pub struct Guide {
    pub description: String,
    pub governance: Governance,
    /// The file without its governance: what a review covers, and all that an agent is given.
    pub content: String,
    /// The Markdown after the front matter.
    pub body: String,
    /// Where each of our keys was written.
    pub front: Node,
}

/// A top-level key, with the lines up to the next one.
struct Block<'a> {
    key: &'a str,
    span: Range<usize>,
}

#[derive(Default)]
struct Parts<'a> {
    blocks: Vec<Block<'a>>,
    /// Between the fences.
    front: Range<usize>,
    body: usize,
}

impl Guide {
    /// `source` is decoded text, and `name` that of its folder or file.
    pub fn read(source: &str, name: &str) -> Checked<Self> {
        let Some(parts) = Parts::of(source) else {
            let (message, fix) =
                ("the front matter is never closed", "end it with a line of `---`");
            let unclosed = Finding::error("syntax", 0..FENCE.len(), message, fix);
            return Checked::new(None, vec![unclosed], source.into());
        };
        let ours = parts.only(source, |key| key == "name" || Governance::KEYS.contains(&key));
        let Checked { value, findings, .. } = document::read(ours.as_bytes(), |reader, root| {
            let known = [&Governance::KEYS[..], &["name"]].concat();
            let mut fields = reader.fields(root, "the front matter", &known)?;
            fields.optional("name", |reader, node| read::name(reader, node, name));
            let governance = Governance::read(&mut fields);
            if Governance::is_unowned(reader, root) {
                let place = root.get("owners").map_or(0..0, |node| node.span.clone());
                let fix = "add `owners: [{team: YOUR-TEAM}]` to its front matter";
                reader.warning(
                    "missing-owners",
                    &Node { span: place, ..root.clone() },
                    format!("`{name}` has no owners"),
                    fix,
                );
            }
            parts.check(reader, source);
            let body = source[parts.body..].to_owned();
            let description = parts.description(source).unwrap_or_else(|| first_line(&body));
            Some(Self {
                description,
                governance,
                content: parts.content(source),
                body,
                front: root.clone(),
            })
        });
        Checked::new(value, findings, source.into())
    }

    /// `source` with `review` in place of the one that it has.
    pub fn with_review(source: &str, review: SecurityReview) -> Option<String> {
        let (parts, hash) = (Parts::of(source)?, review.content_hash?);
        let line =
            format!("securityReview: {{status: {}, contentHash: \"{hash}\"}}\n", review.status);
        if parts.body == 0 {
            return Some(format!("{FENCE}\n{line}{FENCE}\n{source}"));
        }
        let old = parts.blocks.iter().find(|block| block.key == "securityReview");
        let span = old.map_or(parts.front.end..parts.front.end, |block| block.span.clone());
        Some([&source[..span.start], &line, &source[span.end..]].concat())
    }
}

impl<'a> Parts<'a> {
    /// Nothing, if front matter is opened and never closed.
    fn of(source: &'a str) -> Option<Self> {
        let mut lines = source.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == FENCE) else {
            return Some(Self::default());
        };
        let (mut blocks, mut at) = (Vec::<Block<'a>>::new(), opening.len());
        for line in lines {
            let span = at..at + line.len();
            at = span.end;
            if line.trim_end() == FENCE {
                return Some(Self { blocks, front: opening.len()..span.start, body: at });
            }
            match blocks.last_mut() {
                // These belong to a block only if more of it follows.
                _ if line.trim().is_empty() || line.starts_with('#') => {}
                Some(block) if line.starts_with([' ', '\t', '-', ']', '}']) => block.span.end = at,
                _ => {
                    let key = line.split(':').next().unwrap_or(line);
                    blocks.push(Block { key: key.trim().trim_matches(['"', '\'']), span });
                }
            }
        }
        None
    }

    /// The front matter with all but the `wanted` keys commented out, so that no byte moves.
    fn only(&self, source: &str, wanted: impl Fn(&str) -> bool) -> String {
        let mut kept = String::new();
        for block in self.blocks.iter().filter(|block| wanted(block.key)) {
            let skipped = source[kept.len()..block.span.start].bytes();
            kept.extend(skipped.map(|byte| if byte == b'\n' { '\n' } else { '#' }));
            kept.push_str(&source[block.span.clone()]);
        }
        kept
    }

    fn governance(&self) -> impl Iterator<Item = &Block<'a>> {
        self.blocks.iter().filter(|block| Governance::KEYS.contains(&block.key))
    }

    fn content(&self, source: &str) -> String {
        let (mut front, mut at) = (String::new(), self.front.start);
        for block in self.governance() {
            front.push_str(&source[at..block.span.start]);
            at = block.span.end;
        }
        front.push_str(&source[at..self.front.end]);
        let body = &source[self.body..];
        if front.is_empty() { body.into() } else { format!("{FENCE}\n{front}{FENCE}\n{body}") }
    }

    fn description(&self, source: &str) -> Option<String> {
        let block = self.blocks.iter().find(|block| block.key == "description")?;
        let written = &source[block.span.clone()];
        let parsed = document::read(written.as_bytes(), |r, root| r.prose(root.at("description")));
        let text = parsed.value.or_else(|| Some(written.split_once(':')?.1.into()))?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn check(&self, reader: &mut Reader, source: &str) {
        let place =
            |block: &Block<'_>| Node { span: block.span.clone(), ..Node::from_json(&().into()) };
        for block in self.governance() {
            // An alias elsewhere would carry text that no review covers into one of the client's keys.
            let mut words = source[block.span.clone()].split([' ', '\t', '\n', '[', '{', ',', ':']);
            if words.any(|word| word.len() > 1 && word.starts_with('&')) {
                let message = format!("`{}` cannot hold a YAML anchor", block.key);
                reader.error("invalid-value", &place(block), message, "write the value out");
            }
        }
        for block in self.blocks.iter().filter(|block| !Governance::KEYS.contains(&block.key)) {
            if let Some(fix) = reader.suggest(block.key, Governance::KEYS) {
                let message = format!("`{}` is not read", text::excerpt(block.key));
                reader.warning("unknown-key", &place(block), message, fix);
            }
        }
    }
}

fn first_line(body: &str) -> String {
    let mut lines = body.lines().map(|line| line.trim_start_matches('#').trim());
    text::excerpt_of(lines.find(|line| !line.is_empty()).unwrap_or_default(), 200)
}
