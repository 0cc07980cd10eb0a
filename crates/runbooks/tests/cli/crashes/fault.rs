//! Steering the library in `preload.rs`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Fixture, Invocation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// SIGKILL, with all of a transaction written but its last frame.
    KillBefore,
    /// SIGKILL, as soon as the transaction is synced.
    KillAfter,
    /// ENOSPC, from then on.
    Full,
    /// ENOSPC, for one write.
    FullOnce,
    /// EIO for every sync from then on, so a transaction that failed may still be found later.
    SyncFails,
}

/// Built by Clippy's compiler, so that it is linted too.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/crashes/preload.rs");
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let flags = "--edition 2024 --crate-type cdylib -C strip=symbols -D warnings \
        -D clippy::undocumented_unsafe_blocks --out-dir";
    let mut build = Command::new("clippy-driver");
    let built = build.arg(source).args(flags.split_whitespace()).arg(folder.path()).output();
    let built = built.expect("run scripts/setup to install Clippy");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    // Another run of the tests may have the old one loaded.
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libpreload.so");
    fs::rename(folder.path().join("libpreload.so"), &library).unwrap();
    library
});

/// Lays the command open to [`Fault::arm`] and [`set_clock`].
pub(super) fn exposed<'f>(f: &Fixture, command: Invocation<'f>) -> Invocation<'f> {
    command.env("LD_PRELOAD", &*LIBRARY).env("FAULT_FOLDER", f.path(""))
}

impl Fault {
    /// It strikes at that commit from now, counting from 1.
    pub(super) fn arm(self, f: &Fixture, commit: u64) {
        f.write("fault", format!("{self:?} {commit}"));
    }
}

pub(super) fn is_armed(f: &Fixture) -> bool {
    f.has("fault")
}

/// True if the fault had not struck.
pub(super) fn disarm(f: &Fixture) -> bool {
    fs::remove_file(f.path("fault")).is_ok()
}

/// Puts the wall clock ahead of the real one, or behind it.
pub(super) fn set_clock(f: &Fixture, seconds: i64) {
    fs::rename(f.write("clock.next", seconds.to_string()), f.path("clock")).unwrap();
}
