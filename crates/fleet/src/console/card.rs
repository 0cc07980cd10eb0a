//! How a gate, a doubt or a stop looks on a page.

use std::time::Duration;

use askama::Template;
use runbooks_record::policy::Strength;
use runbooks_record::{Action, Capture, text};
use runbooks_store::{Role, now};
use runbooks_supervisor::{Description, Gate, Look, Owner, Question, Run, State};

use super::form::{Field, LONGEST_REASON};
use super::frame::Frame;
use super::words;

#[derive(Template)]
#[template(path = "card.html")]
pub(super) struct Card<'a> {
    frame: &'a Frame<'a>,
    run: &'a Run,
    /// Absent at a stop that nobody may overrule.
    gate: Option<&'a Gate>,
    key: String,
    shown: Description,
    say: Say,
}

/// What say the person has. This only shapes the page: the supervisor judges what is sent.
enum Say {
    Here,
    /// With this command.
    BySignature(String),
    OwnRun,
    /// They have the role, and this is why the policy leaves them out.
    Unlisted(String),
    Nothing,
}

impl<'a> Card<'a> {
    pub(super) fn of(frame: &'a Frame<'a>, run: &'a Run) -> Option<Self> {
        let (shown, gate, rules) = (run.describe()?, run.open(), &run.start().rules);
        let is_own = [&rules.operator, &rules.account].contains(&&frame.person.name);
        let say = match gate.filter(|_| frame.may_approve()) {
            None => Say::Nothing,
            Some(_) if let Some(why) = frame.bar(Role::Approve, run) => Say::Unlisted(why),
            Some(gate)
                if (is_approval(gate) || is_resolution(gate)) && rules.two_person && is_own =>
            {
                Say::OwnRun
            }
            Some(gate) if gate.strength > Strength::Console => {
                Say::BySignature(command(frame, run, gate))
            }
            Some(_) => Say::Here,
        };
        Some(Self { frame, run, gate, key: super::frame::card_key(run).to_string(), shown, say })
    }

    pub(super) fn is_mine(&self) -> bool {
        matches!(self.say, Say::Here | Say::BySignature(_)) || self.may_resume()
    }

    fn may_resume(&self) -> bool {
        self.frame.may_operate_on(self.run)
            && self.run.can_resume()
            && self.run.mode().owner == Owner::Service
    }

    fn left(&self) -> Option<Duration> {
        Some(self.gate?.deadline?.remaining(now()))
    }

    fn title(&self) -> String {
        let (step, title) = self.run.asked_about();
        text::escape_line(&title.unwrap_or(step)).into()
    }

    /// Also for a `choose` that has stopped the run.
    fn options(&self) -> Vec<String> {
        match &self.run.step().action {
            Action::Choose(options) if self.run.state() != State::Ended => {
                options.iter().map(|option| self.run.prose(option.label())).collect()
            }
            _ => Vec::new(),
        }
    }

    fn captures(&self) -> Vec<Field<'_>> {
        asked_values(self.run).map(|(name, capture)| Field::new(name, &capture.spec)).collect()
    }
}

pub(super) fn asked_values(run: &Run) -> impl Iterator<Item = (&String, &Capture)> {
    let is_asked = run.state() != State::Ended
        && !run.step().has_child_runs()
        && !run.open().is_some_and(Gate::is_about_a_call);
    run.step().capture.iter().filter(move |_| is_asked)
}

fn is_approval(gate: &Gate) -> bool {
    matches!(gate.question, Question::Approval { .. })
}

pub(super) fn is_resolution(gate: &Gate) -> bool {
    matches!(gate.question, Question::Doubt { .. } | Question::Stop { .. })
}

fn yes(gate: &Gate) -> &'static str {
    match gate.question {
        Question::Doubt { .. } => "It had its effect",
        Question::Stop { .. } => "Count it as a success",
        _ => "It is done",
    }
}

fn command(frame: &Frame<'_>, run: &Run, gate: &Gate) -> String {
    let (verb, answer) = match (&gate.question, &run.step().action) {
        (Question::Approval { .. }, _) => ("approve", ""),
        (_, Action::Choose(_)) => ("resolve", " --choose OPTION"),
        _ => ("resolve", " --outcome OUTCOME --reason TEXT"),
    };
    let (id, digest) = (&run.start().run, gate.digest);
    let (name, server) = (text::shell_word(&frame.person.name), text::shell_word(frame.origin));
    format!("runbooks {verb} {id}{answer} --as {name} --gate {digest} --server {server}")
}
