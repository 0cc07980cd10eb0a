//! Finds the pipelines, subshells and jobs of a script, in one pass. `None` is a syntax error.
//!
//! The analysis's parser does not serve here. It gives no places for redirects or within words,
//! rejects some valid scripts, and misreads a substitution on a line that starts a here-document.

mod words;

use std::mem::{replace, take};

use self::words::{Document, is_assignment};
use super::edits::{self, Change, Edit, Part, Role};
use crate::word::among;
use crate::{DOUBTFUL, Effect, Env, Knowledge, Risk, with_stack};

const DEEPEST: usize = 100;

#[derive(Default)]
pub(super) struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Where the last word or operator of a command ended.
    pub end: usize,
    pub depth: usize,
    pub edits: Vec<Edit>,
    pub parts: Vec<Part>,
    /// The part being read.
    pub part: usize,
    /// Here-documents that start at the next newline.
    pub documents: Vec<Document>,
    /// The part of the substitution that ended last.
    pub substitution: Option<usize>,
    /// Whether a command with a here-document is being tested. Bash 5.2 runs a
    /// substitution as it prints it, and then leaves out the next `;`.
    pub is_misprinted: bool,
    /// The part and the text of each element of a pipeline but the last.
    pub writers: Vec<(usize, String)>,
    /// Each function's name and body.
    pub functions: Vec<(&'a str, &'a str)>,
}

/// How a list or a command ends.
#[derive(Default)]
pub(super) struct Ending {
    /// The edits reserved before each command after which nothing is left to run.
    last: Vec<usize>,
    /// Whether its status may be that of a failure that it has tested.
    pub may_be_tested: bool,
    pub commands: usize,
}

pub(super) fn rewrite(
    script: &str,
    marks_last: bool,
    writes: Option<&Knowledge>,
) -> Option<String> {
    let mut scanner = Scanner { text: script, parts: vec![Part::default()], ..Scanner::default() };
    let ending = scanner.list()?;
    (scanner.rest().is_empty() && scanner.documents.is_empty()).then_some(())?;
    for edit in ending.last.into_iter().filter(|_| marks_last) {
        scanner.edits[edit].change = Change::Enter(Role::Last);
    }
    for (part, text) in &scanner.writers {
        if writes.is_some_and(|knowledge| !only_reads(text, &scanner.functions, knowledge)) {
            scanner.parts[*part].may_write = true;
        }
    }
    edits::apply(script, scanner.edits, scanner.parts)
}

impl<'a> Scanner<'a> {
    /// Adds an edit, and gives its number.
    pub(super) fn edit(&mut self, at: usize, change: Change) -> usize {
        self.edits.push(Edit { at, part: self.part, change });
        self.edits.len() - 1
    }

    /// Reads a new part, and gives its number too.
    pub(super) fn part<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(usize, T)> {
        (self.depth < DEEPEST).then_some(())?;
        let part = self.parts.len();
        let within = replace(&mut self.part, part);
        self.parts.push(Part { within, ..Part::default() });
        self.depth += 1;
        let result = with_stack(0, || read(self))?;
        self.depth -= 1;
        self.part = within;
        Some((part, result))
    }

    /// Reads commands up to whatever closes them.
    pub(super) fn list(&mut self) -> Option<Ending> {
        let mut ending = Ending::default();
        loop {
            self.lines()?;
            if self.rest().is_empty()
                || self.rest().starts_with([')', ';'])
                || among("then elif else fi do done esac }", self.keyword())
            {
                return Some(ending);
            }
            let (part, last) = self.part(Self::alternatives)?;
            ending = Ending { commands: ending.commands + 1, ..last };
            if self.eat("&") {
                self.parts[part].in_background = true;
                self.edit(self.at, Change::AfterJob);
                ending = Ending { commands: ending.commands, ..Ending::default() };
            } else if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                self.eat(";");
            }
        }
    }

    /// Pipelines joined by `&&` and `||`.
    fn alternatives(&mut self) -> Option<Ending> {
        let before = self.edit(self.at, Change::Nothing);
        // Nobody means `$(cd missing && pwd)` to be empty.
        let changes_folder = among("cd pushd", self.keyword());
        let mut is_joined = false;
        loop {
            let (part, ending) = self.part(|scanner| scanner.pipeline(before))?;
            if !self.eat("&&") && !self.eat("||") {
                let may_be_tested = ending.may_be_tested || (is_joined && !changes_folder);
                return Some(Ending { may_be_tested, ..ending });
            }
            self.parts[part].is_tested = true;
            is_joined = true;
            self.is_misprinted |= !self.documents.is_empty();
            self.lines()?;
        }
    }

    fn pipeline(&mut self, before: usize) -> Option<Ending> {
        let mut is_negated = false;
        while among("! time -p", self.keyword()) {
            is_negated |= self.keyword() == "!";
            self.word()?;
            self.blanks();
        }
        self.parts[self.part].is_tested = is_negated;
        let mut is_piped = false;
        loop {
            let start = self.at;
            let (_, (ending, goes_on)) = self.part(|scanner| scanner.element(before, is_piped))?;
            if !goes_on && !is_piped {
                return Some(Ending {
                    may_be_tested: ending.may_be_tested || is_negated,
                    ..ending
                });
            } else if !goes_on {
                self.parts[self.part].is_question = is_quiet_grep(self.text.get(start..self.end)?);
                return Some(Ending { last: vec![before], may_be_tested: is_negated, commands: 1 });
            }
            is_piped = true;
            self.lines()?;
        }
    }

    /// Reads a command, and the `|` after it if there is one.
    fn element(&mut self, before: usize, is_piped: bool) -> Option<(Ending, bool)> {
        let open = self.edit(self.at, Change::Nothing);
        let start = self.at;
        let ending = self.command(before)?;
        let writes = self.rest().starts_with('|') && !self.rest().starts_with("||");
        // `$!` must be the program itself.
        let is_job = self.rest().starts_with('&') && !self.rest().starts_with("&&");
        self.writers.extend(
            self.text.get(start..self.end).filter(|_| writes).map(|text| (self.part, text.into())),
        );
        if writes || (is_piped && !is_job) {
            let role = if writes { Role::Writer } else { Role::Subshell };
            self.edits[open].change = Change::Open(role);
            if self.eat("|&") {
                self.edit(self.at - 2, Change::CloseBoth);
            } else {
                if writes && self.eat("|") && ending.may_be_tested {
                    self.edit(self.end, Change::End);
                }
                self.edit(self.end, Change::Close(role));
            }
        }
        Some((ending, writes))
    }

    fn command(&mut self, before: usize) -> Option<Ending> {
        let mut ending = Ending { last: vec![before], ..Ending::default() };
        let keyword = self.keyword();
        if among("{ if while until for select case [[ function coproc", keyword) {
            self.word()?;
            self.blanks();
        }
        match keyword {
            "{" => ending = self.list_until("}")?,
            "if" => ending = self.branches()?,
            "case" => ending = self.cases()?,
            "while" | "until" | "for" | "select" => ending = self.repetition(keyword)?,
            "[[" => self.test()?,
            "function" => return self.word().and_then(|name| self.function(name)),
            "coproc" => return self.coprocess(before),
            _ if self.arithmetic()? => {}
            _ if self.eat("(") => {
                self.edit(self.at, Change::Enter(Role::Subshell));
                if self.list_until(")")?.commands > 1 {
                    ending.last.clear();
                }
            }
            _ => return self.simple(ending),
        }
        while self.redirect()? {}
        Some(ending)
    }

    fn list_until(&mut self, closer: &str) -> Option<Ending> {
        let ending = self.list()?;
        (ending.commands > 0).then_some(())?;
        self.close(closer).then_some(ending)
    }

    fn condition(&mut self, closer: &str) -> Option<()> {
        let start = self.at;
        let (part, _) = self.part(|scanner| scanner.list_until(closer))?;
        self.is_misprinted |= self.text[start..self.at].replace("<<<", "").contains("<<");
        self.parts[part].is_tested = true;
        Some(())
    }

    fn branches(&mut self) -> Option<Ending> {
        let mut ending = Ending::default();
        self.condition("then")?;
        loop {
            ending.include(self.list()?);
            if self.close("elif") {
                self.condition("then")?;
            } else if !self.close("else") {
                return self.close("fi").then_some(ending);
            }
        }
    }

    fn cases(&mut self) -> Option<Ending> {
        let mut ending = Ending::default();
        self.word()?;
        self.lines()?;
        self.close("in").then_some(())?;
        loop {
            self.lines()?;
            if self.close("esac") {
                return Some(ending);
            }
            self.eat("(");
            while !self.eat(")") {
                self.blanks();
                self.word()?;
                self.blanks();
                self.eat("|");
            }
            let branch = self.list()?;
            if !self.eat(";;&") && !self.eat(";&") {
                self.eat(";;");
                ending.include(branch);
            }
        }
    }

    fn repetition(&mut self, keyword: &str) -> Option<Ending> {
        if among("while until", keyword) {
            self.condition("do")?;
        } else {
            let edits = self.edits.len();
            if self.arithmetic()? {
                // Before 5.0, bash cannot read what we would add to this header.
                self.edits.truncate(edits);
            } else {
                self.word()?;
                self.lines()?;
            }
            if self.close("in") {
                self.blanks();
                while !self.rest().starts_with([';', '\n']) {
                    self.word()?;
                    self.blanks();
                }
            }
            self.blanks();
            self.eat(";");
            self.lines()?;
            if self.close("{") {
                return Some(Ending { last: Vec::new(), ..self.list_until("}")? });
            }
            self.close("do").then_some(())?;
        }
        Some(Ending { last: Vec::new(), ..self.list_until("done")? })
    }

    /// The rest of a `[[ … ]]`.
    fn test(&mut self) -> Option<()> {
        while !self.close("]]") {
            if self.rest().starts_with([' ', '\t', '\n']) || self.rest().starts_with("\\\n") {
                self.lines()?;
            } else if !["(", ")", "|", "&", "<", ">", ";"].iter().any(|sign| self.eat(sign)) {
                self.word()?;
            }
        }
        Some(())
    }

    /// What follows a function's name.
    fn function(&mut self, name: &'a str) -> Option<Ending> {
        self.blanks();
        if self.rest().strip_prefix('(').is_some_and(|rest| rest.trim_start().starts_with(')')) {
            self.eat("(");
            self.blanks();
            self.eat(")");
        }
        self.lines()?;
        let start = self.at;
        let (part, ()) = self.part(|scanner| {
            let is_group = scanner.keyword() == "{";
            let enter = scanner.edit(scanner.at + usize::from(is_group), Change::Nothing);
            let outer = take(&mut scanner.substitution);
            scanner.command(enter)?;
            if replace(&mut scanner.substitution, outer).is_some() && is_group {
                scanner.edits[enter].change = Change::Enter(Role::Function);
            }
            Some(())
        })?;
        self.parts[part].is_function = true;
        self.functions.push((name, self.text.get(start..self.end)?));
        Some(Ending::default())
    }

    fn coprocess(&mut self, before: usize) -> Option<Ending> {
        let name = self.keyword();
        if name != "{" && self.rest()[name.len()..].trim_start().starts_with(['{', '(']) {
            self.at += name.len();
            self.blanks();
        }
        let (part, _) = self.part(|scanner| scanner.command(before))?;
        self.parts[part].in_background = true;
        Some(Ending::default())
    }

    fn simple(&mut self, ending: Ending) -> Option<Ending> {
        let start = self.at;
        let before = self.edit(start, Change::Nothing);
        let outer = take(&mut self.substitution);
        let (mut words, mut is_redirected) = (Vec::new(), false);
        loop {
            if self.redirect()? {
                is_redirected = true;
            } else if self.rest().starts_with('(') && words.len() == 1 {
                self.substitution = outer;
                return self.function(words[0]);
            } else if self.rest().is_empty() || self.rest().starts_with([';', '&', '|', ')', '\n'])
            {
                break;
            } else {
                let word = if words.is_empty() { self.first_word()? } else { self.word()? };
                if !words.is_empty() || !is_assignment(word) {
                    words.push(word);
                }
            }
        }
        // Only `time` and `!` may stand before nothing.
        (self.at > start || self.rest().is_empty() || self.rest().starts_with([';', '\n']))
            .then_some(())?;
        if let Some(part) = self.substitution.filter(|_| words.is_empty() && !is_redirected) {
            self.parts[part].is_assigned = true;
        }
        self.substitution = self.substitution.or(outer);

        let told = match words.as_slice() {
            ["trap"] | ["trap", "-p", ..] => {
                self.parts[self.part].reads_state = true;
                return Some(ending);
            }
            ["wait"] if self.text[start..].starts_with("wait") => {
                self.edits[before].change = Change::Wait;
                return Some(ending);
            }
            ["exit", ..] => {
                self.edits[before].change = Change::Open(Role::Last);
                self.edit(self.end, Change::Close(Role::Last));
                return Some(ending);
            }
            ["trap", ..] => "trap".to_owned(),
            ["kill", "-0", ..] => return Some(ending),
            ["kill" | "disown" | "wait", jobs @ ..] => format!("forget {}", repeatable(jobs)),
            _ => return Some(ending),
        };
        self.edits[before].change = Change::BeforeBuiltin;
        self.edit(self.end, Change::AfterBuiltin(told));
        Some(ending)
    }
}

impl Ending {
    fn include(&mut self, branch: Self) {
        self.last.extend(branch.last);
        self.may_be_tested |= branch.may_be_tested;
    }
}

/// Whether `command` loses nothing by being cut off. It may call `functions`.
fn only_reads(command: &str, functions: &[(&str, &str)], knowledge: &Knowledge) -> bool {
    // The text of a here-document comes later, and is not needed.
    let mut script = command.replace("<<<", "<").replace("<<", "<");
    for (name, body) in functions.iter().rev() {
        if script
            .split(|c: char| c.is_whitespace() || ";|&(){}`".contains(c))
            .any(|word| word == *name)
        {
            script.insert_str(0, &format!("{name}() {body}\n"));
        }
    }
    let effects = knowledge.script(&script, None, &Env::new()).effects;
    let reads = |program: &Option<String>| {
        program.is_some()
            && effects.iter().any(|it| it.program == *program && it.risk == Some(Risk::ReadOnly))
    };
    effects.iter().all(|Effect { program, risk, reason, .. }| match risk {
        Some(risk) => *risk == Risk::ReadOnly,
        // Only some word of it is in question, as in `find "$folder"`.
        None => reason == DOUBTFUL || reads(program),
    })
}

fn is_quiet_grep(command: &str) -> bool {
    let mut words = command.split_ascii_whitespace();
    let is_quiet =
        |flag: &str| flag == "--quiet" || (!flag.starts_with("--") && flag.contains('q'));
    words.next().is_some_and(|program| among("grep egrep fgrep", program))
        && words.take_while(|word| word.starts_with('-')).any(is_quiet)
}

/// `jobs` if expanding them again is harmless, or else `%` for every job.
fn repeatable(jobs: &[&str]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_$!{}[]@\"-".contains(c);
    match !jobs.is_empty() && jobs.iter().all(|job| job.chars().all(is_plain)) {
        true => jobs.join(" "),
        false => "%".to_owned(),
    }
}
