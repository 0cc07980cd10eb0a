//! What a program in a Sandbox is given, and what it is held to.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Ending, Programs};

/// Paths as seen from inside a Sandbox.
pub mod inside {
    pub const WORK: &str = "/work";
    pub const GATEWAY: &str = "/run/gateway";
    /// Holds this very program, as `runbooks`.
    pub const BIN: &str = "/run/runbooks";
    pub const PATH: &str = "/run/runbooks:/usr/local/bin:/usr/bin:/bin";
    pub const HOME: &str = "/home/runner";
}

/// Each is for everything in the Sandbox together. Going past one stops it all.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub processes: u32,
    pub memory_bytes: u64,
    /// The work folder, the home, `/tmp` and `/dev/shm`.
    pub disk_bytes: u64,
    pub output_bytes: u64,
    /// Only a cgroup can hold it to this, and going past it only slows it.
    pub cpus: u32,
}

/// A file or folder of the host's, seen read-only. Under root it must be readable by anyone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    #[serde(with = "crate::paths")]
    pub host: PathBuf,
    #[serde(with = "crate::paths")]
    pub inside: PathBuf,
}

/// A folder in the work folder that is too large to copy, and so is mounted as it is. It may gain as
/// much as the disk limit. Its files must belong to any [`stand_in`](crate::stand_in).
#[derive(Clone, Copy, Debug)]
pub struct InPlace<'a> {
    pub name: &'a str,
    /// The sum of [`Seen::room`](crate::Seen::room) before any Sandbox had it.
    pub room: u64,
}

/// A program to run with no network, no privilege, and only the files that it is shown.
///
/// There is no `Debug`, because the environment and the input may hold a token.
#[derive(Clone, Copy)]
pub struct Sandbox<'a> {
    /// A path inside. Never looked up in `PATH`.
    pub program: &'a Path,
    /// Includes `argv[0]`.
    pub argv: &'a [String],
    /// The whole environment.
    pub env: &'a [(OsString, OsString)],
    /// A path inside.
    pub cwd: &'a Path,
    pub stdin: &'a [u8],
    pub timeout: Duration,
    /// Copied to [`inside::WORK`] at the start. What changed there is copied back at the end, as
    /// folders, regular files and links. In between, neither side sees what the other writes.
    pub work: &'a Path,
    pub in_place: Option<InPlace<'a>>,
    /// It is listened on, inside, for [`Contained::listener`](crate::Contained::listener) to be served from outside.
    pub port: Option<u16>,
    /// Seen live and read-only at [`inside::GATEWAY`]. Under root the program is another user, so
    /// give the folder mode 0755, its socket 0666 and its files 0644, inside a private parent.
    pub gateway: Option<&'a Path>,
    pub mounts: &'a [Mount],
    /// What may start, by its paths inside. `None` allows anything.
    pub programs: Option<&'a Programs>,
    /// Nothing outlives a Sandbox, so it cannot keep running.
    pub ending: Ending<'a>,
    pub limits: Limits,
}

/// What makes the namespaces. The Sandbox is the same either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mechanism {
    Namespaces,
    Bubblewrap,
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Namespaces => "namespaces",
            Self::Bubblewrap => "bubblewrap",
        })
    }
}

impl Limits {
    pub(crate) fn past_output(&self) -> String {
        past(&format!("{} of output", size(self.output_bytes)))
    }
}

pub(crate) fn past(limit: &str) -> String {
    format!("it went past the limit of {limit}")
}

/// In the largest unit that says it exactly.
pub(crate) fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|&(shift, _)| bytes > 0 && bytes.trailing_zeros() >= shift) {
        Some((shift, unit)) => format!("{} {unit}", bytes >> shift),
        None => format!("{bytes} bytes"),
    }
}
