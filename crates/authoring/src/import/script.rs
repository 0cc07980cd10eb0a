//! A block with a `#!` line, as a file that the draft embeds.

use std::collections::BTreeMap;

use runbooks_record::{Knowledge, hole};

use super::command::{self, Command, Form, Word};
use super::cues::among;
use super::page::Piece;
use super::words::{self, Reading, Slot};

#[derive(Clone)]
pub(super) struct Script {
    pub(super) name: String,
    pub(super) text: String,
}

impl Script {
    /// The file that a later block starts, if what is `said` around the script has that name too.
    pub(super) fn name_in(said: &str, later: &[Piece]) -> Option<String> {
        let blocks = later.iter().filter_map(|piece| match piece {
            Piece::Code(code) => Some(&code.text),
            _ => None,
        });
        let mut started = blocks.flat_map(|text| text.lines()).filter_map(|line| {
            let words = Vec::from_iter(
                line.trim_start_matches(['$', ' ']).split(' ').take(2).map(String::from),
            );
            Some(Self::started_by(&words)?.0.to_owned())
        });
        started.find(|name| said.contains(name))
    }

    /// The file that `./NAME` or `bash NAME` starts, and the number of words that takes.
    pub(super) fn started_by(words: &[String]) -> Option<(&str, usize)> {
        let (name, taken) = match words {
            [shell, file, ..] if among("bash sh python python3", shell) => {
                (file.trim_start_matches("./"), 2)
            }
            [file, ..] => (file.strip_prefix("./")?, 1),
            [] => return None,
        };
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        is_name.then_some((name, taken))
    }

    pub(super) fn takes_arguments(&self) -> bool {
        ["$1", "${1", "$@", "$*", "argv"].iter().any(|mark| self.text.contains(mark))
    }

    /// `slots` are the values in `args`.
    pub(super) fn command(
        &self,
        args: Vec<Word>,
        mut slots: Vec<(String, Slot)>,
        knowledge: &Knowledge,
    ) -> Result<Command, String> {
        let first = self.text.lines().next().unwrap_or_default();
        let is_shell = first.split([' ', '/']).any(|word| among("sh bash dash", word));
        let reading = Reading::of(&self.text);
        if let Some(why) = command::flaw(&self.text, &Reading::of("script")) {
            return Err(why.into());
        }
        if reading
            .slots
            .iter()
            .any(|(_, slot)| matches!(slot, Slot::Placeholder(typed) if typed.starts_with('<')))
        {
            return Err("it is a script with a placeholder to fill in".into());
        }
        // A variable that it reads and never sets comes from its caller.
        let is_given = |name: &String| {
            let own = [
                format!("{name}="),
                format!("for {name} "),
                format!("{{{name}:-"),
                format!("read {name}"),
                format!("-r {name}"),
            ];
            is_shell && !name.starts_with("BASH") && !own.iter().any(|own| self.text.contains(own))
        };
        let given = reading
            .slots
            .into_iter()
            .filter(|(name, slot)| matches!(slot, Slot::Variable(_)) && is_given(name));
        let given: Vec<(String, Slot)> = given.collect();
        slots.extend(given.iter().cloned());
        let hole_for =
            |slot: &Slot| hole(slots.iter().position(|(_, known)| known == slot).unwrap_or(0));
        let env: BTreeMap<String, String> =
            given.iter().map(|(name, slot)| (name.clone(), hole_for(slot))).collect();
        let argv: Vec<String> = args.iter().map(|word| words::filled(word, hole_for)).collect();
        let analysis = knowledge.file(if is_shell { &self.text } else { "" }, &argv, None, &env);
        let form = Form::Script { script: self.clone(), args, given };
        let mut command = Command::new(form, vec![self.name.clone()], slots, &analysis)?;
        if !is_shell {
            command.unknown = Some("it is not a shell script".into());
        }
        Ok(command)
    }
}
