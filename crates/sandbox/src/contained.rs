//! The supervisor's view of a running Sandbox.

use std::net::TcpListener;
use std::time::Duration;

use crate::guardian::process::Heard;
use crate::{Ended, Exit, Guardian, Limits, Progress, Running};

/// A Sandbox in use. Dropping it stops everything inside, and waits for the work folder.
pub struct Contained {
    keeper: Guardian,
    running: Heard,
    limits: Limits,
    printed: u64,
    /// On the Sandbox's own loopback, if it was given a port.
    pub listener: Option<TcpListener>,
}

impl Contained {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) fn new(
        keeper: Guardian,
        running: Heard,
        limits: Limits,
        listener: Option<TcpListener>,
    ) -> Self {
        Self { keeper, running, limits, printed: 0, listener }
    }
}

impl Running for Contained {
    /// Output past the limit is thrown away.
    fn next(&mut self, patience: Duration) -> Progress<'_> {
        let room = self.limits.output_bytes.checked_sub(self.printed);
        let mut admit = |chunk: &[u8]| {
            self.printed = self.printed.saturating_add(chunk.len() as u64);
            if self.printed > self.limits.output_bytes && room.is_some() {
                self.keeper.ask_to_stop();
            }
            room.unwrap_or(0).min(chunk.len() as u64) as usize
        };
        match self.running.next(&self.keeper, patience) {
            Progress::Stdout(chunk) => match admit(chunk) {
                0 => Progress::Quiet,
                length => Progress::Stdout(&chunk[..length]),
            },
            Progress::Stderr(chunk) => match admit(chunk) {
                0 => Progress::Quiet,
                length => Progress::Stderr(&chunk[..length]),
            },
            Progress::Ended(ended) if room.is_none() && ended.exit != Exit::Lost => {
                Progress::Ended(Ended::past(self.limits.past_output(), ended))
            }
            other => other,
        }
    }

    fn stop(&mut self) {
        self.running.stop(&self.keeper);
    }

    fn kill(&mut self) {
        self.running.kill(&self.keeper);
    }
}

impl Drop for Contained {
    fn drop(&mut self) {
        self.running.finish(&self.keeper);
        // All that is left is for the kernel to take the namespaces down, which nobody need wait for.
        self.keeper.is_awaited = false;
    }
}
