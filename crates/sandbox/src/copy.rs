//! Executing this program again, in a session of its own.
//!
//! `Command` can leave the terminal only by way of a fork, which copies the page tables of a whole
//! supervisor just to throw them away.

use std::ffi::{CStr, CString, c_int, c_short};
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::{env, io, ptr};

use rustix::process::Pid;

#[cfg(target_os = "linux")]
const NEW_SESSION: c_short = libc::POSIX_SPAWN_SETSID as c_short;
/// From Apple's `spawn.h`.
#[cfg(not(target_os = "linux"))]
const NEW_SESSION: c_short = 0x400;

/// The copy has `name` as its only argument, no environment, and nowhere to print.
pub(crate) fn start(
    name: &str,
    stdin: BorrowedFd<'_>,
    stdout: Option<BorrowedFd<'_>>,
) -> io::Result<Pid> {
    // The link still leads to this very program after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let program = CString::new(program.into_os_string().into_vec())?;
    let null = File::options().write(true).open("/dev/null")?;
    spawn(&program, &CString::new(name)?, [stdin, stdout.unwrap_or(null.as_fd()), null.as_fd()])
}

#[allow(unsafe_code)]
fn spawn(program: &CStr, name: &CStr, stdio: [BorrowedFd<'_>; 3]) -> io::Result<Pid> {
    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    let (argv, environment) = ([name.as_ptr().cast_mut(), ptr::null_mut()], [ptr::null_mut()]);
    let mut pid = 0;
    // SAFETY: each structure is used only between its `init` and its `destroy`, and does not move.
    // Both lists end in a null, and their strings outlive the call.
    unsafe {
        succeeded(libc::posix_spawn_file_actions_init(actions))?;
        let spawned = succeeded(libc::posix_spawnattr_init(attributes)).and_then(|()| {
            let mut place = stdio.iter().zip(0..).map(|(fd, number)| {
                libc::posix_spawn_file_actions_adddup2(actions, fd.as_raw_fd(), number)
            });
            let spawned = place
                .try_for_each(succeeded)
                .and_then(|()| succeeded(libc::posix_spawnattr_setflags(attributes, NEW_SESSION)))
                .and_then(|()| {
                    let (path, argv, env) = (program.as_ptr(), argv.as_ptr(), environment.as_ptr());
                    succeeded(libc::posix_spawn(&raw mut pid, path, actions, attributes, argv, env))
                });
            libc::posix_spawnattr_destroy(attributes);
            spawned
        });
        libc::posix_spawn_file_actions_destroy(actions);
        spawned?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the copy has no process id"))
}

/// These calls return their error instead of setting `errno`.
fn succeeded(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
