//! One command of a page, as a step would run it.

use std::collections::{BTreeMap, BTreeSet};

use runbooks_record::{Analysis, Capability, Knowledge, Risk, describe, hole, text};

use super::cues::{self, among};
use super::script::Script;
use super::values;
use super::words::{self, Part, Reading, Slot};

pub(super) type Word = Vec<Part>;

pub(super) enum Form {
    Run(Vec<Word>),
    Shell(String),
    /// `given` are the variables that the script reads.
    Script {
        script: Script,
        args: Vec<Word>,
        given: Vec<(String, Slot)>,
    },
}

pub(super) struct Command {
    pub(super) form: Form,
    pub(super) outline: Vec<String>,
    /// Each value, with the variable that stands for it in a script.
    pub(super) slots: Vec<(String, Slot)>,
    /// The values that another parser reads.
    pub(super) parsed: Vec<Slot>,
    pub(super) cwd: Option<Word>,
    pub(super) host: Option<Word>,
    pub(super) capabilities: BTreeSet<Capability>,
    pub(super) known_risk: Risk,
    /// What analysis could not judge.
    pub(super) unknown: Option<String>,
    /// The variable that its output is assigned to.
    pub(super) captures: Option<Variable>,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) is_exported: bool,
}

/// What a line of a page means.
pub(super) enum Meaning {
    Command(Box<Command>),
    /// A variable is given text, or another value.
    Setting(Variable, Word),
    /// It changes the shell for the commands after it.
    Setup,
}

/// What earlier lines have left in the shell.
#[derive(Default)]
pub(super) struct Shell {
    lines: Vec<String>,
    is_from_earlier_block: bool,
}

impl Shell {
    pub(super) fn is_set_up(&self) -> bool {
        !self.lines.is_empty()
    }

    pub(super) fn start_block(&mut self) {
        self.is_from_earlier_block = true;
    }

    /// `Err` says why a person has to run it.
    pub(super) fn read(&mut self, typed: &str, knowledge: &Knowledge) -> Result<Meaning, String> {
        let bare = typed.strip_prefix("export ").map_or(typed, str::trim_start);
        let variable =
            |name: &str| Variable { name: name.into(), is_exported: bare.len() < typed.len() };
        // `TOKEN="XXXX"` says only that it needs a value.
        if let Some((name, _)) = words::assignment(bare)
            .filter(|(_, value)| value.len() > 2 && value.chars().all(|c| "xX\"'.".contains(c)))
        {
            return Ok(Meaning::Setting(variable(name), Word::new()));
        }
        let reading = Reading::of(typed);
        if let Some(why) = flaw(typed, &reading) {
            return Err(why.into());
        }
        let outline = reading.outline();
        let first = outline.first().map_or("", String::as_str);
        if let Some((name, value)) = words::assignment(bare).filter(|(name, _)| *name != "PATH") {
            let variable = variable(name);
            let given = Reading::of(value);
            let is_one_word = given.words.len() == 1 && !given.needs_shell;
            if is_one_word && given.slots.len() <= 1 {
                return Ok(Meaning::Setting(variable, given.words.concat()));
            }
            let printed = substitution(value)
                .map(str::to_owned)
                .or_else(|| (given.words.len() == 1).then(|| format!("echo {value}")));
            if let Some(printed) = printed {
                let command = self.command(&printed, knowledge)?;
                return Ok(Meaning::Command(Box::new(Command {
                    captures: Some(variable),
                    ..command
                })));
            }
        }
        let is_alone = !outline.iter().any(|word| among("; & |", word));
        let is_setup =
            among("cd pushd popd source . export unset alias set eval umask ulimit", first)
                || outline.iter().all(|word| words::assignment(word).is_some());
        if is_setup && is_alone {
            // A later block's `cd` that repeats the way starts from wherever the reader began.
            let start = |line: &str| {
                line.strip_prefix("cd ").and_then(|path| path.split('/').next()).map(String::from)
            };
            let starts_anew = typed.starts_with("cd /")
                || typed.starts_with("cd ~")
                || self.lines.iter().any(|line| start(line) == start(typed));
            if first == "cd"
                && std::mem::take(&mut self.is_from_earlier_block)
                && starts_anew
                && !typed.contains("..")
            {
                self.lines.retain(|line| !line.starts_with("cd "));
            }
            self.lines.push(typed.to_owned());
            return Ok(Meaning::Setup);
        }
        let command = self.command(typed, knowledge)?;
        if let Some((change, _)) = typed.split_once(" && ").filter(|_| first == "cd") {
            self.lines.push(change.to_owned());
        }
        Ok(Meaning::Command(Box::new(command)))
    }

    fn command(&self, typed: &str, knowledge: &Knowledge) -> Result<Command, String> {
        if self.lines.iter().map(String::len).sum::<usize>() > super::COMMAND_BYTES {
            return Err("too much has been set up in the shell before it".into());
        }
        let cwd = match &self.lines[..] {
            [only] if only.starts_with("cd ") && only != "cd -" => Some(Reading::of(only))
                .filter(|cd| !cd.needs_shell && cd.words.len() == 2)
                .and_then(|mut cd| cd.words.pop()),
            _ => None,
        };
        let setup = self.lines.iter().filter(|_| cwd.is_none()).map(|line| {
            if line.starts_with("cd ") && !line.contains('#') {
                format!("{line} || exit\n")
            } else {
                format!("{line}\n")
            }
        });
        let reading = Reading::of(&(setup.collect::<String>() + typed));
        let outline = Reading::of(typed).outline();
        let program = outline.first().map_or("", String::as_str);
        let needs_shell = reading.needs_shell
            || program.contains(['/', '='])
            || reading
                .slots
                .iter()
                .any(|(_, slot)| values::is_secret(slot) || values::is_several(slot));
        let Reading { words, script, slots, .. } = reading;
        let hole_for =
            |slot: &Slot| hole(slots.iter().position(|(_, known)| known == slot).unwrap_or(0));
        let (analysis, form) = if needs_shell {
            let env = slots.iter().map(|(name, slot)| (name.clone(), hole_for(slot))).collect();
            (knowledge.script(&script, None, &env), Form::Shell(script))
        } else {
            let argv: Vec<String> =
                words.iter().map(|word| words::filled(word, hole_for)).collect();
            (knowledge.argv(&argv, None, &BTreeMap::new()), Form::Run(words))
        };
        let program = (!needs_shell).then(|| program.to_owned());
        let mut command = Command { cwd, ..Command::new(form, outline, slots, &analysis)? };
        if let Some(program) = program
            .filter(|it| !command.capabilities.iter().any(|known| known.program() == Some(it)))
        {
            command.capabilities.extend(nearest(&format!("cli:{program}")));
        }
        Ok(command)
    }
}

impl Command {
    pub(super) fn new(
        form: Form,
        outline: Vec<String>,
        slots: Vec<(String, Slot)>,
        analysis: &Analysis,
    ) -> Result<Self, String> {
        if !analysis.holes_as_verb.is_empty() {
            return Err("a value would choose its program or its verb".into());
        }
        Ok(Self {
            parsed: analysis
                .holes_parsed
                .iter()
                .filter_map(|&n| Some(slots.get(n)?.1.clone()))
                .collect(),
            known_risk: analysis.at_least().into(),
            unknown: analysis.effects.iter().find(|effect| effect.risk.is_none()).map(describe),
            capabilities: analysis.capabilities().iter().filter_map(|name| nearest(name)).collect(),
            captures: None,
            cwd: None,
            host: None,
            form,
            outline,
            slots,
        })
    }

    /// `name` may hold a placeholder.
    pub(super) fn move_to(&mut self, name: &str) {
        let host = Reading::of(name);
        let named = format!("ssh:{name}").parse().ok().filter(|_| host.slots.is_empty());
        self.capabilities.extend(named.or_else(|| nearest("ssh:*")));
        self.host = Some(host.words.concat());
    }

    /// Each value that it needs.
    pub(super) fn values(&self) -> impl Iterator<Item = &Slot> {
        let elsewhere =
            [&self.cwd, &self.host].into_iter().flatten().flat_map(|word| words::slots(word));
        self.slots.iter().map(|(_, slot)| slot).chain(elsewhere)
    }

    /// What is not known is taken to be destructive, which puts a gate before it.
    pub(super) fn risk(&self) -> Risk {
        if self.unknown.is_some() {
            self.known_risk.max(Risk::Destructive)
        } else {
            self.known_risk
        }
    }

    /// The flag without which it would ask "are you sure?".
    pub(super) fn lacks_consent(&self) -> Option<&'static str> {
        let has = |words: &str| {
            self.outline.iter().any(|word| among(words, word.split('=').next().unwrap_or(word)))
        };
        let says_yes = self
            .outline
            .iter()
            .any(|word| word.starts_with('-') && word.len() < 5 && word.contains('y'))
            || has("--yes --assumeyes --assume-yes");
        let has_plan = self.outline.last().is_some_and(|last| last.contains("plan"));
        match () {
            () if has("terraform tofu")
                && has("apply destroy")
                && !has("-auto-approve --auto-approve")
                && !has_plan =>
            {
                Some("-auto-approve")
            }
            () if has("apt apt-get dnf yum")
                && has("install remove purge autoremove upgrade dist-upgrade")
                && !says_yes =>
            {
                Some("-y")
            }
            () => None,
        }
    }

    pub(super) fn ends_in_search(&self) -> bool {
        let last = self.outline.rsplit(|word| word == "|").next().unwrap_or_default();
        last.iter()
            .find(|word| *word != "sudo")
            .is_some_and(|word| among("grep egrep zgrep rg pgrep", word))
    }

    /// Words that say what it does, such as `get pods`.
    pub(super) fn gist(&self) -> String {
        if let Some(variable) = &self.captures {
            return format!("find {}", variable.name);
        }
        // Typing its id approves a step, so `get | xargs delete` must not be called `get`.
        let feeds = |word: &String| self.risk() > Risk::ReadOnly && among("xargs parallel", word);
        let only_feeds = self.risk() > Risk::ReadOnly
            && among("cat echo printf", self.outline.first().map_or("", String::as_str));
        let start = self.outline.iter().position(|word| feeds(word) || word == "do");
        let start = start
            .or_else(|| self.outline.iter().position(|word| only_feeds && word == "|"))
            .map_or(0, |at| at + 1);
        let mut words = self.outline[start..]
            .iter()
            .map(|word| word.as_str())
            .take_while(|word| !among("| ; & > --", word))
            .peekable();
        let mut gist = Vec::new();
        while let Some(word) = words.next() {
            let name =
                if gist.is_empty() { word.rsplit('/').next() } else { word.split('/').next() }
                    .unwrap_or(word);
            if word.starts_with('-') && !word.contains('=') {
                words.next_if(|next| !next.starts_with('-') && !among("get delete describe", next));
            } else if name.starts_with(char::is_lowercase)
                && !name.contains([' ', '=', ':'])
                && !among("sudo kubectl oc k", name)
            {
                gist.push(name);
            }
        }
        gist.truncate(3);
        gist.join(" ")
    }
}

/// The command in `$(…)`, if that is all of `value`.
fn substitution(value: &str) -> Option<&str> {
    let value = value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value);
    let inner = value
        .strip_prefix("$(")
        .and_then(|value| value.strip_suffix(')'))
        .or_else(|| value.strip_prefix('`')?.strip_suffix('`'))?;
    let closes_early =
        inner.find(')').is_some_and(|close| inner.find('(').is_none_or(|open| close < open));
    (!inner.starts_with('(') && !closes_early && Reading::of(inner).is_whole).then(|| inner.trim())
}

/// Why the text cannot be run as it stands.
pub(super) fn flaw(typed: &str, reading: &Reading) -> Option<&'static str> {
    let is_elided = |word: &String| {
        among("... [...]", word) || word.to_lowercase().contains("xxx") || word.contains("YYYY")
    };
    Some(match () {
        () if typed.len() > super::COMMAND_BYTES => "it is past the limit of 16 KiB for a command",
        () if ["${{", "<%", "{% ", "{{<", "{{%"].iter().any(|tag| typed.contains(tag)) => {
            "it holds a template tag"
        }
        () if typed.contains(|c| {
            c != '\n'
                && c != '\t'
                && (text::is_deceptive(c)
                    || c >= '\u{F0000}'
                    || "“”‘’–—…\u{FFFE}\u{FFFF}".contains(c))
        }) =>
        {
            "it holds a typographic or invisible character"
        }
        () if !reading.is_whole || reading.words.is_empty() => "it is not a whole command",
        () if reading.has_gap || reading.outline().iter().any(is_elided) => {
            "it has a gap that no value can fill"
        }
        () if reading
            .outline()
            .iter()
            .zip(reading.outline().iter().skip(1))
            .any(|(word, next)| word.contains("://") && next == "&") =>
        {
            "an unquoted `&` in its address would cut the command short"
        }
        () if typed.starts_with("read ") => "it sets a variable from its input",
        () if cues::trips_screening(typed) => "it trips screening",
        () => return None,
    })
}

/// The capability `name`, or the longest start of it that is one.
fn nearest(name: &str) -> Option<Capability> {
    let starts = std::iter::successors(Some(name), |name| Some(name.rsplit_once(':')?.0));
    starts.into_iter().find_map(|name| name.parse().ok())
}
