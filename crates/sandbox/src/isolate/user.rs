//! Who a Sandbox runs as. The numbers are the same inside as on the host.

use std::io;

use rustix::process::{Gid, Uid, getegid, geteuid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

const NOBODY: u32 = 65_534;

#[derive(Clone, Copy)]
pub(super) struct User {
    pub(super) uid: Uid,
    pub(super) gid: Gid,
    /// Whether this is root's stand-in. Root without capabilities still owns root's files, and is
    /// exempt from the limit on processes.
    pub(super) replaces_root: bool,
}

impl User {
    pub(super) fn choose() -> Self {
        match geteuid() {
            Uid::ROOT => {
                Self { uid: Uid::from_raw(NOBODY), gid: Gid::from_raw(NOBODY), replaces_root: true }
            }
            uid => Self { uid, gid: getegid(), replaces_root: false },
        }
    }

    /// For good. The process must have one thread.
    pub(super) fn assume(self) -> io::Result<()> {
        if self.replaces_root {
            set_thread_groups(&[])?;
            set_thread_res_gid(self.gid, self.gid, self.gid)?;
            set_thread_res_uid(self.uid, self.uid, self.uid)?;
        }
        Ok(())
    }

    /// Makes files as this user.
    pub(super) fn acting<T>(self, act: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        if !self.replaces_root {
            return act();
        }
        let own_group = getegid();
        set_thread_res_gid(None, self.gid, None)?;
        set_thread_res_uid(None, self.uid, None)?;
        let outcome = act();
        set_thread_res_uid(None, Uid::ROOT, None)?;
        set_thread_res_gid(None, own_group, None)?;
        outcome
    }
}

/// The user and the group that a Sandbox runs as, if those are not this process's own.
pub fn stand_in() -> Option<u32> {
    User::choose().replaces_root.then_some(NOBODY)
}
