//! The run's Gateway, and the call of a `tool` step.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use runbooks_gateway::{Fate, Gateway, Place, Route, SHORTEST_KEY};
use runbooks_record::tools::{Changes, System};
use runbooks_store::background;
use runbooks_supervisor::{Call, Command, Exit, Permit, Refusal};
use serde_json::{Map, Value};

use super::output::Streams;
use super::{Driver, Notice, TICK};
use crate::{Stream, workspace};

impl Driver<'_> {
    /// Connects on first use, and keeps the connections for as long as the run is driven.
    pub(super) fn gateway(&mut self) -> Result<Arc<Gateway>, String> {
        if let Some(opened) = &self.gateway {
            return opened.clone();
        }
        let opened = self.open_gateway();
        self.gateway.insert(opened).clone()
    }

    /// As [`Self::gateway`] for an attempt, after which a failure is worth trying again.
    pub(super) fn use_gateway(&mut self) -> Result<Arc<Gateway>, String> {
        self.gateway().inspect_err(|_| self.gateway = None)
    }

    fn open_gateway(&mut self) -> Result<Arc<Gateway>, String> {
        self.revocations.check_run(self.run())?;
        self.secrets.recall(self.env)?;
        let systems = self.run().start().environment.systems.clone().unwrap_or_default();
        let names = systems.defined.iter().flat_map(System::secrets);
        let mut credentials = self.secrets.reveal(names, self.env)?;
        // Under names that no system can ask for, so that these are only redacted.
        let key = self.env.get("ANTHROPIC_API_KEY").and_then(|key| key.to_str());
        let others = self.secrets.seen().chain(key.filter(|key| key.len() >= SHORTEST_KEY));
        credentials.extend(
            others.enumerate().map(|(n, value)| (format!("#{n}"), value.to_owned().into())),
        );
        let place = self.place();
        let open = Gateway::open(&systems.defined, &place, &credentials);
        let opened = background().map_err(|why| why.to_string())?.block_on(open);
        opened.map(Arc::new).map_err(|why| why.to_string())
    }

    pub(super) fn place(&self) -> Place<'_> {
        let recorded =
            self.run().start().environment.systems.as_ref().map_or("", |systems| &systems.folder);
        Place {
            catalog: self.catalog.unwrap_or(Path::new(recorded)),
            scratch: &self.scratch,
            hidden: &self.hidden,
            ssh_keys: &self.ssh_keys,
            workspace: self.workspace.clone(),
        }
    }

    /// What `call` would push, if it is to `propose`.
    pub(super) fn changes(&self, call: Option<&Call>) -> Result<Option<Box<Changes>>, Refusal> {
        workspace::changes(self.workspace.as_deref(), call, &self.secrets.mask())
            .map_err(Refusal::Blocked)
    }

    /// Refuses arguments that the Gateway would, before a person is asked about them.
    pub(super) fn check_arguments(&mut self, call: &Call) -> Result<(), Refusal> {
        let Command::Tool { name, args } = &call.command else { return Ok(()) };
        self.route(&name.to_string()).and_then(|route| route.check(args)).map_err(Refusal::Blocked)
    }

    fn route(&mut self, name: &str) -> Result<Route, String> {
        self.use_gateway()?.route(name).cloned().ok_or_else(|| format!("there is no tool `{name}`"))
    }

    pub(super) fn call_tool(
        &mut self,
        permit: Permit,
        name: &str,
        args: &Map<String, Value>,
        streams: &mut Streams,
    ) -> Exit {
        let ready = self.route(name).and_then(|route| {
            route.check(args)?;
            Ok((route, background().map_err(|why| why.to_string())?))
        });
        let (route, threads) = match ready {
            Ok(ready) => ready,
            Err(why) => return Exit::NotStarted(why),
        };
        let (timeout, desk) = (permit.order().timeout, self.inbox.desk());
        let ((sender, answers), args) = (mpsc::channel(), args.clone());
        let call = threads.spawn(async move {
            sender.send(route.answer(permit, args).await).map(|()| desk.wake())
        });
        let began = Instant::now();
        let answer = loop {
            self.inbox.wait(TICK.min(timeout.saturating_sub(began.elapsed())));
            match answers.try_recv() {
                Ok(answer) => break Ok(answer),
                Err(mpsc::TryRecvError::Disconnected) => break Err(Exit::Lost),
                Err(_) if began.elapsed() >= timeout => break Err(Exit::TimedOut),
                Err(_) => self.look_up(began),
            }
            if self.must_stop() {
                break answers.try_recv().map_err(|_| Exit::Stopped);
            }
        };
        call.abort();
        let mut answer = match answer {
            Ok(answer) => answer,
            Err(exit) => return exit,
        };
        streams.hold(answer.text.as_bytes());
        streams.structured = answer.structured.take();
        if self.secrets.mask().alters(answer.text.as_bytes()) {
            answer.text = self.secrets.mask().text(&answer.text);
        }
        let (stream, exit) = match answer.fate {
            Fate::Done => (Stream::Stdout, Exit::Code(0)),
            Fate::Failed => (Stream::Stderr, Exit::Rejected),
            Fate::Unknown => (Stream::Stderr, Exit::Unclear(answer.error().unwrap_or_default())),
            Fate::NotMade => return Exit::NotStarted(answer.text),
        };
        let bytes = answer.text.into_bytes();
        streams.push(stream, &bytes);
        self.tell(Notice::Output(stream, &bytes));
        exit
    }
}
