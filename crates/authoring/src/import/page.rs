//! Cuts a page into headings, prose and code. Prose is every line that is neither of the others,
//! as it was typed, so none can be lost.

use std::collections::BTreeMap;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use runbooks_record::Problem;

use super::english::Language;
use super::{cues, inline, names};

pub(super) struct Page {
    pub(super) title: Option<String>,
    pub(super) front_matter: String,
    /// Where Runme runs its commands.
    pub(super) folder: Option<String>,
    pub(super) alerts: Vec<String>,
    pub(super) language: Language,
    pub(super) pieces: Vec<Piece>,
}

pub(super) enum Piece {
    Heading {
        level: usize,
        text: String,
    },
    /// The start of an item of an outermost list.
    Item {
        is_numbered: bool,
    },
    ListEnd,
    Prose(String),
    Code(Code),
}

#[derive(Default)]
pub(super) struct Code {
    pub(super) line: usize,
    pub(super) end_line: usize,
    /// The line on which `text` starts.
    pub(super) text_line: usize,
    pub(super) info: String,
    pub(super) text: String,
    /// It is commented out, or its end is not marked.
    pub(super) is_inert: bool,
    pub(super) is_in_tab: bool,
    /// It is in backticks, in the prose before it.
    pub(super) is_inline: bool,
}

/// Pieces by the index of their first line, each with the number of lines that it takes.
type Marks = BTreeMap<usize, Vec<(Piece, usize)>>;

impl Page {
    pub(super) fn read(text: &str) -> Result<Self, Problem> {
        refuse_other_formats(text)?;
        // Wikis export these where their author typed a space, in headings and commands too.
        let text = text.replace('\u{A0}', " ");
        let lines = without_admonitions(&text);
        let skipped = front_matter_lines(&lines);
        let front = lines.get(1..skipped.saturating_sub(1)).unwrap_or_default();
        let mut marks = marks(&lines, skipped);
        let (mut pieces, mut from, mut at) = (Vec::new(), skipped, skipped);
        while at < lines.len() {
            let Some(found) = marks.remove(&at) else {
                at += 1;
                continue;
            };
            prose(&lines[from..at], from, &mut pieces);
            let taken = found.iter().map(|(_, taken)| *taken).max().unwrap_or(0);
            pieces.extend(found.into_iter().map(|(piece, _)| piece));
            at = lines.len().min(at + taken);
            from = at;
        }
        prose(&lines[from..], from, &mut pieces);
        let tabbed = tabbed(&lines);
        for piece in &mut pieces {
            if let Piece::Code(code) = piece {
                code.is_in_tab = tabbed.get(code.line - 1) == Some(&true);
                // Python-Markdown names the language of an indented block on its first line.
                if let Some((language, rest)) =
                    code.text.trim_start().strip_prefix(":::").and_then(|it| it.split_once('\n'))
                {
                    (code.info, code.text, code.text_line) =
                        (language.trim().into(), rest.into(), code.text_line + 1);
                }
            }
        }
        let language = Language::of_page(pieces.iter().filter_map(|piece| match piece {
            Piece::Prose(text) | Piece::Heading { text, .. } => Some(text.as_str()),
            _ => None,
        }));
        let title = take_title(&mut pieces, front);
        let alerts = names::alerts(title.as_deref().unwrap_or_default(), &text);
        Ok(Self {
            title,
            front_matter: front.join("\n"),
            folder: declared(front, "cwd"),
            alerts,
            language,
            pieces,
        })
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = &Code> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Code(code) if !code.is_inline => Some(code),
            _ => None,
        })
    }
}

/// Any text is Markdown to a parser, so the usual mistakes are told by their own marks.
fn refuse_other_formats(text: &str) -> Result<(), Problem> {
    let text = text.trim_start();
    let start = text.chars().take(16).collect::<String>().to_lowercase();
    let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
    let kind = match () {
        () if text.is_empty() => return Err(Problem::new("the page is empty", "name another")),
        () if start.starts_with("<!doctype") || start.starts_with("<html") => "HTML",
        () if start.starts_with("<?xml") => "XML",
        () if start.starts_with("%pdf") => "a PDF",
        () if start.starts_with("{\\rtf") => "RTF",
        () if start.starts_with("#!/") => "a script",
        () if text.starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() =>
        {
            "JSON"
        }
        () if has_line("schema:") && has_line("steps:") && !has_line("```") => "a runbook",
        () => return Ok(()),
    };
    Err(Problem::new(format!("this is {kind}, not Markdown"), "export the page as Markdown"))
}

/// MkDocs indents the text of a `!!! note`, which any other parser takes for code.
fn without_admonitions(text: &str) -> Vec<&str> {
    let mut open: Vec<usize> = Vec::new();
    let outdented = |line| {
        let start = str::trim_start_matches(line, [' ', '\t']);
        let indent = line.len() - start.len();
        if !start.is_empty() {
            open.retain(|&outer| indent > outer);
        }
        let line = open.iter().fold(line, |line, _| {
            line.strip_prefix("    ").or(line.strip_prefix('\t')).unwrap_or(line)
        });
        if ["!!! ", "??? ", "???+ "].iter().any(|mark| start.starts_with(mark)) {
            open.push(indent);
        }
        line
    };
    text.lines().map(outdented).collect()
}

/// For each line, whether it is in a tab: indented under MkDocs' `=== "Name"`, or between tags.
fn tabbed(lines: &[&str]) -> Vec<bool> {
    let (mut tab_indent, mut is_in_tags) = (None, false);
    let is_tabbed = |line: &&str| {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        let starts = |marks: &[&str]| marks.iter().any(|mark| text.starts_with(mark));
        if starts(&["=== \"", "===+ \"", "===! \""]) {
            tab_indent = Some(tab_indent.unwrap_or(indent));
        } else if !text.is_empty() {
            tab_indent = tab_indent.filter(|&outer| indent > outer);
        }
        is_in_tags |= starts(&["<TabItem", "{{< tab ", "{{% tab ", "{% tab "]);
        is_in_tags &= !starts(&["</Tab", "{{< /tab", "{{% /tab", "{% endtab"]);
        is_in_tags || tab_indent.is_some()
    };
    lines.iter().map(is_tabbed).collect()
}

fn front_matter_lines(lines: &[&str]) -> usize {
    let [first, second, ..] = lines else { return 0 };
    let fence = first.trim_end();
    if !matches!(fence, "---" | "+++") || !second.contains([':', '=']) {
        return 0;
    }
    let end = lines[1..].iter().position(|line| line.trim_end() == fence || is_fence(line));
    end.filter(|&end| !is_fence(lines[end + 1])).map_or(0, |end| end + 2)
}

fn declared(front: &[&str], key: &str) -> Option<String> {
    let value = front
        .iter()
        .find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix([':', '=']))?;
    Some(value.trim().trim_matches(['"', '\'']).to_owned())
}

/// The first heading is the title if it leads the page. One that is a template tag gives way.
fn take_title(pieces: &mut Vec<Piece>, front: &[&str]) -> Option<String> {
    let declared = declared(front, "title").filter(|title| title.len() > 2);
    let mut headings = pieces.iter().enumerate().filter_map(|(at, piece)| match piece {
        Piece::Heading { level, text } => Some((at, *level, text.clone())),
        _ => None,
    });
    let Some((at, 1, text)) = headings.next() else { return declared };
    let is_tag = text.starts_with("<%") || text.starts_with("{{");
    if at > 0 && !is_tag && headings.any(|(_, level, _)| level == 1) {
        return declared;
    }
    pieces.remove(at);
    if is_tag && declared.is_some() { declared } else { Some(text) }
}

fn marks(lines: &[&str], skipped: usize) -> Marks {
    let source = lines[skipped..].join("\n") + "\n";
    let ends: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let index = |offset: usize| skipped + ends.partition_point(|&end| end < offset);
    let mut marks = Marks::new();
    let (mut lists, mut quotes, mut code) = (Vec::new(), 0, None::<Code>);
    for (event, range) in Parser::new_ext(&source, Options::empty()).into_offset_iter() {
        let (first, last) = (index(range.start), index(range.end.saturating_sub(1)));
        let mut mark = |at, piece, taken| marks.entry(at).or_default().push((piece, taken));
        match event {
            Event::Start(Tag::Heading { level, .. }) if lists.is_empty() && quotes == 0 => {
                let text = source[range].trim().trim_start_matches('#');
                let text = text.trim_end_matches(['#', '=', '-']).trim().replace('\n', " ");
                mark(first, Piece::Heading { level: level as usize, text }, last + 1 - first);
            }
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            Event::Start(Tag::List(start)) => lists.push(start.is_some()),
            Event::End(TagEnd::List(_)) => {
                lists.pop();
                if lists.is_empty() && quotes == 0 {
                    let end = range.start + source[range].trim_end().len();
                    mark(index(end.saturating_sub(1)) + 1, Piece::ListEnd, 0);
                }
            }
            Event::Start(Tag::Item) if lists.len() == 1 && quotes == 0 => {
                mark(first, Piece::Item { is_numbered: lists[0] }, 0);
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                let (info, fences) = match kind {
                    CodeBlockKind::Fenced(info) => (info.to_string(), 1),
                    CodeBlockKind::Indented => (String::new(), 0),
                };
                let (line, end_line) = (first + 1, last + 1);
                code = Some(Code {
                    line,
                    end_line,
                    text_line: line + fences,
                    info,
                    ..Code::default()
                });
            }
            Event::Text(text) => code.iter_mut().for_each(|code| code.text += &text),
            Event::End(TagEnd::CodeBlock) => {
                let Some(mut code) = code.take() else { continue };
                let is_fenced = code.text_line > code.line;
                // A fence that is indented too far is read with the prose around it.
                if is_fenced || !code.text.lines().any(is_fence) {
                    let is_open = code.text_line + code.text.lines().count() > code.end_line;
                    code.is_inert = is_fenced && is_open && code.text.contains("\n\n");
                    mark(first, Piece::Code(code), last + 1 - first);
                }
            }
            _ => {}
        }
    }
    marks
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("~~~")
        || (line.starts_with("```") && !line.trim_start_matches('`').contains('`'))
}

/// Adds `lines`, of which the first has the index `from`. Wikis are more lenient than CommonMark,
/// so there may be fences among them: inside HTML, or indented at will.
fn prose(lines: &[&str], from: usize, pieces: &mut Vec<Piece>) {
    let (mut start, mut at, mut is_commented) = (0, 0, false);
    while let Some(line) = lines.get(at) {
        if !is_fence(line) {
            if line.contains("<!--") || line.contains("-->") {
                is_commented = line.rfind("<!--") > line.rfind("-->");
            }
            at += 1;
            continue;
        }
        let Some(length) = lines[at + 1..].iter().position(|line| is_fence(line)) else { break };
        let end = at + 1 + length;
        paragraphs(&lines[start..at], from + start, pieces);
        pieces.push(Piece::Code(Code {
            line: from + at + 1,
            end_line: from + end + 1,
            text_line: from + at + 2,
            info: line.trim().trim_start_matches(['`', '~']).trim().to_owned(),
            text: dedent(&lines[at + 1..end]),
            is_inert: is_commented,
            ..Code::default()
        }));
        at = end + 1;
        start = if lines[end].contains(char::is_alphanumeric) { end } else { at };
    }
    paragraphs(&lines[start..], from + start, pieces);
}

/// Adds prose, cut after each paragraph or item that has a command to run.
fn paragraphs(lines: &[&str], from: usize, pieces: &mut Vec<Piece>) {
    let flush = |lines: &[&str], pieces: &mut Vec<Piece>| {
        let text = dedent(lines);
        if !text.trim().is_empty() {
            pieces.push(Piece::Prose(text.trim_matches('\n').to_owned()));
        }
    };
    let goes_on = |line: &&str, next: &&str| {
        !line.trim().is_empty()
            && !next.trim().is_empty()
            && cues::without_marker(next) == next.trim()
            && !next.trim_start().starts_with('|')
    };
    let (mut start, mut at, mut is_commented) = (0, 0, false);
    for paragraph in lines.chunk_by(goes_on) {
        let (line, text) = (from + at + 1, paragraph.concat());
        at += paragraph.len();
        is_commented |= text.contains("<!--");
        for told in inline::told(paragraph).into_iter().filter(|_| !is_commented) {
            flush(&lines[std::mem::replace(&mut start, at)..at], pieces);
            let info = if told.is_announced { "sh" } else { "" }.into();
            let code = Code {
                line,
                end_line: line,
                text_line: line,
                info,
                text: told.command,
                is_inline: true,
                ..Code::default()
            };
            pieces.push(Piece::Code(code));
        }
        is_commented &= text.rfind("<!--") >= text.rfind("-->");
    }
    flush(&lines[start..], pieces);
}

impl Code {
    /// Runme's, as in `{"cwd": "a"}` or `{cwd=a}`.
    pub(super) fn attribute(&self, name: &str) -> Option<String> {
        let inner = &self.info[self.info.find('{')?..];
        match serde_json::from_str::<serde_json::Value>(inner) {
            Ok(json) => {
                json.get(name).map(|value| value.as_str().map_or(value.to_string(), String::from))
            }
            Err(_) => inner.split(['{', '}', ' ', ',']).find_map(|pair| {
                Some(
                    pair.strip_prefix(name)?
                        .strip_prefix('=')?
                        .trim_matches(['"', '\''])
                        .to_owned(),
                )
            }),
        }
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.attribute(flag).is_some_and(|value| value == "true")
    }
}

pub(super) fn dedent(lines: &[&str]) -> String {
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let least = lines.iter().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines = lines.iter().map(|line| line[least.min(indent(line))..].trim_end());
    lines.collect::<Vec<_>>().join("\n")
}
