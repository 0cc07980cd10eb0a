//! Simple commands and redirects.

use brush_parser::ast::{
    CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target,
    IoRedirect, SimpleCommand, SubshellCommand,
};

use super::{Shell, builtins};
use crate::analysis::Assigned;
use crate::programs::{self, PIPE};
use crate::word::{COMPUTED, among, glob, is_known, shown, split_name};
use crate::{Env, Risk, Scope};

/// The most argument lists that one command is judged with.
const MOST_VARIANTS: usize = 16;

/// New standard input, and its text if that is known.
pub(super) struct Input(pub Option<String>);

impl Shell<'_, '_> {
    /// Judges a command, and gives what it prints if that is known.
    pub(super) fn simple(&mut self, command: &SimpleCommand) -> Option<String> {
        let name = command.word_or_name.as_ref().map(|word| word.value.as_str());
        let mut variants = vec![Vec::new()];
        let mut input = None;
        let mut exported = Vec::new();
        let mut redirects = false;
        let mut emptied = Vec::new();
        // A function is read once, so what one call of it is given may be missing at the next.
        let is_function = name.is_some_and(|name| self.functions.contains_key(name));

        name.inspect(|name| self.argument(name, &mut variants));
        let before = command.prefix.iter().flat_map(|prefix| &prefix.0).map(|item| (true, item));
        let after = command.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| (false, item));
        for (in_prefix, item) in before.chain(after) {
            match item {
                Item::IoRedirect(redirect) => {
                    let new = self.redirect(redirect);
                    redirects |= new.is_none();
                    emptied.extend(overwritten(redirect));
                    input = new.or(input);
                }
                // `IFS= read` splits nothing but that line.
                Item::AssignmentWord(_, word)
                    if in_prefix && name == Some("read") && word.value.starts_with("IFS=") =>
                {
                    self.text(&word.value);
                }
                Item::AssignmentWord(assignment, _) if in_prefix && name.is_some() => {
                    let lasting = self.judge.found.launches.assigned.clone();
                    exported.extend(self.perhaps(|shell| shell.assignment(assignment)));
                    if !is_function {
                        self.judge.found.launches.assigned = lasting;
                    }
                }
                Item::AssignmentWord(assignment, _)
                    if name.is_none_or(|name| among(builtins::DECLARATIONS, name)) =>
                {
                    let assigned = self.judge.found.launches.assigned.len();
                    let Some((variable, value)) = self.assignment(assignment) else { continue };
                    // `declare -a list='($(reboot))'` expands its value again.
                    if name.is_some() && value.starts_with('(') {
                        self.document(&value);
                    }
                    let is_for_good = self.certain && self.judge.shells == 1;
                    let launches = &mut self.judge.found.launches;
                    let is_first = launches.assigned.len() == assigned + 1;
                    if name == Some("export") && is_for_good && is_first {
                        let exported = Assigned::Exported(launches.seen.len(), value);
                        launches.assigned.insert(variable, exported);
                    }
                }
                Item::AssignmentWord(_, word) | Item::Word(word) => {
                    self.argument(&word.value, &mut variants);
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.process_substitution(subshell);
                    variants.iter_mut().for_each(|words| words.push(PIPE.to_owned()));
                }
            }
        }

        // Something that reads part of its input leaves the rest, from anywhere, to what follows.
        let consumes = name.is_some_and(|name| match input {
            Some(_) => name == "exec",
            None => among("read mapfile readarray head dd", name),
        });
        let was_fed = self.judge.is_fed;
        self.judge.is_fed |= input.is_some();
        let stdin = input.map_or_else(|| self.stdin.clone(), |input| input.0);
        if consumes && let Some(text) = self.stdin.as_mut().filter(|t| !t.ends_with(COMPUTED)) {
            text.extend(['\n', ';', COMPUTED]);
        }

        let size = self.env.values().chain(&stdin).map(|text| 1 + text.len() / 256).sum();
        self.judge.spend(size).then_some(())?;
        let mut env = self.env.clone();
        env.extend(exported.iter().cloned());
        let set = exported.into_iter().filter(|_| !is_function).collect();
        let outer = self.judge.enter(Scope { set, is_foreign: false });
        for words in &variants {
            self.note_arguments(command, words);
            self.function_or_command(words, stdin.as_deref(), &env);
            if let Some(name) = name.filter(|_| words.first().is_some_and(|first| !is_known(first)))
            {
                self.through_variable(name, words, &env);
            }
        }
        self.judge.scope = outer;
        self.judge.is_fed = was_fed || (consumes && name == Some("exec"));
        if name.is_some_and(|name| among(builtins::DECLARATIONS, name)) {
            self.declared(command);
        }
        if variants.iter().all(|words| prints_nothing(words)) {
            for path in emptied {
                self.judge.remark(Some(Risk::Destructive), &format!("a redirect empties {path}"));
            }
        }
        match variants.as_slice() {
            [words] if !redirects => output(words, stdin),
            _ => None,
        }
    }

    pub(super) fn function_or_command(&mut self, words: &[String], stdin: Option<&str>, env: &Env) {
        match words.split_first() {
            Some((name, args)) if self.call_function(name) => {
                self.assign_positional(args);
                self.forward(name, args, env);
            }
            _ => self.builtin_or_program(words, stdin, env),
        }
    }

    /// Records which of the names in a declaration are associative arrays.
    fn declared(&mut self, command: &SimpleCommand) {
        let items = command.suffix.iter().flat_map(|suffix| &suffix.0);
        let words = items.filter_map(|item| match item {
            Item::AssignmentWord(_, word) | Item::Word(word) => Some(word.value.as_str()),
            _ => None,
        });
        let (names, flags): (Vec<_>, Vec<_>) =
            words.partition(|word| !split_name(word).0.is_empty());
        for name in names.into_iter().map(|word| split_name(word).0) {
            self.redeclare(name, !flags.is_empty());
            if flags == ["-A"] {
                self.associative.insert(name.to_owned());
            }
        }
    }

    /// Adds a word's fields to each list of arguments that the command may get.
    fn argument(&mut self, word: &str, variants: &mut Vec<Vec<String>>) {
        let most = MOST_VARIANTS / variants.len();
        match self.array_variants(word).filter(|choices| choices.len() <= most) {
            Some(choices) => {
                let size = variants.iter().chain(&choices).flatten().map(|word| 8 + word.len());
                if self.judge.spend(size.sum()) {
                    let join = |words: &Vec<String>| -> Vec<_> {
                        choices.iter().map(|choice| [&words[..], choice].concat()).collect()
                    };
                    *variants = variants.iter().flat_map(join).collect();
                }
            }
            None => {
                let fields = self.fields(word);
                variants.iter_mut().for_each(|words| words.extend_from_slice(&fields));
            }
        }
    }

    fn process_substitution(&mut self, subshell: &SubshellCommand) {
        self.nested(0, |shell| {
            shell.perhaps(|shell| shell.reading(None, |shell| shell.list(&subshell.list)));
        });
    }

    /// Judges a redirect, and gives the standard input that it sets, if any.
    pub(super) fn redirect(&mut self, redirect: &IoRedirect) -> Option<Input> {
        let (descriptor, text) = match redirect {
            IoRedirect::OutputAndError(word, _) => {
                let path = self.text(&word.value);
                self.open(&path, true);
                return None;
            }
            IoRedirect::File(descriptor, kind, target) => {
                let writes = !matches!(kind, Kind::Read | Kind::DuplicateInput);
                let is_empty =
                    matches!(target, Target::Filename(word) if word.value == "/dev/null");
                match target {
                    Target::Fd(_) => {}
                    Target::ProcessSubstitution(_, subshell) => self.process_substitution(subshell),
                    Target::Filename(word) | Target::Duplicate(word) => {
                        let path = self.text(&word.value);
                        let number = path.chars().all(|c| c.is_ascii_digit() || c == '-');
                        if !(number && matches!(target, Target::Duplicate(_))) {
                            self.open(&path, writes);
                        }
                    }
                }
                let reads = !writes || matches!(kind, Kind::ReadAndWrite);
                (descriptor.or((!reads).then_some(1)), is_empty.then(String::new))
            }
            IoRedirect::HereString(descriptor, word) => (*descriptor, Some(self.text(&word.value))),
            IoRedirect::HereDocument(descriptor, here) if here.requires_expansion => {
                let text = self.document(&here.doc.value);
                // Bash joins continued lines before it looks for the tag; the parser does not.
                if text.lines().any(|line| line.trim_start_matches('\t') == here.here_end.value) {
                    self.judge.give_up("the end of a here-document cannot be told");
                }
                (*descriptor, Some(text))
            }
            IoRedirect::HereDocument(descriptor, here) => {
                (*descriptor, Some(here.doc.value.clone()))
            }
        };
        (descriptor.unwrap_or(0) == 0).then_some(Input(text))
    }

    fn open(&mut self, path: &str, writes: bool) {
        if glob("/dev/tcp/*", path) || glob("/dev/udp/*", path) {
            self.judge.remark(None, &format!("a redirect connects to {}", shown(path)));
        } else if writes && let Some((risk, reason)) = programs::write_to(path) {
            self.judge.note_written(path);
            self.judge.remark(risk, &format!("a redirect {reason}"));
        }
    }
}

/// The file whose content a redirect replaces, if it is written out and is no scratch file.
fn overwritten(redirect: &IoRedirect) -> Option<String> {
    let IoRedirect::File(None | Some(1), Kind::Write | Kind::Clobber, Target::Filename(word)) =
        redirect
    else {
        return None;
    };
    let path = word.value.trim_matches(['"', '\'']);
    let mut scratch = ["/tmp/", "/var/tmp/", "/run/", "/var/run/", "/var/lock/", "/dev/"].iter();
    let is_lasting = path.starts_with('/') && !scratch.any(|folder| path.starts_with(folder));
    (is_lasting && !path.contains(['$', '`'])).then(|| shown(path))
}

/// With a redirect, each of these is short for `truncate -s 0`.
fn prints_nothing(words: &[String]) -> bool {
    let words = Vec::from_iter(words.iter().map(String::as_str));
    matches!(
        words[..],
        [] | [":" | "true" | "echo"] | ["cat", "/dev/null"] | ["echo" | "printf", ""]
    ) || matches!(words[..], ["echo", "-n"] | ["echo", "-n", ""])
}

/// What a command prints, for the few that commonly feed a database client or a shell.
fn output(words: &[String], stdin: Option<String>) -> Option<String> {
    let (program, args) = words.split_first()?;
    if among(": true", program) {
        return Some(String::new());
    }
    match (programs::name(program)?, args) {
        ("cat", []) => stdin,
        ("echo", _) => {
            let is_flag = |arg: &&String| among("-n -e -E -ne -en", arg);
            let (flags, args) = args.split_at(args.iter().take_while(is_flag).count());
            let text = args.join(" ");
            match flags.iter().any(|flag| flag.contains('e')) {
                _ if text.starts_with('-') && !text.starts_with("--") => None,
                true => Some(super::escapes::unescape(&text)),
                // The echo of a POSIX shell reads numeric escapes without being asked.
                false => (!text.contains("\\0")).then_some(text),
            }
        }
        ("printf", [format, args @ ..]) if !format.starts_with('-') => printf(format, args),
        _ => None,
    }
}

fn printf(format: &str, args: &[String]) -> Option<String> {
    const LONGEST: usize = 1 << 20;
    let format = super::escapes::unescape(format);
    let mut args = args.iter();
    let mut text = String::new();
    loop {
        let left = args.len();
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            match if c == '%' { chars.next() } else { None } {
                None => text.push(c),
                Some('%') => text.push('%'),
                Some('s') => text.extend(args.next().map(String::as_str)),
                Some('d') => text.push(args.next().map_or('0', |_| '1')),
                Some(_) => return None,
            }
        }
        if args.len() == 0 || args.len() == left || text.len() > LONGEST {
            return (text.len() <= LONGEST).then_some(text);
        }
    }
}
