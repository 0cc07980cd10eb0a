//! What the tests take out of a page of the manual.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub(super) struct Page {
    /// From the top of the repository.
    pub(super) name: String,
    pub(super) blocks: Vec<Block>,
    /// Code within a line.
    pub(super) spans: Vec<String>,
    pub(super) links: Vec<String>,
    pub(super) headings: Vec<String>,
}

/// Displays as its place.
#[derive(Clone)]
pub(super) struct Block {
    pub(super) page: String,
    line: usize,
    pub(super) language: String,
    pub(super) text: String,
}

pub(super) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

impl Page {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let files = fs::read_dir(repository("docs")).unwrap();
        let mut names: Vec<String> =
            files.map(|file| format!("docs/{}", file.unwrap().file_name().display())).collect();
        names.retain(|name| name.ends_with(".md"));
        names.sort();
        ["README.md".into()].into_iter().chain(names).map(|name: String| Self::read(&name))
    }

    pub(super) fn read(name: &str) -> Self {
        let source = fs::read_to_string(repository(name)).unwrap();
        let mut page = Self { name: name.into(), ..Self::default() };
        let (mut language, mut text) = (String::new(), String::new());
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language.clear();
                    if let CodeBlockKind::Fenced(label) = kind {
                        language.push_str(&label);
                    }
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    page: name.into(),
                    line: source[..range.start].matches('\n').count() + 1,
                    language: language.clone(),
                    text: text.clone(),
                }),
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Code(code) => {
                    text.push_str(&code);
                    page.spans.push(code.into_string());
                }
                Event::Text(more) => text.push_str(&more),
                _ => {}
            }
        }
        page
    }
}

impl Block {
    pub(super) fn is_commands(&self) -> bool {
        self.language == "sh"
    }

    /// Puts `value` where a reader would put something of their own.
    #[track_caller]
    pub(super) fn fill(&self, placeholder: &str, value: impl fmt::Display) -> Self {
        assert!(self.text.contains(placeholder), "{self} has no {placeholder:?}");
        Self { text: self.text.replace(placeholder, &value.to_string()), ..self.clone() }
    }

    /// Each command alone, after the block's `export`s, for those that go to different terminals.
    #[track_caller]
    pub(super) fn split<const N: usize>(&self) -> [Self; N] {
        let text = self.text.replace("\\\n", "");
        let (exports, commands): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.starts_with("export "));
        let alone = |command| Self { text: exports.join("\n") + "\n" + command, ..self.clone() };
        let blocks: Vec<Self> = commands.into_iter().map(alone).collect();
        blocks.try_into().unwrap_or_else(|_| panic!("{self} does not have {N} commands"))
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.page, self.line)
    }
}
