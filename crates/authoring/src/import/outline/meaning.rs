//! What one command of a block is: a step and where it runs, a setting, or work for a person.

use runbooks_record::Risk;

use super::super::block::{Kind, Segment};
use super::super::command::{Meaning, Shell};
use super::super::english::UNREAD;
use super::super::page::{Code, Piece};
use super::super::place::{Place, Tie};
use super::super::script::Script;
use super::super::words::{self, Reading};
use super::super::{COMMAND_BYTES, Refused, cues, session};
use super::{Outliner, Placed};

impl Outliner {
    pub(super) fn start_block(
        &mut self,
        code: &Code,
        lead: &str,
        segments: &[Segment],
        later: &[Piece],
    ) {
        // A page may say where in a fence's title, in a remark, or only afterwards.
        let remarks = code.text.lines().filter_map(|line| Some(line.rsplit_once(" # ")?.1));
        for label in code
            .info
            .split('"')
            .skip(1)
            .take(1)
            .chain(remarks)
            .filter(|label| cues::says(label, "^on|^run"))
        {
            self.whereabouts.prose(&format!("If it runs {label}:"));
        }
        if let Some(Piece::Prose(text)) = later.first() {
            let sentence = text.split(['\n', '.']).next().filter(|it| cues::says(it, "above"));
            sentence.into_iter().for_each(|sentence| self.whereabouts.prose(sentence));
        }
        let commands = segments
            .iter()
            .filter(|it| matches!(it.kind, Kind::Command | Kind::CommandOnHost | Kind::Script));
        let ties = commands.filter(|it| it.text.len() <= COMMAND_BYTES).map(|it| {
            let needs = self.knowledge.explain(&it.text).capabilities();
            let programs =
                needs.iter().filter_map(|name| name.split(':').nth(1)?.rsplit('/').next());
            let first = session::program(&Reading::of(&it.text).outline()).to_owned();
            Tie::of(
                &it.text,
                &Vec::from_iter([first].into_iter().chain(programs.map(String::from))),
            )
        });
        if let Some(tie) = ties.max() {
            self.whereabouts.start_block(lead, !self.is_unread, &code.text, tie);
        }
        self.shell.start_block();
        self.block_line = code.line;
    }

    pub(super) fn meaning(
        &mut self,
        segment: &Segment,
        lead: &str,
        is_alternative: bool,
        later: &[Piece],
        refused: &Refused,
    ) -> Result<Placed, String> {
        if let Kind::Typed(why) = segment.kind {
            return Err(why.into());
        }
        if segment.text.len() > COMMAND_BYTES {
            return Err("it is past the limit of 16 KiB for a command".into());
        }
        let reading =
            Reading::of(if segment.kind == Kind::Script { "script" } else { &segment.text });
        let typed = Vec::from_iter(
            reading.words.iter().map(|word| words::filled(word, |slot| slot.spelling())),
        );
        if !is_alternative && self.whereabouts.logs_in(&typed) {
            self.shell = Shell::default();
            return Ok((Meaning::Setup, None));
        }
        let host = match self.whereabouts.command(&reading.outline(), &segment.host_prompt) {
            Place::ByHand(why) => return Err(why.into()),
            _ if is_alternative => {
                return Err("it is among alternatives, of which only one is to be run".into());
            }
            _ if is_fetched_from_a_container(&typed, later) => {
                return Err("a later command copies its file out of a container".into());
            }
            Place::Host(host) => Some(host),
            Place::Here => None,
        };
        if let Some(why) = refused.get(&segment.line) {
            return Err(why.clone());
        }
        // A folder on one machine is not one on another.
        let machine = host.as_ref().map(|host| host.name.clone());
        let is_known = !segment.host_prompt.is_empty()
            || host.as_ref().is_some_and(|host| host.doubt.is_none());
        let has_moved = self.shell.is_set_up() && self.shell_machine != machine;
        if has_moved
            && (is_known || self.shell_machine.as_ref().is_some_and(|name| !name.contains('<')))
        {
            self.shell = Shell::default();
        }
        let mut meaning = match self.script(segment, lead, reading, later) {
            Some(meaning) => meaning?,
            None => self.shell.read(&segment.text, &self.knowledge)?,
        };
        let is_example = cues::is_example(cues::last_sentence(lead));
        let mut doubt = None;
        match &mut meaning {
            Meaning::Command(command)
                if is_example && command.risk() > Risk::ReadOnly && command.slots.is_empty() =>
            {
                return Err("it is an example, so its values may not be yours".into());
            }
            Meaning::Command(command) if let Some(host) = host => {
                command.move_to(&host.name);
                doubt = host.doubt;
            }
            Meaning::Command(_) if typed.first().is_some_and(|program| program == "sudo") => {
                doubt = Some("it would run as root on this machine".into());
            }
            Meaning::Command(_) if self.is_unread => doubt = Some(UNREAD.into()),
            Meaning::Command(_) if has_moved && self.shell.is_set_up() => {
                doubt = Some("the page may have set its shell up on another machine".into());
            }
            Meaning::Setup => {
                (self.shell_level, self.shell_machine) = (self.section.level, machine)
            }
            _ => {}
        }
        Ok((meaning, doubt))
    }

    /// For a script, or a command that is about one of the page's scripts.
    fn script(
        &mut self,
        segment: &Segment,
        lead: &str,
        reading: Reading,
        later: &[Piece],
    ) -> Option<Result<Meaning, String>> {
        let run = |script: &Script, args, slots| {
            script.command(args, slots, &self.knowledge).map(|it| Meaning::Command(Box::new(it)))
        };
        if segment.kind == Kind::Script {
            let after = later.iter().take(2).filter_map(|piece| {
                if let Piece::Prose(text) = piece { Some(text.as_str()) } else { None }
            });
            let said = Vec::from_iter(
                [&*self.before, &self.prose, &segment.text].into_iter().chain(after),
            )
            .concat();
            let named = Script::name_in(&said, later);
            let name = named.clone().unwrap_or_else(|| format!("line-{}.sh", segment.line));
            let script = Script { name, text: format!("{}\n", segment.text.trim_start()) };
            return Some(match named {
                Some(_) if self.scripts.iter().all(|known| known.name != script.name) => {
                    self.scripts.push(script);
                    Ok(Meaning::Setup)
                }
                None if !script.takes_arguments()
                    && !cues::announces_file(lead)
                    && !lead.contains(" /") =>
                {
                    run(&script, Vec::new(), Vec::new())
                }
                _ => Err("it is a file to save, not commands to run".into()),
            });
        }
        let outline = reading.outline();
        let named = |name: &str| {
            self.scripts.iter().find(|script| script.name == name.trim_start_matches("./"))
        };
        if matches!(&outline[..], [chmod, _, file] if chmod == "chmod" && named(file).is_some()) {
            return Some(Ok(Meaning::Setup));
        }
        let (name, taken) = Script::started_by(&outline)?;
        Some(match named(name)? {
            _ if reading.needs_shell => Err("it needs the page's script, saved as a file".into()),
            script => run(script, reading.words[taken..].to_vec(), reading.slots),
        })
    }
}

/// As after `pg_dump > /tmp/a.sql`, when `kubectl cp pod:/tmp/a.sql .` follows.
fn is_fetched_from_a_container(words: &[String], later: &[Piece]) -> bool {
    let copies = later.iter().take(20).flat_map(|piece| match piece {
        Piece::Code(code) => code.text.lines(),
        _ => "".lines(),
    });
    let mut sources = copies.filter_map(|line| {
        line.split_once(" cp ")?.1.split(' ').find(|word| word.contains('/'))?.split_once(':')
    });
    let is_client = words.iter().any(|word| cues::among("kubectl oc k docker podman", word));
    !is_client && sources.any(|(_, path)| words.iter().any(|word| word == path))
}
