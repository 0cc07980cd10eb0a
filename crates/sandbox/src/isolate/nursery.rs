//! The process that forks each Sandbox's keeper, which is far quicker than executing one.
//!
//! It is sent nothing but sockets, so a keeper inherits nothing of any other Sandbox.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::{io, process};

use rustix::process::setsid;

use super::{keeper, native};
use crate::wire::{self, sandbox};
use crate::{Guardian, serve};

pub(super) const NAME: &str = "sandbox-nursery";

static NURSERY: Mutex<Option<Guardian>> = Mutex::new(None);

/// A new keeper, waiting for its order.
pub(super) fn keeper() -> io::Result<Guardian> {
    let mut nursery = NURSERY.lock().unwrap_or_else(PoisonError::into_inner);
    match nursery.as_ref().map(ask) {
        Some(Ok(keeper)) => Ok(keeper),
        // There has been none yet, or it has been killed.
        _ => ask(nursery.insert(Guardian::start_as(NAME, None)?)),
    }
}

pub(crate) fn close() {
    NURSERY.lock().unwrap_or_else(PoisonError::into_inner).take();
}

fn ask(nursery: &Guardian) -> io::Result<Guardian> {
    let (socket, theirs) = wire::pair()?;
    sandbox::send_socket(&nursery.socket, theirs.as_fd())?;
    Ok(Guardian::new(socket, sandbox::receive_forked(&nursery.socket)?))
}

/// Forks keepers until the supervisor goes away.
pub(super) fn run() -> io::Result<()> {
    let supervisor = serve::begin(NAME)?;
    while let Ok(socket) = sandbox::receive_socket(&supervisor) {
        // The keeper is the supervisor's own child, just as if that had executed it.
        match native::fork(libc::CLONE_PARENT).transpose() {
            Some(forked) => sandbox::send_forked(&supervisor, &forked)?,
            None => process::exit(i32::from(become_keeper(socket).is_err())),
        }
    }
    Ok(())
}

fn become_keeper(supervisor: UnixStream) -> io::Result<()> {
    setsid()?;
    keeper::run(&serve::begin_anew(supervisor, keeper::NAME)?)
}
