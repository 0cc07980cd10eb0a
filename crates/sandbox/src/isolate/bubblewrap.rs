//! Having the system's bubblewrap make the namespaces, where policy permits only that program to.

use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::Pid;
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::init::{Handles, Init};
use super::layout::{HOSTNAME, Layout, WRITABLE, path_of};
use super::native::{bind, clear_stage};
use super::{init, ourselves};
use crate::isolate::STAGE;
use crate::{stdio, wire};

/// Not looked up in `PATH`: it is trusted with everything, and policy names it by its path.
const PLACES: [&str; 3] = ["/usr/bin/bwrap", "/bin/bwrap", "/usr/local/bin/bwrap"];

pub(super) fn start(layout: &Layout) -> io::Result<(Init, Handles)> {
    let program = PLACES.into_iter().find(|path| Path::new(path).is_file());
    let mut command = Command::new(
        program.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "it is not installed"))?,
    );
    command.args(["--unshare-all", "--unshare-user", "--die-with-parent", "--as-pid-1"]);
    command.args(["--cap-drop", "ALL", "--hostname", HOSTNAME, "--proc", "/proc", "--dev", "/dev"]);
    for path in WRITABLE {
        command.args(["--size", &layout.capacity().to_string(), "--tmpfs", path]);
    }
    for (target, link) in &layout.links {
        command.arg("--symlink").arg(target).arg(link);
    }
    let mut texts = Vec::new();
    for (path, text) in &layout.texts {
        let file = stdio::input(text.as_bytes())?;
        fcntl_setfd(&file, FdFlags::empty())?;
        command.args(["--file", &file.as_raw_fd().to_string(), path]);
        texts.push(file);
    }
    for (source, mount) in sources(layout)?.iter().zip(&layout.mounts) {
        command
            .arg(if layout.is_writable(mount) { "--bind" } else { "--ro-bind" })
            .arg(source)
            .arg(&mount.inside);
    }
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]);
    command.arg(ourselves()).arg(init::FLAG);
    if layout.user.replaces_root {
        command.uid(layout.user.uid.as_raw()).gid(layout.user.gid.as_raw());
    }

    let (socket, theirs) = wire::pair()?;
    wire::send(&socket, &layout.terms)?;
    let (mut complaints, stderr) = io::pipe()?;
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(stderr);
    let init = Init { socket, child: Pid::from_child(&command.spawn()?) };
    // It holds the other ends, whose closing is how a failure shows.
    drop(command);
    match init.await_ready() {
        Ok(handles) => Ok((init, handles)),
        Err(why) => {
            drop(init);
            let mut complaint = String::new();
            complaints.read_to_string(&mut complaint)?;
            Err(complaint.lines().next().map_or(why, io::Error::other))
        }
    }
}

/// Root's stand-in may not be able to reach the sources, so root lays them out where it can.
fn sources(layout: &Layout) -> io::Result<Vec<PathBuf>> {
    #[allow(unsafe_code)]
    // SAFETY: only unsharing the table of descriptors is unsafe.
    let can_stage =
        layout.user.replaces_root && unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.is_ok();
    if !can_stage {
        return Ok(layout.mounts.iter().map(|mount| mount.host.clone()).collect());
    }
    let handles = layout.open_sources()?;
    clear_stage()?;
    let stage = |handle: &OwnedFd| {
        let target = Path::new(STAGE).join(handle.as_raw_fd().to_string());
        bind(&path_of(handle), &target).map(|()| target)
    };
    handles.iter().map(stage).collect()
}
