//! A person following their own run.

use std::io::IsTerminal;
use std::time::Duration;

use runbooks_record::{Digest, Problem};
use runbooks_runtime::{Notice, Operator};
use runbooks_supervisor::report::{Granted, Report, StepOutcome};
use runbooks_supervisor::{Cause, Decision, Effect, Gate, Order, Proof, Proposer, Question, Run};

use super::dialog::{self, Dialog};
use super::live::Live;
use super::table::Table;
use super::tty::Typed;
use super::{Page, Signals, Signing, Tone, Tty, gate, span, step};

pub(crate) struct Console {
    page: Page,
    live: Live,
    table: Table,
    /// A child's question, or a set of them, is on the screen.
    is_asking: bool,
    tty: Option<Tty>,
    signals: Signals,
    signing: Signing,
    /// The conversation at the open gate, if its prompt is on the terminal.
    dialog: Option<Dialog>,
    pauses: bool,
    is_paused: bool,
    left: Option<Cause>,
    /// The time limit and the count of the attempt in flight.
    in_flight: (Duration, String),
    /// The agent's attempt when the run last advanced.
    task: Option<usize>,
    steps_shown: usize,
    approvals_shown: usize,
    calls_shown: usize,
    doubt_shown: Option<Digest>,
}

impl Console {
    pub(crate) fn new(
        run: &Run,
        tty: Option<Tty>,
        signals: Signals,
        signing: Signing,
        pauses: bool,
    ) -> Self {
        signals.hold(true);
        let mut page = Page::spooled();
        step::heading(&mut page, run.start(), &format!("run {}", run.start().run));
        Self {
            page,
            live: Live::new(),
            table: Table::new(),
            is_asking: false,
            tty,
            signals,
            signing,
            dialog: None,
            pauses,
            is_paused: false,
            left: None,
            in_flight: Default::default(),
            task: None,
            steps_shown: run
                .steps()
                .iter()
                .rposition(|step| {
                    step.command.is_some()
                        || (step.items.is_some() && step.outcome != StepOutcome::Running)
                })
                .map_or(0, |last| last + 1),
            approvals_shown: run.approvals().len(),
            calls_shown: run.agent_calls().len(),
            doubt_shown: None,
        }
    }

    fn show_progress(&mut self, run: &Run) {
        // An agent's task advances with each of its calls, and has one limit for them all.
        let task = run.task_number();
        if std::mem::replace(&mut self.task, task) == task && task.is_some() {
            self.live.settle(&mut self.page);
        } else {
            self.live.finish(&mut self.page);
        }
        self.close_dialog();
        for approval in run.approvals().iter().skip(self.approvals_shown) {
            let tone = if approval.decision == Granted::Approved { Tone::Good } else { Tone::Bad };
            let strength =
                approval.who.strength.map(|strength| format!(" ({strength})")).unwrap_or_default();
            self.page.span(tone, approval.decision.word());
            self.page.span(Tone::Plain, &format!(" by {}{strength}", approval.who.by)).end();
        }
        self.approvals_shown = run.approvals().len();
        for call in run.agent_calls().iter().skip(self.calls_shown) {
            step::agent_call(self.page.trusted("  "), call);
        }
        self.calls_shown = run.agent_calls().len();
        for done in run
            .steps()
            .iter()
            .skip(self.steps_shown)
            .take_while(|step| step.outcome != StepOutcome::Running)
        {
            self.steps_shown += 1;
            if done.kind == "end" {
                continue;
            }
            let is_untitled = done.kind == "agent" && run.mode().proposer != Proposer::Runner;
            if (done.command.is_none() && done.items.is_none())
                || (done.kind == "use" && done.items.is_none())
                || is_untitled
            {
                self.page.blank().span(Tone::Strong, &format!("▸ {}", done.id)).end();
            }
            step::outcome(self.page.trusted("  "), done);
        }
    }

    fn close_dialog(&mut self) {
        if let (Some(_), Some(tty)) = (self.dialog.take(), &mut self.tty) {
            tty.page.blank().print();
        }
    }

    /// While children work, the page is printed together with the table under it, so that nothing flickers.
    /// False for what is not about them.
    fn follow_items(&mut self, run: &Run, notice: &Notice<'_>) -> bool {
        match notice {
            Notice::StartingItem(item) => {
                if self.table.announce(&mut self.page, run, *item) && self.pauses {
                    self.table.erase(&mut self.page);
                    self.wait_for_enter("Press Enter to start it, or type \"stop\":");
                }
            }
            Notice::Item(child, item, news) => {
                self.table.hear(&mut self.page, run, child, item, news)
            }
            // Between two items, unless there is more to tell.
            Notice::Advanced
                if run.has_active_children()
                    || (matches!(run.effect(), Effect::Roll)
                        && run.steps().len() == self.steps_shown + 1
                        && run.pause().is_none()) => {}
            Notice::Following => {}
            _ => return false,
        }
        if run.approvals().len() > self.approvals_shown && !self.is_asking {
            self.table.erase(&mut self.page);
            self.show_progress(run);
        }
        let note = match self.signals.presses() {
            0 if run.is_winding_down() => "; stopping",
            0 => "",
            _ => "; stopping, and Ctrl-C again kills what runs",
        };
        let is_ready = if self.is_asking {
            self.dialog.is_none()
        } else {
            !self.is_paused && self.table.draw(&mut self.page, run, note)
        };
        if is_ready {
            self.page.print_later();
        }
        true
    }

    fn wait_for_enter(&mut self, prompt: &str) {
        if let Some(tty) = &mut self.tty {
            self.is_paused = true;
            tty.discard_type_ahead();
            self.page.print();
            tty.prompt(prompt);
        }
    }

    fn begin_undo(&mut self, undo: &Run, undone: &Report) {
        let how = undone
            .reason
            .clone()
            .unwrap_or_else(|| format!("at `{}`", undone.step.as_deref().unwrap_or_default()));
        self.page
            .blank()
            .span(undone.outcome.into(), undone.outcome.word())
            .span(Tone::Plain, &format!(": {how}"))
            .end();
        let what = format!(" {}, in run {}", undo.undoable().join(", "), undo.start().run);
        self.page.blank().span(Tone::Strong, "Undoing").span(Tone::Plain, &what).end();
        (self.steps_shown, self.approvals_shown, self.calls_shown, self.table) =
            (0, 0, 0, Table::new());
    }

    fn propose(&mut self, run: &Run, order: &Order) {
        let step = order.step();
        let mut notes = Vec::new();
        if let Some(write) = run.is_undoing() {
            notes.push(format!("undoes {write}"));
        }
        if let Some(gated) = &order.recheck_for {
            notes.push(format!("checked again before {gated}"));
        } else if run.failures() < step.max_attempts() && step.max_attempts() > 1 {
            notes.push(format!("attempt {} of {}", run.failures() + 1, step.max_attempts()));
        } else if order.attempt.number > 1 {
            notes.push(format!("attempt {}", order.attempt.number));
        }
        if !run.is_mid_attempt() {
            let title = step.title.as_deref().map(|title| run.prose(title));
            step::title(
                self.page.blank(),
                &order.attempt.step,
                step,
                title.as_deref(),
                &notes.join(", "),
            );
            if let Some(body) =
                step.body.as_ref().filter(|_| !step.is_gated() && order.attempt.number == 1)
            {
                self.page.block(Tone::Plain, "  # ", &run.prose(body));
            }
        }
        if let (Some(item), Some(count)) = (order.attempt.item, run.item_count()) {
            notes.push(format!("item {} of {count}", item + 1));
        }
        step::call(&mut self.page, &order.call);
        self.in_flight = (order.timeout, notes.iter().map(|note| format!(", {note}")).collect());
        // A gate has just asked about this attempt, and its approval must not wait.
        self.is_paused = self.pauses && !run.step().is_gated() && !run.is_mid_attempt();
        if let Some(tty) = self.tty.as_mut().filter(|_| self.is_paused) {
            tty.discard_type_ahead();
            self.page.print();
            if !std::io::stderr().is_terminal() {
                step::call(&mut tty.page, &order.call);
            }
            tty.prompt("Press Enter to run it, or type \"stop\":");
        }
    }

    fn open(&mut self, run: &Run, gate: &Gate) {
        self.tty.iter_mut().for_each(Tty::discard_type_ahead);
        let rules = &run.start().rules;
        let is_approval = matches!(gate.question, Question::Approval { .. });
        let is_barred = is_approval && rules.two_person && rules.operator == self.signing.name;
        gate::show(&mut self.page, run);
        let command = super::at_service(&super::summary::command_to_decide(&run.start().run, gate));
        let lead = match (&self.tty, is_barred) {
            (_, true) => "Waiting for a second person to run: ",
            (None, _) => "Waiting for a person to run: ",
            (Some(_), _) => "From another terminal: ",
        };
        self.page.span(Tone::Faint, lead).span(Tone::Plain, &command).end();
        self.page.print();
        if let Some(tty) = self.tty.as_mut().filter(|_| !is_barred) {
            // The question must never appear without the gate that it is about.
            if !std::io::stderr().is_terminal() {
                gate::show(&mut tty.page, run);
            }
            if !self.signing.needs_no_key(gate) {
                tty.page.span(Tone::Faint, "Your answer will be signed with your SSH key.").end();
            }
            tty.prompt(&self.dialog.insert(Dialog::default()).prompt(gate));
        }
    }

    fn read_line(&mut self) -> Option<String> {
        match self.tty.as_mut()?.poll_line(Duration::ZERO) {
            Typed::Line(line) => return Some(line),
            Typed::Nothing => {}
            Typed::EndOfInput => self.left = Some(Cause::Paused),
            Typed::HungUp if runbooks_sandbox::ignores_hang_up() && !self.pauses => self.tty = None,
            Typed::HungUp => self.left = Some(Cause::HangUp),
        }
        None
    }

    fn ask_again(&mut self, gate: &Gate, why: Option<Problem>) {
        let Some(tty) = &mut self.tty else { return };
        why.iter().for_each(|why| dialog::complain(tty, why));
        tty.prompt(&self.dialog.get_or_insert_default().prompt(gate));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.table.erase(&mut self.page);
        self.live.finish(&mut self.page);
        self.page.print();
    }
}

impl Operator for Console {
    fn tell(&mut self, run: &Run, notice: Notice<'_>) {
        if self.follow_items(run, &notice) {
            return;
        }
        self.table.erase(&mut self.page);
        // These come before a step's result is recorded, which must not wait for the reader.
        let is_in_flight = match notice {
            Notice::Output(..) | Notice::Running(_) | Notice::Warning(_) => true,
            Notice::Advanced => run.task_number().is_some(),
            _ => false,
        };
        match notice {
            Notice::Advanced => {
                self.show_progress(run);
                // A stop is told in the summary, right under the output that explains it.
                let doubt =
                    run.open().filter(|gate| matches!(gate.question, Question::Doubt { .. }));
                if doubt
                    .is_some_and(|gate| self.doubt_shown.replace(gate.digest) != Some(gate.digest))
                {
                    gate::show(&mut self.page, run);
                }
            }
            Notice::Proposed(order) => {
                // What a contained agent has printed is not this command's.
                self.live.finish(&mut self.page);
                self.propose(run, order)
            }
            Notice::CheckingOut(repository, revision) => {
                self.page
                    .blank()
                    .span(Tone::Faint, &format!("Checking out {revision} of {repository}"))
                    .end();
            }
            Notice::HandedOver => {
                let title = run.step().title.as_deref().map(|title| run.prose(title));
                step::title(self.page.blank(), &run.position(), run.step(), title.as_deref(), "");
            }
            Notice::Output(stream, bytes) => self.live.output(&mut self.page, stream, bytes),
            Notice::Running(elapsed) => {
                let (limit, count) = &self.in_flight;
                self.live.status(&mut self.page, || match self.signals.presses() {
                    0 => format!("{} of at most {}{count}", span(elapsed), span(*limit)),
                    _ => format!(
                        "it has {} to stop; Ctrl-C again kills it now",
                        span(run.step().time_to_stop())
                    ),
                });
            }
            Notice::Pausing(left) => {
                self.live.status(&mut self.page, || format!("going on in {}", span(left)))
            }
            Notice::GateOpened(gate) => {
                self.is_asking = true;
                self.open(run, gate)
            }
            Notice::GateClosed => {
                self.is_asking = false;
                self.close_dialog()
            }
            Notice::Called => {
                self.live.finish(&mut self.page);
                step::heading(self.page.blank(), run.start(), &format!("run {}", run.start().run));
                (self.steps_shown, self.approvals_shown, self.calls_shown, self.table) =
                    (0, 0, 0, Table::new());
            }
            Notice::Returned(report) => {
                self.live.finish(&mut self.page);
                super::summary::closing(&mut self.page, report);
                self.page
                    .blank()
                    .span(Tone::Strong, &format!("Back in run {}", run.start().run))
                    .end();
                self.steps_shown = run.steps().len().saturating_sub(1);
                (self.approvals_shown, self.calls_shown, self.task) =
                    (run.approvals().len(), run.agent_calls().len(), run.task_number());
            }
            Notice::Undoing(undone) => self.begin_undo(run, undone),
            Notice::StartingItem(_) | Notice::Item(..) | Notice::Following => {}
            Notice::Refused(gate, why) => {
                self.ask_again(gate, Some(Problem::new(why.to_string(), why.fix())))
            }
            Notice::Warning(warning) => {
                self.live.finish(&mut self.page);
                self.page.problem(Tone::Caution, "warning", &warning, "");
            }
        }
        if is_in_flight { self.page.print_later() } else { self.page.print() }
    }

    fn listen(&mut self, run: &Run, gate: &Gate) -> Option<Decision> {
        self.dialog.as_ref()?;
        let line = self.read_line()?;
        let answer = match self.dialog.as_mut()?.hear(run.step(), gate, &line) {
            Ok(Some(answer)) => answer,
            unanswered => {
                self.ask_again(gate, unanswered.err());
                return None;
            }
        };
        let decision = Decision::new(gate.digest, self.signing.name.clone(), answer, Proof::None);
        self.dialog = None;
        match self.signing.prove_typed(run, gate, &decision, self.tty.as_mut()?) {
            Ok(proof) => Some(Decision { proof, ..decision }),
            Err(why) => {
                self.ask_again(gate, Some(why.problem));
                None
            }
        }
    }

    fn consents(&mut self) -> bool {
        if self.is_paused {
            match self.read_line().as_deref().map(str::trim) {
                Some("" | "y" | "yes") => self.is_paused = false,
                Some(_) => self.left = Some(Cause::Paused),
                None => {}
            }
        }
        !self.is_paused
    }

    fn interruption(&self) -> Option<Cause> {
        self.signals.received().or(self.left)
    }

    fn insists(&self) -> bool {
        self.signals.presses() > 1
    }
}
