//! Reads the page from top to bottom, and makes steps of it with all the prose in their bodies.

mod meaning;

use std::path::PathBuf;

use runbooks_record::{Knowledge, Problem, Risk, limits};

use super::block::{self, Kind, Segment};
use super::command::{Meaning, Shell};
use super::english::Language;
use super::flow::{Act, Flow, Section, Step, Unit, append};
use super::page::{Code, Page, Piece};
use super::place::Whereabouts;
use super::question::Topic;
use super::script::Script;
use super::words::{self, Part};
use super::{Account, Fate, Lines, Refused, cues};

#[derive(Default)]
struct Outliner {
    knowledge: Knowledge,
    language: Language,
    /// The page marks its commands as a shell's.
    labels_commands: bool,
    /// The prose before the latest block is not English.
    is_unread: bool,
    /// A command stands earlier in this section.
    has_command: bool,
    scripts: Vec<Script>,
    sections: Vec<Section>,
    section: Section,
    /// Prose that no step holds yet: outside a list, in items with no code, and in this unit.
    before: String,
    items: String,
    prose: String,
    list: Option<bool>,
    is_alternative: bool,
    opening: String,
    flows: Vec<Flow>,
    lead: String,
    whereabouts: Whereabouts,
    shell: Shell,
    shell_level: usize,
    /// The host on which the shell was set up.
    shell_machine: Option<String>,
    /// The front matter's `cwd`.
    folder: Option<String>,
    count: usize,
    block_line: usize,
    /// The latest block follows "one of the following", or another block that does.
    is_picking: bool,
}

/// What a line means, and why a person should confirm where it runs.
type Placed = (Meaning, Option<String>);

pub(super) fn read(
    page: &Page,
    refused: &Refused,
) -> Result<(Vec<Section>, Vec<Account>), Problem> {
    let labels_commands = page.blocks().any(block::is_shell);
    let mut outliner = Outliner {
        language: page.language,
        labels_commands,
        folder: page.folder.clone(),
        ..Outliner::default()
    };
    let mut accounts = Vec::new();
    for (at, piece) in page.pieces.iter().enumerate() {
        let later = &page.pieces[at + 1..];
        match piece {
            Piece::Heading { level, text } => outliner.heading(*level, text),
            Piece::Item { is_numbered } => outliner.item(*is_numbered),
            Piece::ListEnd => outliner.end_list(),
            Piece::Prose(text) => outliner.text(text),
            Piece::Code(code) if code.is_inline => outliner.inline(code, later, refused)?,
            Piece::Code(code) => accounts.push(outliner.code(code, later, refused)?),
        }
    }
    outliner.heading(0, "");
    Ok((outliner.sections, accounts))
}

impl Outliner {
    fn heading(&mut self, level: usize, text: &str) {
        self.end_list();
        append(&mut self.before, &std::mem::take(&mut self.prose));
        let rest = std::mem::take(&mut self.before);
        match self.last_step() {
            Some(step) => step.add(&rest),
            None => self.section.prose = rest,
        }
        let next = Section { level, heading: text.to_owned(), ..Section::default() };
        self.sections.push(std::mem::replace(&mut self.section, next));
        self.whereabouts.heading(level, text);
        if level < self.shell_level {
            self.shell = Shell::default();
        }
        self.lead = cues::plain(text);
        (self.is_picking, self.has_command) = (false, false);
        self.is_unread = !self.language.understands(text);
    }

    fn last_step(&mut self) -> Option<&mut Step> {
        let earlier = self.section.units.iter_mut().flat_map(|unit| &mut unit.flows);
        earlier.chain(&mut self.flows).rev().find_map(|flow| match flow {
            Flow::Step(step) => Some(&mut **step),
            _ => None,
        })
    }

    fn item(&mut self, is_numbered: bool) {
        self.end_unit();
        if self.list.is_none() {
            self.is_alternative = cues::offers_alternatives(cues::last_sentence(&self.lead));
        }
        self.list = Some(is_numbered);
        self.is_picking = false;
    }

    fn end_list(&mut self) {
        self.end_unit();
        let is_in_procedure =
            self.section.units.last().is_some_and(|unit| unit.is_numbered.is_some());
        if is_in_procedure {
            self.items_by_hand();
        }
        append(&mut self.before, &std::mem::take(&mut self.items));
        self.list = None;
    }

    fn end_unit(&mut self) {
        let (rest, opening) = (std::mem::take(&mut self.prose), std::mem::take(&mut self.opening));
        let has_step = self.flows.iter().any(|flow| matches!(flow, Flow::Step(_)));
        match (has_step, self.list) {
            (true, Some(_)) => self.last_step().into_iter().for_each(|step| step.add(&rest)),
            (false, Some(_)) if self.flows.is_empty() && !rest.is_empty() => {
                self.items += if self.items.is_empty() { "" } else { "\n" };
                self.items += &rest;
            }
            _ => append(&mut self.before, &rest),
        }
        if !self.flows.is_empty() {
            let flows = std::mem::take(&mut self.flows);
            self.unit(opening, flows);
        }
    }

    fn unit(&mut self, opening: String, flows: Vec<Flow>) {
        let is_alternative = self.is_alternative && self.list.is_some();
        self.section.units.push(Unit { is_numbered: self.list, is_alternative, opening, flows });
    }

    /// What leads up to a list is about all of it, so it must not be skipped with the first item.
    fn introduction(&mut self) {
        let is_weighty =
            self.before.len() > 300 || self.before.contains("\n\n") || cues::warns(&self.before);
        if self.list.is_some() && self.flows.is_empty() && is_weighty {
            let step = Step {
                is_background: true,
                ..Step::manual(String::new(), std::mem::take(&mut self.before))
            };
            let flows = vec![Flow::Step(Box::new(step))];
            self.section.units.push(Unit {
                is_numbered: None,
                is_alternative: false,
                opening: String::new(),
                flows,
            });
        }
    }

    /// Items with no code, in a list where others have some, are things for a person to do.
    fn items_by_hand(&mut self) {
        self.introduction();
        let task = std::mem::take(&mut self.items);
        if !task.is_empty() {
            let title = cues::title(&task).unwrap_or_else(|| cues::plain(&self.section.heading));
            let step = Step { body: std::mem::take(&mut self.before), ..Step::manual(title, task) };
            self.unit(String::new(), vec![Flow::Step(Box::new(step))]);
        }
    }

    fn text(&mut self, text: &str) {
        let mut text = text;
        self.lead = cues::lead(text);
        self.is_unread = !text.split("\n\n").all(|paragraph| self.language.understands(paragraph));
        let paragraphs = cues::uncommented(text).flat_map(|text| text.split("\n\n"));
        for sentence in paragraphs.flat_map(|paragraph| paragraph.split(". ")) {
            self.whereabouts.prose(sentence);
        }
        if self.prose.is_empty() && !self.flows.is_empty() {
            text = self.look_back(text);
        }
        if self.list.is_none() || (!self.flows.is_empty() && cues::opens_case(text)) {
            self.end_unit();
        }
        if self.opening.is_empty() {
            self.opening = if self.list.is_some() {
                text.split("\n\n").next().unwrap_or(text).to_owned()
            } else {
                self.lead.clone()
            };
        }
        append(&mut self.prose, text);
    }

    /// Gives the block before `text` what is said about it, and returns what is left for the next.
    fn look_back<'a>(&mut self, text: &'a str) -> &'a str {
        let (first, rest) = text.split_once("\n\n").unwrap_or((text, ""));
        if cues::is_another_way(first) {
            self.block_writes().for_each(|step| step.is_conditional = true);
        }
        if first.ends_with(':') {
            return text;
        }
        // A warning between two commands may be about either, so both get it.
        if cues::warns(first) {
            self.block_writes().for_each(|step| step.add(first));
            self.last_step().into_iter().for_each(|step| step.add(first));
            return text;
        }
        let looks_back = ["This ", "That ", "It ", "The above", ">"]
            .iter()
            .any(|start| first.trim_start().starts_with(start));
        match self.last_step() {
            Some(step) if looks_back && !rest.is_empty() => {
                step.add(first);
                rest
            }
            _ => text,
        }
    }

    /// The steps of the latest block that may write.
    fn block_writes(&mut self) -> impl Iterator<Item = &mut Step> {
        let start = self.block_line;
        self.flows.iter_mut().filter_map(move |flow| match flow {
            Flow::Step(step) if step.may_write && step.line >= start => Some(&mut **step),
            _ => None,
        })
    }

    /// One that cannot be a step is still there in the prose.
    fn inline(&mut self, code: &Code, later: &[Piece], refused: &Refused) -> Result<(), Problem> {
        let lead = self.lead.clone();
        let is_in_table = lead.starts_with('|');
        let is_repeated = later.iter().take(3).any(|piece| matches!(piece, Piece::Code(next) if !next.is_inline && next.text.contains(&code.text)));
        let segments = block::segments(code, cues::last_sentence(&lead), false, &self.knowledge);
        let Some(segment) = segments.first().filter(|it| {
            it.kind == Kind::Command && !is_repeated && (is_in_table || !self.is_unread)
        }) else {
            return Ok(());
        };
        self.start_block(code, &lead, &segments, later);
        if let Ok(placed @ (Meaning::Command(_), _)) =
            self.meaning(segment, "", false, later, refused)
        {
            self.count_command()?;
            // What the sentence has the reader do first must not be overtaken.
            let waits = cues::gives_task(&lead.replace("Run", "").replace("Execute", ""))
                || cues::is_conditional(&lead)
                || is_in_table;
            self.take(Ok(placed), segment, &lead, &mut None);
            self.last_step().into_iter().for_each(|step| step.is_offered = waits || step.may_write);
        }
        Ok(())
    }

    fn count_command(&mut self) -> Result<(), Problem> {
        self.count += 1;
        if self.count > limits::STEPS { Err(super::too_many_steps()) } else { Ok(()) }
    }

    fn code(
        &mut self,
        code: &Code,
        later: &[Piece],
        refused: &Refused,
    ) -> Result<Account, Problem> {
        let lead = std::mem::take(&mut self.lead);
        let may_be_output = self.is_unread && self.has_command && self.labels_commands;
        let segments =
            block::segments(code, cues::last_sentence(&lead), may_be_output, &self.knowledge);
        if code.info.contains([' ', ':']) && !code.info.contains('{') {
            append(&mut self.prose, &code.info);
        }
        self.start_block(code, &lead, &segments, later);
        self.is_picking = cues::asks_to_pick(cues::last_sentence(&lead))
            || (self.is_picking && (lead.is_empty() || cues::is_conditional(&lead)));
        let has_alternatives =
            self.is_picking || code.is_in_tab || segments.iter().any(Segment::marks_alternative);
        let (mut parts, mut comment, mut commands) = (Vec::new(), String::new(), 0);
        // Whether the last step is a manual one of this block, which takes the rest of it.
        let mut typing: Option<String> = None;
        for segment in &segments {
            let (fate, why) = match segment.kind {
                Kind::Comment | Kind::Output | Kind::Note if let Some(typed) = &mut typing => {
                    *typed += &if segment.kind == Kind::Comment {
                        format!("\n# {}", segment.text.replace('\n', "\n# "))
                    } else {
                        format!("\n{}", segment.text)
                    };
                    (if segment.kind == Kind::Output { Fate::Output } else { Fate::Note }, None)
                }
                Kind::Comment => {
                    self.whereabouts.prose(&segment.text);
                    append(&mut self.prose, &segment.text);
                    comment.clone_from(&segment.text);
                    (Fate::Note, None)
                }
                Kind::Output | Kind::Note => (self.quote(segment, code), None),
                _ => {
                    self.count_command()?;
                    let comment = std::mem::take(&mut comment);
                    let said = if comment.is_empty() && commands == 0 { &lead } else { &comment };
                    let meaning = self.meaning(segment, &lead, has_alternatives, later, refused);
                    commands += 1;
                    self.take(meaning, segment, said, &mut typing)
                }
            };
            parts.push(Lines { line: segment.line, end_line: segment.end_line, fate, why });
        }
        self.end_typing(&mut typing);
        self.settle_block(code, &lead);
        if commands > 0 {
            self.has_command = true;
            self.whereabouts.end_block();
        }
        if !comment.is_empty() && commands > 0 {
            self.give_back();
        }
        Ok(Account::new(code.line, code.end_line, parts))
    }

    /// Applies what holds for a block as a whole.
    fn settle_block(&mut self, code: &Code, lead: &str) {
        let is_optional = self.is_unread || cues::is_conditional(lead);
        if let Some(first) = self.block_writes().next() {
            first.is_conditional |= is_optional;
        }
        let folder: PathBuf = self.folder.iter().cloned().chain(code.attribute("cwd")).collect();
        let folder =
            Some(folder.to_string_lossy().into_owned()).filter(|folder| !folder.is_empty());
        let steps = self.flows.iter_mut().filter_map(|flow| match flow {
            Flow::Step(step) if step.block == code.line => Some(step),
            _ => None,
        });
        for (place, step) in steps.enumerate() {
            step.name = code.attribute("name");
            step.is_offered |= place == 0 && code.has("excludeFromRunAll");
            if let (Act::Command(command), Some(folder)) = (&mut step.act, folder.clone()) {
                let within = command.cwd.take().unwrap_or_default();
                let is_whole = words::filled(&within, |_| String::new()).starts_with('/');
                let start = Part::Text(if within.is_empty() { folder } else { folder + "/" });
                command.cwd =
                    Some(Some(start).filter(|_| !is_whole).into_iter().chain(within).collect());
            }
        }
    }

    /// Moves the prose since the last step of this unit into that step.
    fn give_back(&mut self) {
        if let Some(Flow::Step(step)) = self.flows.last_mut() {
            step.add(&std::mem::take(&mut self.prose));
        }
    }

    fn quote(&mut self, segment: &Segment, code: &Code) -> Fate {
        let is_output = segment.kind == Kind::Output;
        append(
            &mut self.prose,
            &fenced(&if is_output { "text".into() } else { block::language(code) }, &segment.text),
        );
        if is_output {
            self.give_back();
        }
        if is_output { Fate::Output } else { Fate::Note }
    }

    /// `said` is what the page says just before the command.
    fn take(
        &mut self,
        meaning: Result<Placed, String>,
        segment: &Segment,
        said: &str,
        typing: &mut Option<String>,
    ) -> (Fate, Option<String>) {
        if meaning.is_ok() {
            self.end_typing(typing);
        }
        match meaning {
            Ok((Meaning::Command(command), doubt)) => {
                let mut step = self.step(segment, said, Act::Command(command));
                step.todo.extend(doubt.map(|why| Topic::Place.ask(&why)));
                step.is_offered = segment.kind == Kind::Script && step.may_write;
                if let Some((_, remark)) = segment.text.rsplit_once(" # ").filter(|(_, remark)| {
                    !remark.contains(['\n', '"', '\'']) && segment.kind != Kind::Script
                }) {
                    append(&mut step.body, remark);
                    step.is_conditional |= cues::is_conditional(remark);
                }
                self.flows.push(Flow::Step(Box::new(step)));
                (Fate::Step, None)
            }
            Ok((other, _)) => {
                append(&mut self.prose, &fenced("sh", &segment.shown()));
                if let Meaning::Setting(variable, value) = other {
                    self.flows.push(Flow::Setting(variable, value));
                }
                (Fate::Note, Some("it is carried into the steps after it".into()))
            }
            Err(why) => {
                let is_read = segment.text.len() <= super::COMMAND_BYTES
                    && self.knowledge.explain(&segment.text).risk().map(Risk::from)
                        == Some(Risk::ReadOnly);
                if let Some(typed) = typing {
                    *typed += &format!("\n{}", segment.shown());
                } else {
                    let mut step = self.step(segment, said, Act::Manual(String::new()));
                    step.todo.push(format!("left for a person, because {why}"));
                    self.flows.push(Flow::Step(Box::new(step)));
                    *typing = Some(segment.shown());
                }
                self.last_step().into_iter().for_each(|step| step.may_write |= !is_read);
                (Fate::Person, Some(why))
            }
        }
    }

    fn end_typing(&mut self, typing: &mut Option<String>) {
        if let Some((typed, step)) = typing.take().zip(self.last_step()) {
            let mut task = std::mem::take(&mut step.body);
            append(&mut task, &fenced("", &typed));
            step.act = Act::Manual(task);
        }
    }

    fn step(&mut self, segment: &Segment, said: &str, act: Act) -> Step {
        self.items_by_hand();
        let mut body = std::mem::take(&mut self.before);
        append(&mut body, &std::mem::take(&mut self.prose));
        let opening = Some(self.opening.as_str()).filter(|_| self.flows.is_empty());
        let title = cues::title(said)
            .or_else(|| cues::title(cues::last_sentence(said)))
            .or_else(|| cues::title(opening?));
        // Several spellings of one optional command are each optional.
        let is_variant = matches!(
            (self.flows.last(), &act),
            (Some(Flow::Step(last)), Act::Command(command)) if last.is_conditional
                && matches!(&last.act, Act::Command(earlier) if earlier.gist() == command.gist())
        );
        Step {
            line: segment.line,
            block: self.block_line,
            title: title.unwrap_or_default(),
            follows_on: said.is_empty() && !self.flows.is_empty(),
            is_conditional: is_variant
                || cues::is_conditional(said)
                || !self.language.understands(said),
            may_write: matches!(&act, Act::Command(command) if command.risk() > Risk::ReadOnly),
            typed: segment.text.clone(),
            body,
            act,
            ..Step::manual(String::new(), String::new())
        }
    }
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{text}\n{fence}")
}
