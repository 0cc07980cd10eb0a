//! Everything that exists in a Sandbox's root, whichever mechanism builds it.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags, open};

use super::init::Terms;
use super::user::User;
use super::{Context, Order, ourselves};
use crate::{Mount, inside};

pub(super) const HOSTNAME: &str = "sandbox";

/// All that can be written to.
pub(super) const WRITABLE: [&str; 4] = [inside::WORK, inside::HOME, "/tmp", "/dev/shm"];

/// Shown if the host has them. Of `/etc`, only what leads to programs and libraries.
const SYSTEM: [&str; 9] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/os-release",
];

pub(super) struct Layout {
    pub(super) user: User,
    pub(super) terms: Terms,
    /// Each link's target, then the link.
    pub(super) links: Vec<(PathBuf, &'static str)>,
    /// Each made-up file, then its text.
    pub(super) texts: [(&'static str, String); 3],
    /// Outer ones come first.
    pub(super) mounts: Vec<Mount>,
    /// Where the one of them is that can be written to.
    pub(super) in_place: Option<PathBuf>,
}

impl Layout {
    pub(super) fn new(order: &Order, user: User) -> io::Result<Self> {
        let (mut links, mut mounts) = (Vec::new(), Vec::new());
        for path in SYSTEM {
            match (fs::read_link(path), fs::canonicalize(path)) {
                (Ok(target), Ok(real)) if path != "/usr" && real.starts_with("/usr") => {
                    links.push((target, path));
                }
                (_, Ok(host)) => mounts.push(Mount { host, inside: path.into() }),
                (_, Err(_)) => {}
            }
        }
        mounts.push(mount(&own_file()?, &ourselves())?);
        mounts.extend_from_slice(&order.mounts);
        mounts.extend(order.in_place.iter().map(|(mount, _)| mount.clone()));
        mounts.sort_by(|one, other| one.inside.cmp(&other.inside));

        let (uid, gid, home) = (user.uid.as_raw(), user.gid.as_raw(), inside::HOME);
        let texts = [
            ("/etc/passwd", format!("runner:x:{uid}:{gid}::{home}:/bin/sh\n")),
            ("/etc/group", format!("runner:x:{gid}:\n")),
            ("/etc/hosts", format!("127.0.0.1 localhost {HOSTNAME}\n")),
        ];
        let (in_place, room) =
            order.in_place.as_ref().map(|(mount, room)| (mount.inside.clone(), room)).unzip();
        let largest_file =
            room.map(|room| room.saturating_add(order.limits.disk_bytes).saturating_add(1));
        let terms = Terms { limits: order.limits, port: order.port, largest_file };
        Ok(Self { user, terms, links, texts, mounts, in_place })
    }

    /// The size of a file system that can just be taken past the limit, so that it shows.
    pub(super) fn capacity(&self) -> u64 {
        self.terms.limits.disk_bytes.min(1 << 60) + 1
    }

    pub(super) fn is_writable(&self, mount: &Mount) -> bool {
        self.in_place.as_ref() == Some(&mount.inside)
    }

    /// A handle on each mount's source, which still works after its path has been covered.
    pub(super) fn open_sources(&self) -> io::Result<Vec<OwnedFd>> {
        let handle = |Mount { host, .. }: &Mount| {
            open(host, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).context(host.display())
        };
        self.mounts.iter().map(handle).collect()
    }
}

pub(super) fn mount(host: &Path, inside: &Path) -> io::Result<Mount> {
    let climbs = inside.components().any(|part| part == Component::ParentDir);
    if climbs || !inside.is_absolute() || inside.parent().is_none() {
        let why = format!("{} is not a plain, absolute path below the root", inside.display());
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    Ok(Mount { host: host.canonicalize().context(host.display())?, inside: inside.into() })
}

pub(super) fn path_of(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// A file that an upgrade has replaced cannot be mounted, so it is then the new one.
fn own_file() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    Ok(replaced.map_or(path.as_os_str(), OsStr::from_bytes).into())
}
