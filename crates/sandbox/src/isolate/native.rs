//! Making the namespaces ourselves.

use std::ffi::{CString, c_ulong};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{chown, symlink};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{io, mem, process};

use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind, mount_bind_recursive,
    mount_change, unmount,
};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{Pid, chdir, pivot_root};
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities,
};

use super::gauge::MOST_ENTRIES;
use super::init::{Handles, Init};
use super::layout::{HOSTNAME, Layout, WRITABLE, path_of};
use super::user::User;
use super::{Context, init};
use crate::confine::checked;
use crate::isolate::init::Ready;
use crate::isolate::{DEVICE_LINKS, DEVICES, NAMESPACES, STAGE};
use crate::{serve, wire};

const INERT: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

/// The process must have one thread.
pub(super) fn start(layout: &Layout) -> io::Result<(Init, Handles)> {
    let (socket, theirs) = wire::pair()?;
    let Some(child) = fork(NAMESPACES).context("making namespaces")? else {
        process::exit(i32::from(become_init(theirs, layout).is_err()));
    };
    drop(theirs);
    let init = Init { socket, child };
    map_ids(child, layout.user).context("mapping users")?;
    wire::send(&init.socket, &layout.terms)?;
    let handles = init.await_ready()?;
    Ok((init, handles))
}

/// Gives `None` in the child. The process must have one thread, and `flags` must share nothing.
#[allow(unsafe_code)]
pub(super) fn fork(flags: i32) -> io::Result<Option<Pid>> {
    let flags = (flags | libc::SIGCHLD) as c_ulong;
    // SAFETY: with no stack and nothing shared this is a fork. There is no other thread, so the
    // child inherits no lock that is held.
    checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize) })
        .map(Pid::from_raw)
}

/// Root maps everyone, so that init can reach any source before it gives up being root.
fn map_ids(child: Pid, user: User) -> io::Result<()> {
    if !user.replaces_root {
        fs::write(format!("/proc/{child}/setgroups"), "deny")?;
    }
    for (file, id) in [("uid_map", user.uid.as_raw()), ("gid_map", user.gid.as_raw())] {
        let map = match user.replaces_root {
            true => identity_over(&fs::read_to_string(format!("/proc/self/{file}"))?),
            false => format!("{id} {id} 1\n"),
        };
        fs::write(format!("/proc/{child}/{file}"), map)?;
    }
    Ok(())
}

fn identity_over(map: &str) -> String {
    let range = |line: &str| {
        let mut numbers = line.split_ascii_whitespace();
        let (first, count) = (numbers.next()?, numbers.nth(1)?);
        Some(format!("{first} {first} {count}\n"))
    };
    map.lines().filter_map(range).collect()
}

fn become_init(keeper: UnixStream, layout: &Layout) -> io::Result<()> {
    let keeper = serve::begin_anew(keeper, init::NAME)?;
    // This comes once the users have been mapped.
    let terms = wire::receive(&keeper)?;
    let built = build_root(layout)
        .and_then(|()| set_up_host().context("setting up loopback"))
        .and_then(|()| shed_privilege(layout.user).context("giving up privilege"));
    match built {
        Ok(()) => init::serve(&keeper, terms),
        Err(why) => wire::send(&keeper, &Ready::Err(why.to_string())),
    }
}

/// Covers [`STAGE`] with an empty file system, in a mount namespace that nothing else shares.
pub(super) fn clear_stage() -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).context("making mounts private")?;
    mount("tmpfs", STAGE, "tmpfs", INERT, c"mode=755").context("mounting a tmpfs")
}

pub(super) fn bind(source: &Path, target: &Path) -> io::Result<()> {
    if !target.exists() {
        match source.is_dir() {
            true => fs::create_dir_all(target)?,
            false => drop(File::create(with_parent(target)?)?),
        }
    }
    Ok(mount_bind_recursive(source, target)?)
}

fn build_root(layout: &Layout) -> io::Result<()> {
    let sources = layout.open_sources()?;
    clear_stage()?;
    chdir(STAGE)?;
    mount_writable(layout).context("mounting the work folder")?;
    let links = layout.links.iter().map(|(target, link)| (target.as_path(), *link));
    for (target, link) in links.chain(DEVICE_LINKS.map(|(to, link)| (Path::new(to), link))) {
        symlink(target, with_parent(&staged(link))?)?;
    }
    for (file, text) in &layout.texts {
        fs::write(with_parent(&staged(file))?, text)?;
    }
    for device in DEVICES {
        bind(Path::new(device), &staged(device)).context(device)?;
    }
    fs::create_dir("dev/pts")?;
    mount("devpts", "dev/pts", "devpts", MountFlags::NOSUID, c"ptmxmode=666,mode=600,max=64")
        .context("mounting /dev/pts")?;
    fs::create_dir("proc")?;
    mount("proc", "proc", "proc", INERT | MountFlags::NOEXEC, None).context("mounting /proc")?;
    for (source, shown) in sources.iter().zip(&layout.mounts) {
        let target = staged(&shown.inside);
        bind(&path_of(source), &target)
            .and_then(|()| seal(&target, libc::AT_RECURSIVE, layout.is_writable(shown)))
            .context(format_args!("mounting {}", shown.inside.display()))?;
    }
    seal(Path::new(STAGE), 0, false)?;
    // The old root lands on top of the new one, and is then let go.
    pivot_root(".", ".")
        .and_then(|()| unmount(".", UnmountFlags::DETACH))
        .context("changing root")?;
    Ok(chdir("/")?)
}

/// One file system behind them all, so that the cap is on their sum.
fn mount_writable(layout: &Layout) -> io::Result<()> {
    let (user, store) = (layout.user, staged("/tmp"));
    let options = format!("size={},nr_inodes={}", layout.capacity(), MOST_ENTRIES + 1);
    fs::create_dir(&store)?;
    mount("tmpfs", &store, "tmpfs", INERT, &*CString::new(options)?)?;
    // Its own share of the store is the last to be mounted, and hides the others.
    let (last, others) = WRITABLE.into_iter().partition::<Vec<_>, _>(|&path| path == "/tmp");
    for (number, path) in others.into_iter().chain(last).enumerate() {
        let (share, target) = (store.join(number.to_string()), staged(path));
        fs::create_dir(&share)?;
        chown(&share, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        fs::create_dir_all(&target)?;
        mount_bind(&share, &target)?;
    }
    Ok(())
}

fn staged(inside: impl AsRef<Path>) -> PathBuf {
    Path::new(STAGE).components().chain(inside.as_ref().components().skip(1)).collect()
}

fn with_parent(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}

/// Takes away what a mount must not allow. Unlike a remount, this can reach the mounts beneath it.
#[allow(unsafe_code)]
fn seal(path: &Path, flags: i32, is_writable: bool) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let read_only = if is_writable { 0 } else { libc::MOUNT_ATTR_RDONLY };
    let attr_set = read_only | libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (path, change, size) = (path.as_ptr(), &raw const change, size_of_val(&change));
    // SAFETY: the kernel reads a string and a structure of the size given, and both are alive.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path, flags, change, size)
    })
    .map(drop)
}

#[allow(unsafe_code)]
fn set_up_host() -> io::Result<()> {
    // SAFETY: the kernel reads as many bytes as the name has.
    checked(unsafe { libc::sethostname(HOSTNAME.as_ptr().cast(), HOSTNAME.len()) }.into())?;
    let any = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: the structure is plain data, for which zeroes are valid, and the request reads one.
    checked(unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(any.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request).into()
    })
    .map(drop)
}

fn shed_privilege(user: User) -> io::Result<()> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // That was past the last one that this kernel has.
            Err(rustix::io::Errno::INVAL) => break,
            outcome => outcome?,
        }
    }
    user.assume()?;
    let none = CapabilitySet::empty();
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?)
}
