//! Running one permitted command to its end.

use std::io;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use runbooks_record::{Step, text};
use runbooks_sandbox::{Ended, Progress, Running};
use runbooks_store::{Error, unless_moot};
use runbooks_supervisor::{
    CallOutcome, Command, Event, Exit, Mishap, Observation, Order, Output, Permit, Reading, RunsIn,
};

use super::launch::Examined;
use super::output::Streams;
use super::{Driver, Notice, TICK, outcome, reading};
use crate::desk::{OutsideCommand, call_ended};
use crate::variables::Revealed;
use crate::{Stream, programs, snapshot, ssh, variables};

impl Driver<'_> {
    pub(super) fn execute(
        &mut self,
        order: &Order,
        permit: Permit,
        examined: Option<Examined>,
        secrets: &Revealed,
    ) -> Result<(), Error> {
        // A Sandbox works on a copy of the folder, and two at once would lose each other's files.
        let turn = (self.run().mode().runs_in == RunsIn::Sandbox && order.step().tool().is_none())
            .then(|| self.folder_turn.clone());
        let _turn = turn.as_ref().map(|turn| turn.lock().unwrap_or_else(PoisonError::into_inner));
        let mut observation = self.observe(order, permit, examined, secrets);
        if order.step().tool().is_none() {
            // Without its files the result is of no use to another node, so they go first.
            let refusal = self.put_folder_by().inspect_err(|_| {
                let (step, exit) = (&order.step().id, &observation.exit);
                let lost = format!("the result of `{step}` could not be recorded: {exit}");
                self.operator.tell(self.ledger.run(), Notice::Warning(lost));
            })?;
            observation.reading = refusal.map_or(observation.reading, Reading::Failed);
        }
        if let Some(session) = &mut self.session {
            session.overhear(self.ledger.run(), &observation);
        }
        if let Some(cause) = self.run().cause_to_leave(&self.circumstances()) {
            self.ledger.note(Event::Interrupted { cause })?;
        }
        let writes = order.step().writes();
        self.ledger.note(Event::Finished {
            attempt: order.attempt.clone(),
            observation: Box::new(observation),
        })?;
        // A read can be made again. A write's result is durable before anyone is told of it.
        if writes { self.ledger.flush() } else { Ok(()) }
    }

    /// Runs a command that a contained agent chose, and that the supervisor has permitted.
    pub(super) fn carry_out(&mut self, asked: OutsideCommand) -> Result<(), Error> {
        let (run, id) = (self.ledger.run(), asked.permit.id().to_owned());
        let secrets = variables::secrets_of(&run.start().environment, run.step());
        let seen = match (
            run.redeem(asked.permit, &asked.command),
            self.secrets.reveal(secrets, self.env),
        ) {
            (Some(permit), Ok(secrets)) => {
                let order = permit.order().clone();
                match self.examine(&order.call, order.step()) {
                    Ok((_, examined)) => self.observe(&order, permit, examined, &secrets),
                    Err(why) => Observation::of(Exit::NotStarted(why.to_string())),
                }
            }
            (None, _) => Observation::of(Exit::NotStarted("its step is over".into())),
            (_, Err(why)) => Observation::of(Exit::NotStarted(why)),
        };
        let outcome = match seen.exit {
            Exit::Code(_) if matches!(seen.mishap, Some(Mishap::CutShort(_))) => {
                CallOutcome::Unknown
            }
            Exit::Code(0) => CallOutcome::Done,
            Exit::Code(_) => CallOutcome::Failed,
            Exit::NotStarted(_) => CallOutcome::NotMade,
            _ => CallOutcome::Unknown,
        };
        let said = match outcome {
            CallOutcome::Done => format!("{}{}", seen.stdout, seen.stderr),
            _ => format!("{}\n{}{}", seen.exit, seen.stderr, seen.stdout),
        };
        unless_moot(self.ledger.note(call_ended(
            id,
            None,
            outcome,
            Some(&said),
            &self.secrets.mask(),
        )))?;
        self.ledger.flush()?;
        let _ = asked.reply.send(Ok(seen));
        Ok(())
    }

    fn observe(
        &mut self,
        order: &Order,
        permit: Permit,
        examined: Option<Examined>,
        secrets: &Revealed,
    ) -> Observation {
        let began = Instant::now();
        let mut streams = Streams::new(order.keep, order.step().reads_stdout());
        let mut observation = match (&order.call.command, examined) {
            (Command::Tool { name, args }, _) => {
                Observation::of(self.call_tool(permit, &name.to_string(), args, &mut streams))
            }
            (_, None) => Observation::of(Exit::NotStarted("it was not examined".into())),
            (_, Some(examined)) => self
                .watch(permit, examined, secrets, &mut streams)
                .unwrap_or_else(|why| Observation::of(Exit::NotStarted(why.to_string()))),
        };
        observation.millis = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        if matches!(observation.exit, Exit::Code(code) if order.step().accepts_exit(code)) {
            let cwd = snapshot::working_directory(&self.run().start().environment, &order.call);
            let files = order
                .capture_files
                .iter()
                .map(|(name, path)| (name.clone(), self.read_capture(&cwd.join(path))));
            let structured = streams.structured.as_deref().map(str::as_bytes);
            let output =
                Output { stdout: streams.whole_stdout(), structured, files: files.collect() };
            (observation.captures, observation.reading) =
                reading::read(order, output, &self.secrets.mask());
        }
        (observation.stdout, observation.stderr) = streams.kept();
        self.warn(outcome::weigh_hold(&mut observation, order.step()));
        observation
    }

    /// An error means that nothing was started.
    fn watch(
        &mut self,
        permit: Permit,
        examined: Examined,
        secrets: &Revealed,
        streams: &mut Streams,
    ) -> io::Result<Observation> {
        let order = permit.spend();
        let (step, mut prepared) = (order.step(), self.prepare(&order, &examined, secrets)?);
        let session = prepared.dial().map(|dial| self.connect(dial)).transpose()?;
        session.iter().for_each(|session| prepared.share(session, step.writes()));
        let mut greeting = order.call.host.as_ref().map(|_| ssh::Greeting::default());
        let executor = self.executor.take().map_or_else(|| self.new_executor(step), Ok)?;
        let (ended, executor) = executor
            .run(&prepared, &mut |process| self.follow(process, greeting.as_mut(), streams))?;
        self.executor = executor;
        if matches!(ended.exit, runbooks_sandbox::Exit::Code(code) if code != ssh::CONNECTION_FAILED)
        {
            session.iter().for_each(ssh::Session::note_answer);
        }
        // Even a read may have left a script in the run's folder.
        if step.writes()
            || examined.is_unverified
            || self.workspace.is_some()
            || !examined.analysis.trace.scripts.is_empty()
        {
            self.finder.forget();
        }
        self.warn(self.warnings(&ended, step));
        let has_started = greeting.is_none_or(|greeting| greeting.is_over());
        Ok(outcome::observe(ended, step, &examined.rights.own, prepared.is_held(), has_started))
    }

    fn connect(&mut self, dial: ssh::Dial) -> io::Result<ssh::Session> {
        let (began, mut looked) = (Instant::now(), Instant::now());
        self.connections.clone().open(dial, &mut || {
            if looked.elapsed() >= TICK {
                looked = Instant::now();
                self.look_up(began);
            }
            self.must_stop()
        })
    }

    fn follow(
        &mut self,
        process: &mut dyn Running,
        mut greeting: Option<&mut ssh::Greeting>,
        streams: &mut Streams,
    ) -> Ended {
        let mask = self.secrets.mask();
        let mut masked = [mask.stream(), mask.stream()];
        let (began, mut looked) = (Instant::now(), Instant::now());
        loop {
            let mut pass_on = |streams: &mut Streams, stream, bytes: &[u8]| {
                if !bytes.is_empty() {
                    streams.push(stream, bytes);
                    self.operator.tell(self.ledger.run(), Notice::Output(stream, bytes));
                }
            };
            let (stream, bytes) = match process.next(TICK) {
                Progress::Ended(ended) => {
                    for (stream, masked) in
                        [Stream::Stdout, Stream::Stderr].into_iter().zip(&mut masked)
                    {
                        pass_on(streams, stream, &masked.finish());
                    }
                    return ended;
                }
                Progress::Stdout(bytes) => (
                    Stream::Stdout,
                    greeting.as_mut().map_or(bytes, |greeting| greeting.skip(bytes)),
                ),
                Progress::Stderr(bytes) => (Stream::Stderr, bytes),
                Progress::Quiet => (Stream::Stdout, &[][..]),
            };
            if stream == Stream::Stdout {
                streams.hold(bytes);
            }
            pass_on(streams, stream, &masked[stream as usize].push(bytes));
            if looked.elapsed() >= TICK {
                looked = Instant::now();
                self.look_up(began);
            }
            if self.operator.insists() {
                process.kill();
            } else if self.must_stop() {
                process.stop();
            }
        }
    }

    /// What is done now and then while a call is in flight.
    pub(super) fn look_up(&mut self, began: Instant) {
        // A journal that cannot be read is no reason to cut a write short.
        // Waiting for it would leave the command's output unread, and so stall the command.
        let looked = self
            .ledger
            .store()
            .health()
            .is_answering()
            .then(|| self.follow_downloads().and_then(|()| self.wait(Duration::ZERO)));
        self.is_taken_over |= matches!(looked, Some(Err(Error::TakenOver(_))));
        self.tell(Notice::Running(began.elapsed()));
    }

    pub(super) fn must_stop(&self) -> bool {
        self.is_taken_over || self.run().must_stop_call(self.operator.interruption())
    }

    fn warnings(&self, ended: &Ended, step: &Step) -> Vec<String> {
        let is_read_left = !ended.left_running.is_empty()
            && !ended.lives_on
            && !step.writes()
            && step.host.is_none();
        let all = [
ended.refused.as_ref().map(|refused| programs::how_to_allow(refused, step, &self.policy)),
ended.exceeded.clone(),
is_read_left.then(|| format!("the step left {} running, which was ended", text::shell_line(&ended.left_running))),
(ended.survivors > 0).then(|| format!("the step has processes ({}) that could not be killed, and may still be running", ended.survivors)),
];
        all.into_iter().flatten().collect()
    }
}
