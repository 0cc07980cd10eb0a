//! Expands a word as far as it is known, and judges the commands inside it.
//!
//! The parser's own grammar for words takes time exponential in their nesting, so words are
//! scanned here in one pass. Only the parser decides where a `$(…)` ends.

use super::fields::{self, Piece};
use super::printed::printed;
use super::{Shell, escapes};
use crate::word::{
    COMPUTED, INHERITED, NUMBER, PLAIN, eat, hole, holes, is_computed, is_known, split_name, take,
    take_until,
};

/// What is being scanned, which decides what is special and what ends it.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Word,
    DoubleQuotes,
    Document,
    /// The rest of a `${…}`, or its subscript.
    Parameter(char),
}

impl Shell<'_, '_> {
    /// The arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &str) -> Vec<String> {
        let fields = fields::split(self.expand(word, Within::Word));
        let fields = fields.unwrap_or_else(|| vec![format!("-{COMPUTED}")]);
        self.judge.spend(fields.iter().map(|field| 1 + field.len() / 16).sum());
        fields
    }

    /// The text of a word where it is not split.
    pub(super) fn text(&mut self, word: &str) -> String {
        fields::text(&self.expand(word, Within::Word))
    }

    /// The text of a here-document.
    pub(super) fn document(&mut self, body: &str) -> String {
        fields::text(&self.expand(body, Within::Document))
    }

    pub(super) fn arithmetic(&mut self, expression: &str) {
        let expression = self.document(expression);
        self.evaluate(&expression);
    }

    fn expand(&mut self, mut source: &str, within: Within) -> Vec<Piece> {
        let mut pieces = Vec::with_capacity(source.len());
        if self.scan(&mut source, within, &mut pieces).is_none() {
            if !self.judge.is_spent() {
                self.judge.give_up("a word cannot be parsed as bash");
            }
            pieces.push(Piece::Quoted(COMPUTED));
        }
        pieces
    }

    fn scan(&mut self, rest: &mut &str, within: Within, out: &mut Vec<Piece>) -> Option<()> {
        let quoted = matches!(within, Within::DoubleQuotes | Within::Document);
        while let Some(c) = take(rest) {
            match c {
                '"' if within == Within::DoubleQuotes => return Some(()),
                _ if within == Within::Parameter(c) => return Some(()),
                '\\' => match take(rest) {
                    Some('\n') => {}
                    Some(next @ ('$' | '`' | '\\')) => out.push(Piece::Quoted(next)),
                    Some('"') if within == Within::DoubleQuotes => out.push(Piece::Quoted('"')),
                    Some(next) if !quoted => out.push(Piece::Quoted(next)),
                    next => out.extend([c].into_iter().chain(next).map(Piece::Quoted)),
                },
                '$' => self.nested(0, |shell| shell.dollar(rest, within, out))??,
                '`' => {
                    let body = unquote_backticks(take_until(rest, '`')?, within);
                    self.perhaps(|shell| shell.script(&body));
                    out.push(printed(&body, quoted));
                }
                _ if quoted => out.push(Piece::Quoted(c)),
                '\'' => {
                    let text;
                    (text, *rest) = rest.split_once('\'')?;
                    // In "${x:-'$(reboot)'}" these quotes protect nothing.
                    if within != Within::Word {
                        self.document(text);
                    }
                    out.push(Piece::Quotes);
                    out.extend(text.chars().map(Piece::Quoted));
                }
                '"' => {
                    out.push(Piece::Quotes);
                    self.scan(rest, Within::DoubleQuotes, out)?;
                }
                '<' | '>' if eat(rest, "(") => {
                    self.substitution(rest)?;
                    out.push(Piece::Quoted(PLAIN));
                }
                _ => out.push(Piece::Bare(c)),
            }
        }
        matches!(within, Within::Word | Within::Document).then_some(())
    }

    fn dollar(&mut self, rest: &mut &str, within: Within, out: &mut Vec<Piece>) -> Option<()> {
        let quoted = matches!(within, Within::DoubleQuotes | Within::Document);
        while eat(rest, "\\\n") {}
        let value = if let Some((expression, after)) = split_arithmetic(rest) {
            *rest = after;
            self.arithmetic(expression);
            NUMBER.to_string()
        } else if eat(rest, "(") {
            let body = self.substitution(rest)?;
            out.push(printed(body, quoted));
            return Some(());
        } else if eat(rest, "{") {
            self.parameter(rest)?
        } else if eat(rest, "[") {
            let expression = self.until(rest, ']')?;
            self.evaluate(&expression);
            COMPUTED.to_string()
        } else if !quoted && eat(rest, "'") {
            let text = take_until(rest, '\'')?;
            if within != Within::Word {
                self.document(text);
            }
            out.push(Piece::Quotes);
            out.extend(escapes::dollar_quoted(text).chars().map(Piece::Quoted));
            return Some(());
        } else if !quoted && rest.starts_with('"') {
            return Some(());
        } else if rest.starts_with(['#', '?', '$', '!']) {
            take(rest);
            NUMBER.to_string()
        } else if rest.starts_with(|c: char| c.is_ascii_digit() || "@*-".contains(c)) {
            take(rest);
            self.value("@")
        } else {
            let name;
            (name, *rest) = split_name(rest);
            if name.is_empty() { "$".to_owned() } else { self.value(name) }
        };

        self.judge.spend(value.len() / 8).then_some(())?;
        out.extend(value.chars().map(if quoted { Piece::Quoted } else { Piece::Loose }));
        if !quoted && self.foreseen.splits_differently() && value.len() > 1 && is_known(&value) {
            self.judge.remark(None, "a value is split by an IFS that the script sets");
        }
        Some(())
    }

    /// Judges the commands of a `$(…)`, which ends at the first `)` that completes them.
    fn substitution<'a>(&mut self, rest: &mut &'a str) -> Option<&'a str> {
        let mut ends = rest.match_indices(')').map(|(end, _)| end);
        let end = ends.find(|&end| {
            let body = &rest[..end];
            self.judge.is_spent()
                || body.trim().is_empty()
                || self.perhaps(|shell| shell.try_script(&format!("( {body} )")))
                || self.ends_with_document(body)
        })?;
        let body = &rest[..end];
        *rest = &rest[end + 1..];
        (!self.judge.is_spent()).then_some(body)
    }

    /// Bash lets the `)` follow the tag of a here-document on the same line.
    fn ends_with_document(&mut self, body: &str) -> bool {
        body.contains("<<")
            && body.rsplit_once('\n').is_some_and(|(_, tag)| split_name(tag).1.is_empty())
            && self.perhaps(|shell| shell.try_script(&format!("( {body}\n)")))
    }

    /// The value of a `${…}` whose opening has been read.
    fn parameter(&mut self, rest: &mut &str) -> Option<String> {
        let is_length = rest.starts_with('#');
        let modified = !rest.get(1..)?.starts_with('}') && (eat(rest, "#") || eat(rest, "!"));
        let mut name;
        (name, *rest) = split_name(rest);
        if name.is_empty() {
            take(rest).filter(|c| "@*#?-$!".contains(*c))?;
            name = "@";
        }
        let lists_all = rest.starts_with("[@]}") || rest.starts_with("[*]}");
        let indexed = eat(rest, "[");
        if indexed {
            let subscript = self.until(rest, ']')?;
            self.subscript(name, &subscript);
        }
        let operation = self.until(rest, '}')?;
        let value = self.value(name);

        let tested = operation.strip_prefix(':').unwrap_or(&operation);
        let (test, operand) = tested.split_at_checked(1).unwrap_or_default();
        if matches!(test, "-" | "=") {
            self.judge.trace(|trace| trace.note_value(operand));
        }
        match test {
            "=" if modified => self.assign_computed(&COMPUTED.to_string()),
            "=" => self.assign(name, operand),
            "-" | "+" | "?" => {}
            _ if operation.starts_with(':') => self.evaluate(tested),
            _ if operation == "@P" => self.judge.give_up("a value is expanded as a prompt"),
            _ => {}
        }
        if is_length && operation.is_empty() {
            return Some(NUMBER.to_string());
        }
        if modified {
            self.check_subscript(&value);
            // `${!list[@]}` gives keys, and follows no name.
            if !lists_all {
                self.check_number(&value);
            }
        }

        if operation.is_empty() && modified && lists_all {
            return Some(self.keys(name).to_string());
        }
        if operation.is_empty() && !modified && value.chars().eq([NUMBER]) {
            return Some(value);
        }

        let is_set = !value.is_empty() && !is_computed(&value);
        let kept = operation.is_empty() || (is_set && matches!(test, "-" | "=" | "?"));
        if kept && !modified && !indexed {
            return Some(value);
        }
        let is_word = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_./:-".contains(c));
        let falls_back =
            test == "?" || (test == "-" && is_word(operand) && !operand.starts_with('-'));
        if falls_back && !modified && !indexed && value.chars().eq([INHERITED]) {
            return Some(value);
        }
        // What is made from a flag may be one, and what is made from a hole still depends on it.
        let from_operand = matches!(test, "-" | "=" | "+") && operand.starts_with('-');
        let dash = if from_operand || (value.starts_with('-') && !modified) { "-" } else { "" };
        let sources: String = holes(&value).chain(holes(&operation)).map(hole).collect();
        Some(format!("{dash}{COMPUTED}{sources}"))
    }

    fn until(&mut self, rest: &mut &str, end: char) -> Option<String> {
        let mut pieces = Vec::new();
        self.scan(rest, Within::Parameter(end), &mut pieces)?;
        Some(fields::text(&pieces))
    }
}

/// Splits `((…))` off `text`. With its last two parentheses apart, it is a subshell instead.
fn split_arithmetic(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix("((")?;
    let mut depth = 1usize;
    let (end, _) = inner.match_indices(['(', ')']).find(|(_, parenthesis)| {
        depth = if *parenthesis == "(" { depth + 1 } else { depth - 1 };
        depth == 0
    })?;
    let expression = &inner[..end];
    // Quoting may hide parentheses, and then this is not the end.
    let plain = !expression.contains(['\'', '\\']) && expression.matches('"').count() % 2 == 0;
    inner[end..].strip_prefix("))").filter(|_| plain).map(|rest| (expression, rest))
}

fn unquote_backticks(mut body: &str, within: Within) -> String {
    let mut text = String::new();
    while let Some(c) = take(&mut body) {
        let escapes = body.starts_with(['$', '`', '\\'])
            || (within == Within::DoubleQuotes && body.starts_with('"'));
        text.extend(if c == '\\' && escapes { take(&mut body) } else { Some(c) });
    }
    text
}
