//! The process that builds a Sandbox and stays outside it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, fchmod};
use rustix::io::retry_on_intr;
use rustix::process::{getpid, umask};

use super::cgroup::Cgroup;
use super::growth::Growth;
use super::init::Handles;
use super::layout::Layout;
use super::user::User;
use super::work::{Folder, Work};
use super::{Order, bubblewrap, native, refusal, unbuilt};
use crate::isolate::Built;
use crate::isolate::init::Init;
use crate::job::{Report, Request};
use crate::{Ended, Exit, Mechanism, Shortfall, wire};

/// Not the product's name, for the same reason as a guardian's.
pub(super) const NAME: &str = "sandbox-keeper";

/// Between two looks at the folder that is mounted in place.
const LOOK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// A Sandbox that has been built. Its cgroup can go only after init has.
struct Kept {
    init: Init,
    cgroup: Option<Cgroup>,
    work: Work,
    growth: Option<Growth>,
    /// The limit for which it was killed from here.
    exceeded: Option<String>,
}

pub(super) fn run(supervisor: &UnixStream) -> io::Result<()> {
    let order = wire::receive(supervisor)?;
    let mut kept = match build(&order) {
        Ok((mechanism, kept, listener)) => {
            wire::send_with(
                supervisor,
                &Built::Ok(mechanism),
                listener.as_ref().map(AsFd::as_fd).as_slice(),
            )?;
            kept
        }
        Err(refusal) => return wire::send(supervisor, &Built::Err(refusal)),
    };
    let ended = kept.relay(supervisor)?;
    let Kept { cgroup, init, work, mut growth, exceeded } = kept;
    // Files are safe to read only when nothing is left to swap one for a link. If init has seen
    // to that, its own exit need not be waited for first.
    let _exiting = ended.as_ref().is_some_and(|ended| ended.survivors == 0).then_some(init);
    let exceeded =
        exceeded.or_else(|| cgroup.as_ref()?.exceeded()).or_else(|| growth.as_mut()?.look());
    // The kernel's limit on memory takes init too.
    let Some(ended) = ended.or(exceeded.as_ref().map(|_| Ended::of(Exit::Stopped))) else {
        return wire::send(supervisor, &Report::Ended(Ended::of(Exit::Lost)));
    };
    let faults = exceeded.into_iter().chain(work.copy_back().err());
    let ended = faults.fold(Ended { survivors: 0, ..ended }, |ended, why| Ended::past(why, ended));
    wire::send(supervisor, &Report::Ended(ended))
}

fn build(order: &Order) -> Result<(Mechanism, Kept, Option<OwnedFd>), Shortfall> {
    let user = User::choose();
    let host = Folder::open(&order.work).map_err(unbuilt)?;
    let layout = Layout::new(order, user).map_err(unbuilt)?;
    // Staging for bubblewrap may cover its path.
    let growth =
        order.in_place.as_ref().map(|(mount, room)| Growth::new(&mount.host, *room, order.limits));
    let growth = growth.transpose().map_err(unbuilt)?;
    // The Sandbox is the same whoever starts it.
    umask(Mode::from(0o022));
    let cgroup = order
        .cgroup
        .as_ref()
        .map(|top| Cgroup::new(top, order.limits))
        .transpose()
        .map_err(unbuilt)?;
    let (mechanism, (init, handles)) = match &cgroup {
        Some(cgroup) => cgroup.enclose(|| isolate(order, &layout)).map_err(unbuilt)??,
        None => isolate(order, &layout)?,
    };

    let apart = layout.in_place.as_ref().and_then(|path| path.file_name());
    let work = Work::fill(host, handles.work, apart, user, order.limits).map_err(unbuilt)?;

    Ok((mechanism, Kept { init, cgroup, work, growth, exceeded: None }, handles.listener))
}

fn isolate(order: &Order, layout: &Layout) -> Result<(Mechanism, (Init, Handles)), Shortfall> {
    let natively = match order.may_be_native.then(|| native::start(layout)) {
        Some(Ok(started)) => return Ok((Mechanism::Namespaces, started)),
        Some(Err(why)) => Some(why),
        None => None,
    };
    match bubblewrap::start(layout) {
        Ok(started) => Ok((Mechanism::Bubblewrap, started)),
        Err(why) => Err(refusal::explain(natively.as_ref(), &why)),
    }
}

impl Kept {
    /// Carries messages both ways until init's last word. An error means that the supervisor has gone.
    fn relay(&mut self, supervisor: &UnixStream) -> io::Result<Option<Ended>> {
        let init = &self.init.socket;
        loop {
            let mut fds =
                [PollFd::new(supervisor, PollFlags::IN), PollFd::new(init, PollFlags::IN)];
            retry_on_intr(|| poll(&mut fds, self.growth.as_ref().and(Some(&LOOK))))?;
            if let Some(limit) = self.growth.as_mut().and_then(Growth::look) {
                (self.exceeded, self.growth) = (Some(limit), None);
                let _ = wire::send(init, &Request::Kill);
            }
            if !fds[0].revents().is_empty() {
                pass_on(supervisor, init)?;
            }
            if !fds[1].revents().is_empty() {
                match wire::receive(init) {
                    // The program's own number means nothing outside.
                    Ok(Report::Started(_)) => {
                        wire::send(supervisor, &Report::Started(getpid().as_raw_pid()))?
                    }
                    Ok(Report::Ended(ended)) => return Ok(Some(ended)),
                    Err(_) => return Ok(None),
                }
            }
        }
    }
}

/// Passes one request on as it is.
fn pass_on(from: &UnixStream, to: &UnixStream) -> io::Result<()> {
    let (bytes, stdio) = wire::receive_bytes(from)?;
    // Opening `/dev/stdout` checks the pipe's own mode, and the program may be another user.
    for pipe in stdio.iter().skip(1) {
        fchmod(pipe, Mode::from(0o622))?;
    }
    // If init has gone, its socket says so.
    let _ = wire::send_bytes(to, &bytes, &stdio.iter().map(AsFd::as_fd).collect::<Vec<_>>());
    Ok(())
}
