//! Starting git so that no setting of the repository's or the account's can have it start anything.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::process;

/// For work whose length depends on the size of the repository. A stalled transfer ends sooner.
pub(crate) const LONG: Duration = Duration::from_secs(30 * 60);
/// The most that it may print, and what to say past that.
type Limit<'a> = (usize, &'a str);
const AMPLE: Limit<'_> = (256 << 20, "git printed more than 256 MiB");

const OPTIONS: [&str; 4] =
    ["--no-pager", "--no-optional-locks", "--no-replace-objects", "--literal-pathspecs"];
const SETTINGS: [&str; 8] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.attributesFile=/dev/null",
    "core.quotePath=false",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];
const VARIABLES: [(&str, &str); 6] = [
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("LC_ALL", "C"),
];

pub(crate) struct Output {
    pub(crate) has_succeeded: bool,
    pub(crate) stdout: Vec<u8>,
    pub(crate) complaint: String,
}

impl Output {
    pub(crate) fn success(self) -> Result<Vec<u8>, String> {
        if self.has_succeeded { Ok(self.stdout) } else { Err(self.complaint) }
    }
}

/// For the repository at `git_dir`, or one that is about to be made there.
pub(crate) fn within(git_dir: &Path) -> Command {
    let mut command = process::bare("git");
    command.envs(VARIABLES).env("GIT_DIR", git_dir).current_dir(git_dir).stdin(Stdio::null());
    command.args(OPTIONS).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command
}

/// What it printed, less the last newline.
pub(crate) async fn text(command: Command, patience: Duration) -> Result<String, String> {
    Ok(String::from_utf8_lossy(&bytes(command, patience).await?).trim_end_matches('\n').into())
}

pub(crate) async fn bytes(command: Command, patience: Duration) -> Result<Vec<u8>, String> {
    run(command, patience, AMPLE).await?.success()
}

pub(crate) async fn run(
    mut command: Command,
    patience: Duration,
    limit: Limit<'_>,
) -> Result<Output, String> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().map_err(|why| format!("cannot start `git`: {why}"))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or("no pipes")?;
    let finish = async {
        let (stdout, complaint) = tokio::try_join!(bounded(stdout, limit), bounded(stderr, limit))?;
        let has_succeeded = child.wait().await.map_err(|why| why.to_string())?.success();
        Ok(Output {
            has_succeeded,
            stdout,
            complaint: String::from_utf8_lossy(&complaint).trim().into(),
        })
    };
    let late = |_| format!("git did not finish within {patience:?}");
    tokio::time::timeout(patience, finish).await.map_err(late)?
}

async fn bounded(pipe: impl AsyncRead + Unpin, (most, past): Limit<'_>) -> Result<Vec<u8>, String> {
    let (mut bytes, mut pipe) = (Vec::new(), pipe.take(most as u64 + 1));
    if pipe.read_to_end(&mut bytes).await.map_err(|why| why.to_string())? > most {
        return Err(past.into());
    }
    Ok(bytes)
}
