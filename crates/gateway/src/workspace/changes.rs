//! Taking a checkout's changes into our own repository, as data, and committing them there.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use runbooks_record::limits;
use runbooks_record::tools::Changes;
use runbooks_sandbox::FileKind;

use super::scan::{Scan, is_in_git};
use super::{Workspace, concerns};
use crate::git::PLAIN_DIFF;
use crate::git::program::{self, LONG};

const LESS: &str = "add what is generated to .gitignore, or propose less at once";
/// It is never written: the stream ends by letting go of it.
const STAGED: &str = "refs/workspace/staged";

impl Workspace {
    /// As they are at this moment. What the checkout becomes later does not alter their `tree`.
    pub async fn changes(&self) -> Result<Changes, String> {
        let base = self.base()?;
        let tree = self.stage(&base).await?;
        let compare = |how: &[&str]| {
            self.git(&[&["diff-tree", "-r", "-M"], &PLAIN_DIFF[..], how, &[&base, &tree]].concat())
        };
        let large = format!("the diff is past the limit of 4 MiB that a gate can show; {LESS}");
        let diff = program::run(compare(&["--patch"]), LONG, (limits::DIFF_BYTES, &large))
            .await?
            .success()?;
        let summary =
            program::text(compare(&["--stat=76", "--stat-graph-width=12", "--summary"]), LONG)
                .await?;
        let touched = program::text(compare(&["--no-renames", "--name-only", "-z"]), LONG).await?;
        let mut all = String::new();
        for side in [&base, &tree] {
            all += &self.ask(&["ls-tree", "-r", "-z", "--name-only", side]).await?;
        }
        Ok(Changes {
            hazards: concerns::hazards(touched.split('\0'), all.split('\0')),
            cautions: concerns::cautions(&diff),
            diff: String::from_utf8_lossy(&diff).into(),
            summary: Vec::from_iter(summary.lines().map(str::trim_start)).join("\n"),
            base,
            tree,
        })
    }

    /// Gives the tree.
    async fn stage(&self, base: &str) -> Result<String, String> {
        let scratch = tempfile::tempdir_in(&self.own).map_err(|why| why.to_string())?;
        let stream = self.scan(false).and_then(|scan| stream(&scan, base, scratch.path()));
        let mut import = self.git(&["fast-import", "--quiet", "--done"]);
        import
            .stdin(stream.map_err(|why| format!("the workspace's changes cannot be read: {why}"))?);
        let commit = program::text(import, LONG).await.map_err(first_line)?;
        // Git refuses here any name that would pass for `.git` on some other file system.
        let mut verify = self.git(&[
            "-c",
            "core.protectHFS=true",
            "-c",
            "core.protectNTFS=true",
            "read-tree",
            &commit,
        ]);
        verify.env("GIT_INDEX_FILE", scratch.path().join("index"));
        program::bytes(verify, LONG).await.map_err(first_line)?;
        self.ask(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// Gives the base and the commit, which depends on nothing but the run and the arguments.
    pub(crate) async fn commit(
        &self,
        tree: &str,
        message: &str,
        author: Option<&str>,
    ) -> Result<(String, String), String> {
        let base = self.base()?;
        if self.ask(&["rev-parse", &format!("{base}^{{tree}}")]).await? == tree {
            return Err(NOTHING.into());
        }
        let (own, date) = (self.own_author(), format!("@{} +0000", self.began.as_second()));
        let (name, address) =
            author.and_then(|it| it.strip_suffix('>')?.split_once(" <")).unwrap_or((own.0, &own.1));
        let mut commit = self.git(&["commit-tree", "-p", &base, "-m", message, tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            commit.envs(
                [("NAME", name), ("EMAIL", address), ("DATE", &date)]
                    .map(|(key, it)| (format!("GIT_{role}_{key}"), it)),
            );
        }
        Ok((base, program::text(commit, LONG).await?))
    }
}

pub const NOTHING: &str = "nothing has changed in the workspace, but for files that git ignores, so there is nothing to propose";

fn first_line(complaint: String) -> String {
    format!(
        "git does not take the workspace's changes: {}",
        complaint.lines().next().unwrap_or_default()
    )
}

/// For `git fast-import`, which prints the commit that it has made of them.
fn stream(scan: &Scan, base: &str, scratch: &Path) -> io::Result<File> {
    let mut out = BufWriter::new(tempfile::tempfile_in(scratch)?);
    write!(out, "commit {STAGED}\nmark :1\ncommitter runbooks <> 0 +0000\ndata 0\nfrom {base}\n")?;
    for path in scan.removed.iter().filter(|path| !is_in_git(path)) {
        writeln!(out, "D {}", quoted(path))?;
    }
    let mut room = limits::PROPOSED_BYTES;
    for (seen, _) in scan
        .changed
        .iter()
        .filter(|(seen, is_ignored)| !is_ignored && seen.kind != FileKind::Folder)
    {
        let (path, mut content) = (&seen.path, Vec::new());
        let about = |why: io::Error| io::Error::other(format!("{}: {why}", path.display()));
        let mode = if seen.kind == FileKind::Link {
            content = scan.tree.link(path).map_err(about)?.into_os_string().into_vec();
            "120000"
        } else {
            scan.tree
                .file(path)
                .and_then(|file| file.take(room + 1).read_to_end(&mut content))
                .map_err(about)?;
            if seen.mode & 0o100 == 0 { "100644" } else { "100755" }
        };
        let large = || {
            about(io::Error::other(format!(
                "the changed files are past the limit of 64 MiB; {LESS}"
            )))
        };
        room = room.checked_sub(content.len() as u64).ok_or_else(large)?;
        write!(out, "M {mode} inline {}\ndata {}\n", quoted(path), content.len())?;
        out.write_all(&content).and_then(|()| writeln!(out))?;
    }
    write!(out, "\nget-mark :1\nreset {STAGED}\n\ndone\n")?;
    let mut file = out.into_inner()?;
    file.rewind().map(|()| file)
}

fn quoted(path: &Path) -> String {
    format!(
        "\"{}\"",
        String::from_iter(path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")))
    )
}
