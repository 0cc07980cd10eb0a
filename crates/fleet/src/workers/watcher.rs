//! Follows one of the service's runs, for the console and the log.

use std::time::{Duration, Instant};

use runbooks_runtime::{ItemNews, Notice, Operator};
use runbooks_supervisor::{Cause, Run};

use crate::Service;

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
}

impl<'a> Watcher<'a> {
    pub(super) fn new(service: &'a Service, run: &'a str) -> Self {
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
            Notice::Warning(warning) => tracing::warn!(run = self.run, "{warning}"),
            _ => {}
        }
        if self.has_news && self.looked.elapsed() >= SHOWN_EVERY {
            self.share(run);
        }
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
        self.withdraw();
    }
}
