//! Holding the folder that is mounted in place to its size.
//!
//! Measuring it takes as long as it has files. So the disk that it is on is watched, which takes no
//! time, and the folder is measured when that has filled by a part of what the folder may gain.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::fstatvfs;

use crate::sandbox::{past, size};
use crate::{Limits, Untrusted};

const PARTS: u64 = 8;
/// What others free on the disk can hide what the Sandbox takes.
const AT_LEAST_EVERY: Duration = Duration::from_secs(10);

pub(super) struct Growth {
    folder: Untrusted,
    /// What it held at first, and what it may gain.
    room: u64,
    gain: u64,
    disk_used: u64,
    /// Of the disk, since the folder was last measured.
    filled: u64,
    measured_at: Instant,
}

impl Growth {
    pub(super) fn new(folder: &Path, room: u64, limits: Limits) -> io::Result<Self> {
        let folder = Untrusted::open(folder)?;
        let (disk_used, measured_at) = (disk_used(&folder)?, Instant::now());
        Ok(Self { folder, room, gain: limits.disk_bytes, disk_used, filled: 0, measured_at })
    }

    /// The limit, if it has been passed.
    pub(super) fn look(&mut self) -> Option<String> {
        match self.is_over() {
            Ok(is_over) => {
                is_over.then(|| past(&format!("{} of disk in its workspace", size(self.gain))))
            }
            Err(why) => Some(format!("its workspace could not be measured: {why}")),
        }
    }

    fn is_over(&mut self) -> io::Result<bool> {
        let before = std::mem::replace(&mut self.disk_used, disk_used(&self.folder)?);
        self.filled += self.disk_used.saturating_sub(before);
        if self.filled < self.gain / PARTS && self.measured_at.elapsed() < AT_LEAST_EVERY {
            return Ok(false);
        }
        let mut taken = 0_u64;
        self.folder.walk(&mut |seen| {
            taken = taken.saturating_add(seen.room);
            Ok(true)
        })?;
        (self.filled, self.measured_at) = (0, Instant::now());
        Ok(taken > self.room.saturating_add(self.gain))
    }
}

fn disk_used(folder: &Untrusted) -> io::Result<u64> {
    let disk = fstatvfs(&folder.0)?;
    let (blocks, files) =
        (disk.f_blocks.saturating_sub(disk.f_bfree), disk.f_files.saturating_sub(disk.f_ffree));
    Ok(blocks.saturating_mul(disk.f_frsize).saturating_add(files.saturating_mul(512)))
}
