//! Reads a command as a document writes it: where it ends, where its values go, and whether it
//! needs a shell. What it does is for analysis to say.

use super::cues::among;
use super::names::name_of;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    /// `$NAME`.
    Variable(String),
    /// `<name>` and the like, as it was typed.
    Placeholder(String),
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Slot(Slot),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Code,
    Backticks,
    Double,
    Single,
    Heredoc { is_quoted: bool },
}

#[derive(Default)]
pub(super) struct Reading {
    /// Without their quotes. An operator is a word too.
    pub(super) words: Vec<Vec<Part>>,
    /// The text, with a variable for each placeholder.
    pub(super) script: String,
    /// Each slot, with the variable that stands for it in `script`.
    pub(super) slots: Vec<(String, Slot)>,
    pub(super) needs_shell: bool,
    pub(super) is_whole: bool,
    /// A place for a value that no variable can fill.
    pub(super) has_gap: bool,
}

/// Variables that the shell or a login sets.
const AMBIENT: &str = "HOME USER LOGNAME PWD OLDPWD PATH SHELL HOSTNAME RANDOM UID EUID TMPDIR SECONDS IFS EDITOR REPLY PPID LINENO";

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    within: Vec<Within>,
    word: Option<Vec<Part>>,
    /// The delimiter of a heredoc, and whether it is quoted.
    heredoc: Option<(&'a str, bool)>,
    /// Loops and conditionals that have not ended.
    open: usize,
    starts_command: bool,
    reading: Reading,
}

impl Reading {
    pub(super) fn of(text: &str) -> Self {
        let mut reader = Reader {
            text,
            rest: text,
            within: Vec::new(),
            word: None,
            heredoc: None,
            open: 0,
            starts_command: true,
            reading: Self::default(),
        };
        while let Some(c) = reader.rest.chars().next() {
            if !reader.slot(c) {
                reader.character(c);
            }
        }
        reader.end_word();
        let dangles = text.ends_with(['\\', '|']) || text.ends_with("&&");
        reader.reading.is_whole =
            reader.within.is_empty() && reader.heredoc.is_none() && reader.open == 0 && !dangles;
        reader.reading
    }

    /// The words, with `…` for each value.
    pub(super) fn outline(&self) -> Vec<String> {
        self.words.iter().map(|word| filled(word, |_| "…".into())).collect()
    }
}

pub(super) fn filled(word: &[Part], mut value: impl FnMut(&Slot) -> String) -> String {
    let parts = word.iter().map(|part| match part {
        Part::Text(text) => text.clone(),
        Part::Slot(slot) => value(slot),
    });
    parts.collect()
}

pub(super) fn slots(word: &[Part]) -> impl Iterator<Item = &Slot> {
    word.iter().filter_map(|part| match part {
        Part::Slot(slot) => Some(slot),
        Part::Text(_) => None,
    })
}

impl<'a> Reader<'a> {
    fn place(&self) -> Within {
        self.within.last().copied().unwrap_or(Within::Code)
    }

    fn skip(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn copy(&mut self, bytes: usize) -> &'a str {
        let taken = self.skip(bytes);
        self.reading.script += taken;
        taken
    }

    fn add(&mut self, text: &str) {
        let word = self.word.get_or_insert_default();
        match word.last_mut() {
            Some(Part::Text(last)) => *last += text,
            _ => word.push(Part::Text(text.into())),
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let text = filled(&word, |_| "…".into());
        if self.starts_command && among("for while until if case {", &text) {
            self.open += 1;
        } else if self.starts_command && among("done fi esac }", &text) {
            self.open = self.open.saturating_sub(1);
        }
        self.starts_command &= among("do then else while until if { !", &text);
        self.reading.words.push(word);
    }

    /// Takes a variable or a placeholder, if one starts here.
    fn slot(&mut self, c: char) -> bool {
        let place = self.place();
        let is_literal = matches!(place, Within::Single | Within::Heredoc { is_quoted: true });
        let (name, slot) = if c == '$' && !is_literal {
            let Some((name, length)) = variable(self.rest) else { return false };
            let taken = self.copy(length);
            if among(AMBIENT, name) || assigns(self.text, name) {
                self.reading.needs_shell = true;
                self.add(taken);
                return true;
            }
            // `${NAME%.gz}` is worked out by the shell.
            self.reading.needs_shell |= taken.starts_with("${") && !taken.ends_with('}');
            (name.to_owned(), Slot::Variable(name.into()))
        } else {
            let before = &self.text[..self.text.len() - self.rest.len()];
            let is_bare = matches!(place, Within::Code | Within::Backticks);
            let Some(length) = placeholder(self.text, before, self.rest, is_bare) else {
                return false;
            };
            let typed = self.skip(length);
            let mut name = name_of(typed).to_uppercase();
            let is_taken = [format!("${name}"), format!("${{{name}"), format!("{name}=")]
                .iter()
                .any(|used| self.text.contains(used));
            if is_taken || among(AMBIENT, &name) || name == "ENV" {
                name += "_VALUE";
            }
            self.reading.has_gap |= place == Within::Heredoc { is_quoted: true };
            self.reading.script += &match place {
                Within::Code | Within::Backticks => format!("\"${name}\""),
                Within::Single => format!("'\"${name}\"'"),
                Within::Double | Within::Heredoc { .. } => format!("${{{name}}}"),
            };
            (name, Slot::Placeholder(typed.into()))
        };
        self.word.get_or_insert_default().push(Part::Slot(slot.clone()));
        self.reading.slots.push((name, slot));
        true
    }

    fn character(&mut self, c: char) {
        let place = self.place();
        let taken = self.copy(c.len_utf8());
        match (place, c) {
            (Within::Heredoc { .. }, '\n') => self.heredoc_line(),
            (Within::Heredoc { is_quoted: false }, '\\') if self.rest.starts_with('$') => {
                _ = self.copy(1)
            }
            (Within::Heredoc { .. }, _) => {}
            (Within::Single, '\'') | (Within::Double, '"') | (Within::Backticks, '`') => {
                _ = self.within.pop()
            }
            (Within::Single, _) => self.add(taken),
            (_, '\\') => match self.copy(self.rest.chars().next().map_or(0, char::len_utf8)) {
                "\n" => {}
                next if place == Within::Double && !"$`\"\\".contains(next) => {
                    self.add(&format!("\\{next}"))
                }
                next => self.add(next),
            },
            (_, '`') => self.enter(Within::Backticks),
            (_, '$') if self.rest.starts_with('(') => {
                self.copy(1);
                self.enter(Within::Code);
            }
            (_, '$') => {
                self.reading.needs_shell = true;
                self.reading.has_gap |=
                    place != Within::Double && self.rest.starts_with(|c: char| c.is_ascii_digit());
                self.add(taken);
            }
            (Within::Double, _) => self.add(taken),
            (_, '\'' | '"') => {
                self.add("");
                self.within.push(if c == '"' { Within::Double } else { Within::Single });
            }
            (_, ' ' | '\t') => self.end_word(),
            (_, '#') if self.word.is_none() => {
                _ = self.copy(self.rest.find('\n').unwrap_or(self.rest.len()))
            }
            (_, '(') => self.enter(Within::Code),
            (_, ')' | '|' | '&' | ';' | '<' | '>' | '\n') => self.operator(c, taken),
            _ => {
                let expands = "*?[".contains(c)
                    || (c == '~' && self.word.is_none())
                    || (c == '{'
                        && !self.rest.starts_with(['{', '.', '}'])
                        && !self.reading.script.ends_with("{{"));
                self.reading.needs_shell |= expands;
                self.add(taken);
            }
        }
    }

    fn enter(&mut self, place: Within) {
        self.reading.needs_shell = true;
        self.add("…");
        self.end_word();
        self.starts_command = true;
        self.within.push(place);
    }

    fn operator(&mut self, c: char, taken: &str) {
        self.end_word();
        if c == '\n' && self.rest.trim().is_empty() {
            return;
        }
        self.reading.needs_shell = true;
        self.reading.words.push(vec![Part::Text(taken.into())]);
        self.starts_command = !matches!(c, '<' | '>');
        match c {
            ')' if self.place() == Within::Code => _ = self.within.pop(),
            '<' if self.rest.starts_with("<<") => _ = self.copy(2),
            '<' if self.rest.starts_with('<') => {
                let marked = self.rest[1..].trim_start_matches(['-', ' ']);
                let bare = marked.trim_start_matches(['\'', '"', '\\']);
                self.heredoc = Some((identifier(bare), bare.len() < marked.len()))
                    .filter(|(end, _)| !end.is_empty());
                self.copy(1);
            }
            // What is left of a placeholder that was not recognised would be a redirect.
            '<' => {
                self.reading.has_gap |=
                    !self.rest.starts_with([' ', '(', '/', '&']) && self.rest.contains('>')
            }
            '\n' if let Some((_, is_quoted)) = self.heredoc => {
                self.within.push(Within::Heredoc { is_quoted });
                self.heredoc_line();
            }
            _ => {}
        }
    }

    fn heredoc_line(&mut self) {
        let line = self.rest.split('\n').next().unwrap_or_default();
        if self.heredoc.is_some_and(|(end, _)| line.trim() == end) {
            self.skip(line.len());
            self.reading.script += line.trim();
            self.heredoc = None;
            self.within.pop();
        }
    }
}

fn identifier(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..end] }
}

/// The name and the value of `NAME=value`.
pub(super) fn assignment(text: &str) -> Option<(&str, &str)> {
    let name = identifier(text);
    Some((name, text[name.len()..].strip_prefix('=')?)).filter(|_| !name.is_empty())
}

/// The name and the length of the `$NAME` or `${NAME}` that `text` starts with.
fn variable(text: &str) -> Option<(&str, usize)> {
    let start = if text.starts_with("${") { 2 } else { 1 };
    let name = identifier(&text[start..]);
    let is_closed = start == 2 && text[start + name.len()..].starts_with('}');
    (!name.is_empty()).then_some((name, start + name.len() + usize::from(is_closed)))
}

/// Whether the command gives `name` a value of its own.
fn assigns(text: &str, name: &str) -> bool {
    text.match_indices(name).take(64).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let command = before.rsplit([';', '\n', '|', '&', '(']).next().unwrap_or_default();
        let mut words = command
            .split_whitespace()
            .filter(|word| !among("do then while export local IFS=", word));
        let is_word = command.is_empty() || command.ends_with([' ', '\t']);
        is_word
            && match words.next() {
                None => after.starts_with('=') && after.contains([';', '\n', '&']),
                Some("for") => after.starts_with(" in"),
                Some(first) => first == "read" && identifier(after).is_empty(),
            }
    })
}

/// The length of the placeholder that `rest` starts with.
fn placeholder(text: &str, before: &str, rest: &str, is_bare: bool) -> Option<usize> {
    let enclosed = |open: &str, close: &str, extra: &str| {
        let inner = rest.strip_prefix(open)?;
        let end = inner
            .char_indices()
            .take(80)
            .find(|(_, c)| !c.is_alphanumeric() && !extra.contains(*c))?
            .0;
        let name = &inner[..end];
        (inner[end..].starts_with(close) && name.trim_start().starts_with(char::is_alphabetic))
            .then_some((name, open.len() + end + close.len()))
    };
    let starts_word = before.ends_with([' ', '=']);
    let ends_word = |length: usize| rest[length..].chars().next().is_none_or(char::is_whitespace);
    if let Some((name, length)) = enclosed("<", ">", " -_./:@,‑") {
        let is_redirect = name.starts_with(' ')
            || name.ends_with(' ')
            || name.ends_with(" 2")
            || before.ends_with('<');
        let is_markup =
            !is_bare && (text.contains("</") || name == "none" || before.ends_with(['?', 'P']));
        return (!is_redirect && !is_markup).then_some(length);
    }
    if let Some((name, length)) = enclosed("{{", "}}", " _") {
        // Go's templates, as docker and kubectl take them, are text.
        let is_go = among("end else", name.trim())
            || name.trim().contains(' ')
            || text.contains("{{.")
            || text.contains("{{ .");
        return (!is_go).then_some(length);
    }
    if !is_bare || before.ends_with(['$', '%', '{', '@']) {
        return None;
    }
    if let Some((name, length)) = enclosed("{", "}", "_-").or_else(|| enclosed("[", "]", " _-")) {
        let stands_alone = rest.starts_with('{')
            || ((starts_word || (before.ends_with('/') && name.len() > 5)) && ends_word(length));
        return (name.len() > 3 && !name.starts_with(' ') && stands_alone).then_some(length);
    }
    let length =
        rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).unwrap_or(rest.len());
    if before.ends_with([' ', '=', '/']) && stands_for_a_value(&rest[..length]) {
        return Some(length);
    }
    let name = identifier(if starts_word { rest } else { "" });
    let is_shouted = !name.contains(char::is_lowercase)
        && (name.starts_with("YOUR_")
            || name.ends_with("_NAME")
            || name.ends_with("_ID")
            || name == "NAMESPACE");
    let names_variable = || {
        ["grep", "env", "export", "unset", "read", "for "].iter().any(|word| before.contains(word))
    };
    (is_shouted && ends_word(name.len()) && !names_variable()).then_some(name.len())
}

/// As `your-job-name` and `my-namespace` do. `my-app` may well be real.
fn stands_for_a_value(word: &str) -> bool {
    const KINDS: &str = "name id namespace ns pod node cluster bucket deployment job pvc host hostname db database user username";
    let word = word.to_lowercase();
    match Vec::from_iter(word.split(['-', '_']))[..] {
        ["your", _, ..]
        | [_, .., "here"]
        | ["change" | "replace", "me"]
        | ["changeme" | "replaceme"] => true,
        ["my" | "example" | "some", .., kind] => among(KINDS, kind),
        _ => false,
    }
}
