//! A folder whose scripts can be run in a Sandbox or, as a control, with none.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use runbooks_sandbox::{Contained, Exit, Launch, Limits, Progress, Running, Sandbox, inside};

use crate::linux::fixture::{self, Fixture, Outcome, cleanly, collect};

pub(super) const MIB: u64 = 1 << 20;
pub(super) const LIMITS: Limits = Limits {
    processes: 32,
    memory_bytes: 1024 * MIB,
    disk_bytes: 4 * MIB,
    output_bytes: MIB,
    cpus: 1,
};

static ENV: LazyLock<[(OsString, OsString); 1]> =
    LazyLock::new(|| [("PATH".into(), inside::PATH.into())]);
static ARGV: LazyLock<[String; 1]> = LazyLock::new(|| ["sh".into()]);

pub(super) struct Cell {
    /// Private, and outside the Sandbox.
    pub(super) host: Fixture,
    pub(super) work: PathBuf,
    pub(super) gateway: PathBuf,
}

impl Cell {
    pub(super) fn new() -> Self {
        let host = Fixture::new("");
        let (work, gateway) = (host.path("work"), host.path("gateway"));
        for (folder, mode) in [(host.dir(), 0o700), (&work, 0o700), (&gateway, 0o755)] {
            fs::create_dir_all(folder).unwrap();
            chmod(folder, mode);
        }
        Self { host, work, gateway }
    }

    pub(super) fn sandbox<'a>(&'a self, script: &'a str) -> Sandbox<'a> {
        Sandbox { gateway: Some(&self.gateway), ..script_on(&self.work, script) }
    }

    pub(super) fn contained(&self, script: &str) -> Outcome {
        run(&self.sandbox(script))
    }

    pub(super) fn free(&self, script: &str) -> Outcome {
        let (argv, env, stdin) = (&*ARGV, &*ENV, script.as_bytes());
        fixture::run(&Launch { argv, env, stdin, ..fixture::script_in(&self.work) })
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap()
    }

    pub(super) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.work).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub(crate) fn script_on<'a>(work: &'a Path, script: &'a str) -> Sandbox<'a> {
    Sandbox {
        program: Path::new("/bin/sh"),
        argv: &*ARGV,
        env: &*ENV,
        cwd: Path::new(inside::WORK),
        stdin: script.as_bytes(),
        // It only turns a hang into a failure.
        timeout: Duration::from_secs(60),
        work,
        in_place: None,
        port: None,
        gateway: None,
        mounts: &[],
        programs: None,
        ending: Default::default(),
        limits: LIMITS,
    }
}

pub(crate) fn run(sandbox: &Sandbox<'_>) -> Outcome {
    finish(sandbox.start().unwrap())
}

pub(super) fn finish(mut contained: Contained) -> Outcome {
    collect(&mut contained, Contained::next)
}

/// Returns once the script has printed something.
pub(super) fn under_way(sandbox: &Sandbox<'_>) -> Contained {
    let mut contained = sandbox.start().unwrap();
    let first = contained.next(Duration::MAX);
    assert!(matches!(first, Progress::Stdout(_)), "{first:?}");
    contained
}

pub(super) fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[track_caller]
pub(super) fn assert_prints(outcome: Outcome, stdout: &str) {
    let expected = (stdout, cleanly(Exit::Code(0)));
    assert_eq!((&*outcome.stdout, outcome.ended), expected, "{}", outcome.stderr);
}
