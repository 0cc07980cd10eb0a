//! Follows one of the service's runs, for the console and the log.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use runbooks_record::Problem;
use runbooks_record::runner::TriggerKind;
use runbooks_runtime::{ItemNews, Notice, Operator, RunbookCall};
use runbooks_supervisor::{Cause, Run};

use crate::Service;
use crate::trigger::Firing;

const SHOWN_BYTES: usize = 16 << 10;
const SHOWN_EVERY: Duration = Duration::from_millis(500);

/// Shares the output of the attempt in flight through the database, for any node's console.
pub(super) struct Watcher<'a> {
    service: &'a Service,
    run: &'a str,
    /// The length of the run's history when `output` was printed.
    attempt: usize,
    output: Vec<u8>,
    /// Bytes that came before `output`.
    left_out: usize,
    has_news: bool,
    looked: Instant,
    has_shared: bool,
    /// How many runs in this node's hands only wait for a person, and whether this is one.
    at_gates: &'a AtomicUsize,
    is_at_gate: bool,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(service: &'a Service, run: &'a str, at_gates: &'a AtomicUsize) -> Self {
        let (output, looked) = (Vec::new(), Instant::now());
        Self {
            service,
            run,
            attempt: 0,
            output,
            left_out: 0,
            has_news: false,
            looked,
            has_shared: false,
            at_gates,
            is_at_gate: false,
        }
    }

    fn count(&mut self, is_at_gate: bool) {
        match (std::mem::replace(&mut self.is_at_gate, is_at_gate), is_at_gate) {
            (false, true) => _ = self.at_gates.fetch_add(1, Ordering::Relaxed),
            (true, false) => _ = self.at_gates.fetch_sub(1, Ordering::Relaxed),
            _ => {}
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.output.extend(bytes);
        let excess = self.output.len().saturating_sub(SHOWN_BYTES);
        self.output.drain(..excess);
        self.left_out += excess;
        self.has_news = true;
    }

    fn share(&mut self, run: &Run) {
        let mut output = String::from_utf8_lossy(&self.output);
        if self.left_out > 0 {
            output = format!("[{} bytes left out]\n{output}", self.left_out).into();
        }
        let store = self.service.store();
        // The journal gets the output whatever becomes of this.
        if store.health().is_answering() {
            let _ = store.share_output(self.run, &run.position(), &output);
        }
        (self.has_news, self.has_shared, self.looked) = (false, true, Instant::now());
    }

    fn withdraw(&mut self) {
        if std::mem::take(&mut self.has_shared) {
            let _ = self.service.store().withdraw_output(self.run);
        }
        self.output.clear();
        (self.left_out, self.has_news, self.looked) = (0, false, Instant::now());
    }
}

impl Operator for Watcher<'_> {
    fn tell(&mut self, run: &Run, notice: Notice<'_>) {
        if std::mem::replace(&mut self.attempt, run.steps().len()) != self.attempt {
            self.withdraw();
        }
        match notice {
            Notice::Output(_, bytes) => self.keep(bytes),
            Notice::Item(_, item, ItemNews::Output(_, bytes)) => {
                String::from_utf8_lossy(bytes)
                    .lines()
                    .for_each(|line| self.keep(format!("{item} │ {line}\n").as_bytes()));
            }
            Notice::GateOpened(_) => self.count(true),
            Notice::GateClosed => self.count(false),
            Notice::Warning(warning) => tracing::warn!(run = self.run, "{warning}"),
            _ => {}
        }
        if self.has_news && self.looked.elapsed() >= SHOWN_EVERY {
            self.share(run);
        }
    }

    fn start_runbook(&mut self, run: &Run, call: RunbookCall) -> Result<(), String> {
        let (start, name) = (run.start(), call.pin.reference.name());
        let kind = start.trigger.as_ref().map_or(TriggerKind::Manual, |trigger| trigger.kind);
        let firing = Firing {
            runbook: Some(call.pin),
            key: Some(call.run.clone()),
            run: Some(call.run),
            params: call.params,
            alert: start.asked.alert.clone(),
            caller: Some(call.caller),
            ..Firing::new(&name, kind, &start.rules.operator)
        };
        let fired = self.service.fire(&firing).map_err(|why| why.with_fix())?;
        fired.into_run(&name).map(drop).map_err(|obstacles| Problem::lines(&obstacles))
    }

    fn is_stopping(&self) -> bool {
        self.service.is_stopping()
    }

    fn interruption(&self) -> Option<Cause> {
        self.service.is_out_of_grace().then_some(Cause::Signal)
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        self.count(false);
        self.withdraw();
    }
}
