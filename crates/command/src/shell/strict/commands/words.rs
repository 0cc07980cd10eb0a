//! Finds the substitutions in words and here-documents. `None` is a syntax error.

use std::mem::{replace, take};

use super::super::edits::{Change, Edit, Role};
use super::Scanner;
use crate::word::{self, split_name};

const SEPARATORS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];
const REDIRECTS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

pub(in crate::shell::strict) struct Document {
    tag: String,
    strips_tabs: bool,
    expands: bool,
    part: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next word, if it is a plain one.
    pub(super) fn keyword(&self) -> &'a str {
        self.rest().split(SEPARATORS).next().unwrap_or_default()
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Takes a keyword or a `)`, if it is next.
    pub(super) fn close(&mut self, closer: &str) -> bool {
        let found = (closer == ")" || self.keyword() == closer) && self.eat(closer);
        self.end = if found { self.at } else { self.end };
        found
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    /// Skips blanks and a comment.
    pub(super) fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest().starts_with('#') {
            self.at += word::take_line(&mut self.rest()).len();
        }
    }

    /// Skips newlines too, and reads the here-documents that they start.
    pub(super) fn lines(&mut self) -> Option<()> {
        self.blanks();
        while self.eat("\n") {
            for document in take(&mut self.documents) {
                self.document(&document)?;
            }
            self.blanks();
        }
        Some(())
    }

    fn document(&mut self, document: &Document) -> Option<()> {
        let start = self.at;
        let mut is_continued = false;
        let (end, after) = loop {
            let (at, line) = (self.at, word::take_line(&mut self.rest()));
            let bare = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            self.at += line.len();
            let has_newline = self.eat("\n");
            if bare == document.tag && !is_continued {
                break (at, self.at);
            }
            has_newline.then_some(())?;
            is_continued =
                document.expands && line.bytes().rev().take_while(|&b| b == b'\\').count() % 2 == 1;
        };
        let outer = (self.text, self.part, self.end);
        (self.text, self.part, self.at) = (&self.text[..end], document.part, start);
        while document.expands && !self.rest().is_empty() {
            self.expansion(false)?;
        }
        (self.text, self.part, self.end) = outer;
        self.at = after;
        Some(())
    }

    /// Reads a redirect, if one is next after blanks.
    pub(super) fn redirect(&mut self) -> Option<bool> {
        self.blanks();
        let descriptor = self.keyword();
        let name = descriptor.strip_prefix('{').and_then(|name| name.strip_suffix('}'));
        let is_descriptor = descriptor.bytes().all(|byte| byte.is_ascii_digit())
            || name.is_some_and(|name| split_name(name).1.is_empty());
        let rest = &self.rest()[descriptor.len()..];
        let operator = REDIRECTS.into_iter().find(|operator| rest.starts_with(operator));
        let Some(operator) = operator.filter(|_| is_descriptor && !starts_process(rest)) else {
            return Some(false);
        };
        self.at += descriptor.len() + operator.len();
        self.blanks();
        let edits = self.edits.len();
        let target = self.word()?;
        if matches!(operator, "<<" | "<<-") {
            self.edits.truncate(edits);
            let tag = target.replace(['\'', '"', '\\'], "");
            let (strips_tabs, expands) = (operator == "<<-", tag == target);
            self.documents.push(Document { tag, strips_tabs, expands, part: self.part });
        }
        Some(true)
    }

    /// A word that may assign to `name[…]`, where separators are plain text.
    pub(super) fn first_word(&mut self) -> Option<&'a str> {
        let start = self.at;
        let (name, rest) = split_name(self.rest());
        if !name.is_empty() && rest.starts_with('[') {
            self.at += name.len() + 1;
            self.enclosed('[', ']')?;
        }
        self.word_from(start)
    }

    pub(super) fn word(&mut self) -> Option<&'a str> {
        self.word_from(self.at)
    }

    fn word_from(&mut self, start: usize) -> Option<&'a str> {
        loop {
            let so_far = &self.text[start..self.at];
            if starts_process(self.rest()) {
                let role = if self.next()? == '<' { Role::Input } else { Role::Output };
                self.eat("(");
                self.substitution = Some(self.part(|scanner| scanner.parenthesised(role))?.0);
            } else if so_far.ends_with(['@', '!', '?', '+', '*']) && self.eat("(") {
                self.enclosed('(', ')')?;
            } else if so_far.ends_with('=') && is_assignment(so_far) && self.eat("(") {
                self.part(Self::array)?;
            } else if self.rest().is_empty() || self.rest().starts_with(SEPARATORS) {
                self.end = self.at;
                return Some(so_far).filter(|word| !word.is_empty());
            } else {
                self.quoted_or_expansion()?;
            }
        }
    }

    fn array(&mut self) -> Option<()> {
        self.lines()?;
        while !self.eat(")") {
            let start = self.at;
            if self.eat("[") {
                self.enclosed('[', ']')?;
            }
            self.word_from(start)?;
            self.lines()?;
        }
        Some(())
    }

    /// Reads up to the `close` that matches an `open` already read.
    fn enclosed(&mut self, open: char, close: char) -> Option<()> {
        let mut depth = 1usize;
        while depth > 0 {
            depth += usize::from(self.rest().starts_with(open) && open != '{');
            depth -= usize::from(self.rest().starts_with(close));
            self.quoted_or_expansion()?;
        }
        Some(())
    }

    /// Reads `((…))`, if it is next. With its last two parentheses apart, it is a subshell.
    pub(super) fn arithmetic(&mut self) -> Option<bool> {
        let Some(inner) = self.rest().strip_prefix("((") else { return Some(false) };
        let mut depth = 1usize;
        let end = inner.match_indices(['(', ')']).find(|(_, parenthesis)| {
            depth = if *parenthesis == "(" { depth + 1 } else { depth - 1 };
            depth == 0
        });
        let found = end.is_some_and(|(end, _)| inner[end..].starts_with("))"));
        if found {
            self.eat("(");
            self.part(|scanner| scanner.enclosed('(', ')'))?;
            self.end = self.at;
        }
        Some(found)
    }

    fn quoted_or_expansion(&mut self) -> Option<()> {
        if self.eat("'") {
            self.at += self.rest().find('\'')? + 1;
        } else if self.eat("$'") {
            self.at += word::take_until(&mut self.rest(), '\'')?.len() + 1;
        } else if self.eat("\"") {
            while !self.eat("\"") {
                self.expansion(true)?;
            }
        } else {
            self.expansion(false)?;
        }
        Some(())
    }

    /// Reads an expansion, an escape or one character.
    fn expansion(&mut self, in_quotes: bool) -> Option<()> {
        let start = self.at;
        match self.next()? {
            '\\' => _ = self.next()?,
            '`' => self.value(start, |scanner| scanner.backticks(in_quotes))?,
            '$' if self.arithmetic()? || self.eat("$") => {}
            // This dollar is plain text, and must not run into what is added before the backtick.
            '$' if self.eat("`") => self.value(start, |scanner| scanner.backticks(in_quotes))?,
            '$' if self.eat("(") => self.value(start, |inner| inner.parenthesised(Role::Value))?,
            '$' if self.eat("[") => _ = self.part(|scanner| scanner.enclosed('[', ']'))?,
            '$' => {
                let is_braced = self.eat("{");
                self.parts[self.part].reads_state |= split_name(self.rest()).0 == "_";
                if is_braced {
                    self.part(|scanner| scanner.enclosed('{', '}'))?;
                }
            }
            'P' => self.parts[self.part].reads_state |= self.rest().starts_with("IPESTATUS"),
            _ => {}
        }
        Some(())
    }

    /// Reads a command substitution that began at `start`.
    fn value(&mut self, start: usize, read: impl FnOnce(&mut Self) -> Option<bool>) -> Option<()> {
        let (part, ()) = self.part(|scanner| {
            let before = scanner.edit(start, Change::Nothing);
            if read(scanner)? {
                scanner.edits[before].change = Change::BeforeValue;
                scanner.edit(scanner.at, Change::AfterValue);
            }
            Some(())
        })?;
        self.substitution = Some(part);
        Some(())
    }

    fn parenthesised(&mut self, role: Role) -> Option<bool> {
        let outer = take(&mut self.documents);
        let (edits, was_misprinted) = (self.edits.len(), take(&mut self.is_misprinted));
        let has_commands = self.body(role)?;
        if replace(&mut self.is_misprinted, was_misprinted) {
            self.edits.truncate(edits);
        }
        replace(&mut self.documents, outer).is_empty().then_some(())?;
        self.eat(")").then_some(has_commands)
    }

    /// Reads the commands of a substitution, and says whether there are any.
    fn body(&mut self, role: Role) -> Option<bool> {
        let enter = self.edit(self.at, Change::Nothing);
        let start = self.at;
        let ending = self.list()?;
        // `$(<file)` is special only with nothing beside it.
        let body = self.text[start..self.at].trim_start().trim_start_matches('0');
        if ending.commands > usize::from(body.starts_with('<')) {
            self.edits[enter].change = Change::Enter(role);
            if ending.may_be_tested {
                self.edit(self.end, Change::End);
            }
        }
        Some(ending.commands > 0)
    }

    /// Bash takes a level of backslashes off before it reads the commands.
    fn backticks(&mut self, in_quotes: bool) -> Option<bool> {
        let (mut text, mut places) = (String::new(), Vec::new());
        while !self.rest().starts_with('`') {
            let (at, mut c) = (self.at, self.next()?);
            let escapes = self.rest().starts_with(['$', '`', '\\'])
                || (in_quotes && self.rest().starts_with('"'));
            if c == '\\' && escapes {
                c = self.next()?;
            }
            text.push(c);
            places.resize(text.len(), at);
        }
        places.push(self.at);
        self.eat("`");

        let (parts, part, depth) = (take(&mut self.parts), self.part, self.depth);
        let mut inner = Scanner { text: &text, parts, part, depth, ..Scanner::default() };
        let has_commands = inner.body(Role::Value).filter(|_| inner.rest().is_empty())?;
        self.parts = inner.parts;
        self.writers.extend(inner.writers);
        self.edits.extend(inner.edits.into_iter().map(|edit| Edit { at: places[edit.at], ..edit }));
        Some(has_commands)
    }
}

fn starts_process(text: &str) -> bool {
    text.starts_with("<(") || text.starts_with(">(")
}

pub(super) fn is_assignment(word: &str) -> bool {
    let (name, rest) = split_name(word);
    let has_subscript = rest.starts_with('[') && (rest.contains("]=") || rest.contains("]+="));
    !name.is_empty() && (rest.starts_with('=') || rest.starts_with("+=") || has_subscript)
}
