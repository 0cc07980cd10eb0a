//! A `git` system: reading its history, and proposing a branch. No working tree is ever looked at.

pub(crate) mod program;
mod propose;
mod remote;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use remote::Remote;
use rmcp::model::{CallToolResult, JsonObject};
use runbooks_record::limits;
use runbooks_record::tools::Git;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::{Workspace, outcome};

pub(crate) const PLAIN_DIFF: [&str; 4] =
    ["--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short"];

/// Fields end in NUL, the one character that none of them can hold.
const COMMIT: &str = "--format=%H%x00%an%x00%aI%x00%s%x00%b";
const TAG: &str = "--format=%(refname:lstrip=2)%00\
    %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)%00\
    %(creatordate:iso-strict)%00%(subject)%00";

pub(crate) struct Repository {
    git: Git,
    remote: Remote,
    patience: Duration,
    /// The run's, if it is a checkout of this system.
    workspace: Option<Arc<Workspace>>,
    /// For a URL: a clone to read, once one has been needed.
    copy: Mutex<Option<TempDir>>,
}

impl Repository {
    pub(crate) fn new(
        git: &Git,
        remote: Remote,
        patience: Duration,
        workspace: Option<Arc<Workspace>>,
    ) -> Self {
        Self { git: git.clone(), remote, patience, workspace, copy: Mutex::default() }
    }

    /// `arguments` have passed the tool's check, and have their defaults.
    pub(crate) async fn call(&self, tool: &str, arguments: &JsonObject) -> CallToolResult {
        let read = async {
            History { git_dir: self.git_dir().await?, patience: self.patience }
                .read(tool, arguments)
                .await
        };
        outcome::result(read.await)
    }

    /// A remote is fetched for each call, since a Gateway may be open for days.
    async fn git_dir(&self) -> Result<PathBuf, String> {
        if let Some(git_dir) = self.remote.git_dir() {
            return Ok(git_dir.into());
        }
        let mut copy = self.copy.lock().await;
        if let Some(copy) = &*copy {
            return self
                .remote
                .update(copy.path(), self.patience)
                .await
                .map(|()| copy.path().into());
        }
        let known = self.workspace.as_ref().map(|workspace| workspace.git_dir());
        Ok(copy.insert(self.remote.copy(known.as_deref(), self.patience).await?).path().into())
    }
}

struct History {
    git_dir: PathBuf,
    patience: Duration,
}

impl History {
    async fn read(&self, tool: &str, arguments: &JsonObject) -> Result<String, String> {
        let given = |name: &str| arguments.get(name).and_then(Value::as_str);
        let text = |name| given(name).unwrap_or_default();
        let commit = |name| format!("{}^{{commit}}", text(name));
        let limit = arguments.get("limit").and_then(Value::as_u64).unwrap_or_default() as usize;
        let changes =
            if arguments.get("stat") == Some(&true.into()) { "--stat" } else { "--patch" };
        let diff = |start: &[&'static str]| [start, &[changes], &PLAIN_DIFF].concat();
        let (path, most) = (given("path"), limit + 1);
        match tool {
            "log" => {
                let (count, since) = (format!("--max-count={most}"), given("since").map(since));
                let mut options = vec!["log", "-z", "--encoding=UTF-8", COMMIT, &count];
                options.extend(since.as_deref());
                let listed = self.git(&options, &[text("range")], path).await?;
                Ok(table(
                    "commits",
                    &["commit", "author", "date", "subject", "body"],
                    &listed,
                    limit,
                ))
            }
            "tags" => {
                let count = format!("--count={most}");
                let order = ["--sort=-version:refname", "--sort=-creatordate"];
                let options = ["for-each-ref", order[0], order[1], TAG, &count, "refs/tags"];
                let listed = self.run(&options).await?;
                Ok(table("tags", &["name", "commit", "date", "subject"], &listed, limit))
            }
            "show" => {
                // Any other way of showing a merge could run the repository's merge drivers.
                let start = ["show", "--format=medium", "--diff-merges=first-parent"];
                self.git(&diff(&start), &[&commit("revision")], path).await
            }
            "diff" => {
                self.git(&diff(&["diff-tree", "-r", "-M"]), &[&commit("from"), &commit("to")], path)
                    .await
            }
            "files" => {
                let options = ["ls-tree", "-r", "--full-tree", "--name-only", "--end-of-options"];
                self.run(&[&options[..], &[&commit("revision")], path.as_slice()].concat()).await
            }
            "file" => {
                let blob = format!("{}:{}", commit("revision"), text("path"));
                let content = self.run(&["cat-file", "blob", "--end-of-options", &blob]).await?;
                if content.contains('\0') {
                    Err("the file is not text".into())
                } else {
                    Ok(content)
                }
            }
            _ => Err(format!("git has no tool `{tool}`")),
        }
    }

    /// Keeps revisions from being read as options or paths, and the path as either.
    async fn git(
        &self,
        options: &[&str],
        revisions: &[&str],
        path: Option<&str>,
    ) -> Result<String, String> {
        self.run(&[options, &["--end-of-options"], revisions, &["--"], path.as_slice()].concat())
            .await
    }

    async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = program::within(&self.git_dir);
        command.args(arguments);
        let large =
            "the result is past the limit of 1 MiB; narrow it with `path`, `stat` or `limit`";
        let output = program::run(command, self.patience, (limits::VALUE_BYTES, large)).await?;
        Ok(String::from_utf8_lossy(&output.success()?).into())
    }
}

/// Git would take a bare date to mean the present time of day.
fn since(typed: &str) -> String {
    let midnight = if typed.contains(['T', ' ']) { "" } else { "T00:00:00Z" };
    format!("--since={typed}{midnight}")
}

fn table(name: &str, columns: &[&str], listed: &str, limit: usize) -> String {
    let fields: Vec<_> = listed.split('\0').map(str::trim).collect();
    let rows = fields.chunks_exact(columns.len());
    let more = rows.len() > limit;
    let row = |row: &[&str]| Value::from_iter(columns.iter().copied().zip(row.iter().copied()));
    json!({ name: Value::from_iter(rows.take(limit).map(row)), "more": more }).to_string()
}
