//! Telling people that a gate is open, with the policy's `notify` command.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use runbooks_record::{Digest, text};
use runbooks_supervisor::Run;

use crate::{Environment, operator_command};

/// How long a run that is over waits for a notice that is still on its way.
const GRACE: Duration = Duration::from_secs(2);

/// A notice never holds up its gate, and its failure is only a warning.
pub(super) struct Notifier {
    argv: Vec<String>,
    env: Environment,
    sending: Vec<Receiver<Result<(), String>>>,
    last: Option<Digest>,
}

impl Notifier {
    pub(super) fn new(argv: Vec<String>, env: &Environment) -> Self {
        Self { argv, env: env.clone(), sending: Vec::new(), last: None }
    }

    /// Tells of what is open, once. A doubt or a stop needs a person as much as a gate does.
    pub(super) fn announce(&mut self, run: &Run) {
        let Some(gate) = run.open().filter(|_| {
            !self.argv.is_empty() && (run.start().parent.is_none() || run.asks_apart())
        }) else {
            return;
        };
        if self.last.replace(gate.digest) == Some(gate.digest) {
            return;
        }
        let start = run.start();
        let mut notice = serde_json::json!(gate);
        notice["gate"] = notice["digest"].clone();
        notice["description"] = serde_json::json!(run.describe());
        notice["run"] = start.run.clone().into();
        notice["ref"] = start.record.runbook().reference().to_string().into();
        notice["content_hash"] = start.record.hash().to_string().into();
        notice["operator"] = start.rules.operator.clone().into();
        let (argv, env) = (self.argv.clone(), self.env.clone());
        let (sender, receiver) = mpsc::channel();
        let report = sender.clone();
        let sending = move || {
            report.send(
                operator_command::run(&argv, &env, format!("{notice}\n").as_bytes()).map(drop),
            )
        };
        if let Err(why) = std::thread::Builder::new().spawn(sending) {
            let _ = sender.send(Err(why.to_string()));
        }
        self.sending.push(receiver);
    }

    pub(super) fn failures(&mut self) -> Vec<String> {
        let mut failures = Vec::new();
        self.sending.retain(|receiver| match receiver.try_recv() {
            Ok(Err(why)) => {
                failures.push(format!(
                    "`{}` did not announce the gate: {why}",
                    text::shell_line(&self.argv)
                ));
                false
            }
            received => received == Err(TryRecvError::Empty),
        });
        failures
    }

    pub(super) fn finish(&mut self) -> Vec<String> {
        let (began, mut failures) = (Instant::now(), self.failures());
        while !self.sending.is_empty() && began.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(5));
            failures.extend(self.failures());
        }
        failures
    }
}
