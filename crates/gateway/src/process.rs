//! An MCP server's process: what it is given, what it says, and how it ends.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use runbooks_record::text;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::Redactor;
use crate::credentials::Filled;

const INHERITED: [&str; 8] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];
/// Leads the server's process group, and kills it at a line or at the end of its input. The end
/// comes even if the Gateway is killed, when no code of ours could run.
const KEEPER: &str = "trap '' HUP INT TERM; read -r line; kill -s KILL 0";
const COMPLAINT_BYTES: usize = 1024;

/// The server and all that it starts, which end when this is dropped.
pub(crate) struct Server {
    tether: Arc<Tether>,
    complaint: JoinHandle<Vec<u8>>,
}

/// The keeper's input. Holding both ends means that a write never meets a closed pipe.
struct Tether(PipeReader, PipeWriter);

impl Tether {
    fn cut(&self) {
        let _ = (&self.1).write_all(b"\n");
    }
}

/// A command with none of the Gateway's own variables but the harmless ones.
pub(crate) fn bare(program: &str) -> Command {
    without_variables(Command::new(program))
}

fn without_variables(mut command: Command) -> Command {
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(inherited);
    command
}

impl Server {
    pub(crate) fn start(
        argv: &[String],
        env: &Filled,
        folder: &Path,
        hidden: &[PathBuf],
        redactor: Arc<Redactor>,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let tether = io::pipe().map(|(from, to)| Arc::new(Tether(from, to)))?;
        let mut keeper = bare("/bin/sh")
            .args(["-c", KEEPER])
            .process_group(0)
            .stdin(tether.0.try_clone()?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let group = keeper.id().and_then(|id| id.try_into().ok()).ok_or(io::ErrorKind::NotFound)?;
        let mut child = without_variables(runbooks_sandbox::hiding(program, hidden).into())
            .args(arguments)
            .envs(env.iter().map(|(name, value)| (name, value.as_str())))
            .current_dir(folder)
            .process_group(group)
            .kill_on_drop(true)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let ((from, to), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let held = tether.clone();
        tokio::spawn(async move {
            tokio::select! {
                // What it leaves behind could hold its output open, and so hide its death.
                _ = child.wait() => held.cut(),
                _ = keeper.wait() => {}
            }
        });
        Ok((Self { tether, complaint: tokio::spawn(tail(stderr, redactor)) }, from, to))
    }

    /// Ends it, and gives the last that it wrote to stderr, fit to be shown.
    pub(crate) async fn last_words(mut self) -> Option<String> {
        self.tether.cut();
        let said = tokio::time::timeout(Duration::from_secs(1), &mut self.complaint).await;
        let said =
            text::escape_line(String::from_utf8_lossy(&said.ok()?.ok()?).trim()).into_owned();
        Some(said).filter(|said| !said.is_empty())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.tether.cut();
    }
}

/// Redacts before it shortens, since half of a secret would not be recognised.
async fn tail(mut stderr: ChildStderr, redactor: Arc<Redactor>) -> Vec<u8> {
    let (mut redaction, mut kept, mut chunk) = (redactor.stream(), Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        kept.extend(redaction.push(&chunk[..count]));
        kept.drain(..kept.len().saturating_sub(COMPLAINT_BYTES));
    }
    [kept, redaction.finish()].concat()
}
