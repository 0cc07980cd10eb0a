//! A system call that is held up in another process, and what its arguments mean there.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr;

use libc::{iovec, seccomp_notif};

pub(super) struct Caller<'a>(pub(super) &'a seccomp_notif);

impl Caller<'_> {
    /// The process that the calling thread is in, and then those above it that are below this one.
    pub(super) fn ancestry(&self) -> impl Iterator<Item = u32> {
        let field =
            |status: &str, name| status.split_once(name)?.1.split_whitespace().next()?.parse().ok();
        let mut next = Some(self.0.pid);
        std::iter::from_fn(move || {
            let pid = next.take().filter(|&pid| pid > 1 && pid != std::process::id())?;
            let status = fs::read(format!("/proc/{pid}/status")).ok()?;
            let status = String::from_utf8_lossy(&status);
            next = field(&status, "\nPPid:");
            field(&status, "\nTgid:")
        })
    }

    /// What the process means by `path`, and a way for us to reach it.
    pub(super) fn find(&self, folder: i32, path: &Path) -> Option<(PathBuf, Metadata)> {
        let mut seen = PathBuf::from(format!("/proc/{}", self.0.pid));
        let own =
            [("/proc/self", "."), ("/proc/thread-self", "."), ("/dev/fd", "fd"), ("/", "root")];
        match own.iter().find_map(|(name, ours)| Some((ours, path.strip_prefix(name).ok()?))) {
            Some((ours, rest)) => seen.extend([Path::new(ours), rest]),
            None if folder == libc::AT_FDCWD => seen.extend([Path::new("cwd"), path]),
            None if path.as_os_str().is_empty() => seen.push(format!("fd/{folder}")),
            None => seen.extend([Path::new(&format!("fd/{folder}")), path]),
        }
        seen.metadata().ok().map(|file| (seen, file))
    }

    /// The `n`-th text of the list at `argv`.
    pub(super) fn argument(&self, argv: u64, n: u64) -> Option<PathBuf> {
        let mut address = [0; size_of::<u64>()];
        self.read(argv.checked_add(n * address.len() as u64)?, &mut address)?;
        self.text(u64::from_ne_bytes(address))
    }

    pub(super) fn text(&self, mut address: u64) -> Option<PathBuf> {
        // No aligned piece of this size crosses into another page, which might not be mapped.
        const PIECE: usize = 256;
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let piece = &mut [0; PIECE][address as usize % PIECE..];
            self.read(address, piece)?;
            text.extend(piece.iter().take_while(|&&byte| byte != 0));
            if piece.contains(&0) {
                return Some(OsString::from_vec(text).into());
            }
            address = address.checked_add(piece.len() as u64)?;
        }
        None
    }

    #[allow(unsafe_code)]
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let iov_len = buffer.len();
        let ours = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len };
        let theirs = iovec { iov_base: ptr::without_provenance_mut(address as usize), iov_len };
        // SAFETY: the kernel writes only to `buffer`, and checks the other process's address.
        let count = unsafe { libc::process_vm_readv(self.0.pid as i32, &ours, 1, &theirs, 1, 0) };
        (usize::try_from(count) == Ok(iov_len)).then_some(())
    }
}
