//! The guardian's signals, turned into something to `poll`.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::pipe;

/// Becomes readable when a child ends or the guardian is asked to.
///
/// Being asked stops the current step. The guardian itself leaves only with its supervisor.
pub(super) struct Signals {
    bell: UnixStream,
    stop: Arc<AtomicBool>,
}

impl Signals {
    pub(super) fn catch() -> io::Result<Self> {
        let (bell, ringer) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        let stop = Arc::default();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            flag::register(signal, Arc::clone(&stop))?;
            pipe::register(signal, ringer.try_clone()?)?;
        }
        pipe::register(SIGCHLD, ringer)?;
        Ok(Self { bell, stop })
    }

    /// Call this before looking for what happened, so that anything later rings again.
    pub(super) fn silence(&self) {
        let _ = (&self.bell).read(&mut [0; 256]);
    }

    pub(super) fn take_stop(&self) -> bool {
        self.stop.swap(false, Ordering::Relaxed)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
