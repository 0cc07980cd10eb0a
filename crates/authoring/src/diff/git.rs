//! A revision's files, copied from git's objects into a folder of our own.
//!
//! Only `rev-parse`, `ls-tree` and `cat-file` are used. They run no hook and no filter, and leave
//! the working tree and the index alone.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use runbooks_catalog::registry::{Kind, server};
use runbooks_catalog::source::{RUNBOOKS, SETTINGS, Source};
use runbooks_record::tools::System;
use runbooks_record::{Code, Problem, limits};
use tempfile::TempDir;

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 200_000;
/// What the folder of a runbook or a Runner may hold.
const OF_A_FOLDER: [&str; 8] = [
    "runbook.yaml",
    "runbook.yml",
    "runbook.json",
    "runner.json",
    "upstream.json",
    "versions",
    "reviews",
    "rehearsals",
];

pub(super) struct Snapshot {
    folder: TempDir,
    revision: String,
    /// The copy of what was asked for. There is none if the revision has no catalog yet.
    pub(super) path: Option<PathBuf>,
    /// Why some files were not copied.
    pub(super) unread: Vec<String>,
}

struct Blob {
    is_file: bool,
    id: String,
    size: u64,
    path: PathBuf,
}

impl Snapshot {
    /// `typed` is `REV` or `REV:path`.
    pub(super) fn of(typed: &str) -> Result<Self, Problem> {
        let (revision, path) = match typed.split_once(':') {
            Some((revision, path)) => (revision, Some(path)),
            None => (typed, None),
        };
        let tree = format!("{revision}^{{tree}}");
        let tree = git(&["rev-parse", "--verify", "--end-of-options", &tree]).map_err(|why| {
            let message =
                format!("`{typed}` is not a pinned reference, a path or a git revision ({why})");
            let fix = "write PUBLISHER/SLUG@VERSION, a path that exists, REV or REV:path";
            Code::NotFound.because(message, fix)
        })?;
        let listing = ["ls-tree", "-r", "-l", "-z", "--full-tree", &String::from_utf8_lossy(&tree)];
        let listing = git(&listing).map_err(failed)?;
        let blobs = Vec::from_iter(listing.split(|&byte| byte == 0).filter_map(Blob::parse));
        let here = git(&["rev-parse", "--show-prefix"]).map_err(failed)?;
        let here = Path::new(OsStr::from_bytes(&here));
        let wanted = match path {
            Some(path) => resolve(here, path)
                .filter(|path| blobs.iter().any(|blob| blob.path.starts_with(path)))
                .ok_or_else(|| {
                    let fix = "give its path from the repository's top, or from here with `./`";
                    Code::NotFound.because(format!("`{revision}` has no `{path}`"), fix)
                })?,
            None => catalog(here, &blobs)?,
        };
        let parts = parts(&wanted);
        let embedded = embedded(&wanted, &blobs);
        let (read, mut rest): (Vec<_>, Vec<_>) = blobs.into_iter().partition(|blob| {
            blob.path == wanted
                || embedded.contains(&blob.path)
                || parts.iter().any(|it| blob.path.starts_with(it))
        });
        let (files, others): (Vec<_>, Vec<_>) = read.into_iter().partition(|blob| blob.is_file);
        check_limits(typed, &files)?;

        // Resolved, so that every message names it in the one way that `relabel` knows.
        let folder = std::env::temp_dir().canonicalize().and_then(tempfile::tempdir_in);
        let folder = folder.map_err(failed)?;
        copy(&files, folder.path()).map_err(failed)?;
        keep_servers(&mut rest, &files, folder.path());
        check_limits(typed, &rest)?;
        copy(&rest, folder.path()).map_err(failed)?;
        let unread = others.iter().map(|blob| {
            let path = blob.path.display();
            format!("{revision}:{path} is a link or a submodule, so what it holds was not compared")
        });
        let path = Some(folder.path().join(wanted)).filter(|it| !files.is_empty() && it.exists());
        Ok(Self { folder, revision: revision.into(), path, unread: unread.collect() })
    }

    /// `message`, with our copies called what git calls them.
    pub(super) fn relabel(&self, message: &str) -> String {
        let ours = format!("{}/", self.folder.path().display());
        message.replace(&ours, &format!("{}:", self.revision))
    }
}

impl Blob {
    /// Reads `MODE TYPE ID SIZE<tab>PATH`.
    fn parse(entry: &[u8]) -> Option<Self> {
        let (about, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
        let about = Vec::from_iter(str::from_utf8(about).ok()?.split_whitespace());
        let [mode, _, id, size] = about[..] else { return None };
        let path = PathBuf::from(OsStr::from_bytes(&path[1..]));
        // A crafted tree can hold `..`, which must not lead out of our folder.
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        let is_file = mode.starts_with("100") && is_plain;
        Some(Self { is_file, id: id.into(), size: size.parse().unwrap_or(0), path })
    }
}

/// As in git, a path starts at the top unless it starts with `./` or `../`.
fn resolve(here: &Path, typed: &str) -> Option<PathBuf> {
    let mut parts = Path::new(typed).components().peekable();
    let is_relative = matches!(parts.peek(), Some(Component::CurDir | Component::ParentDir));
    let mut path = if is_relative { here.to_owned() } else { PathBuf::new() };
    for part in parts {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

/// The catalog that we are in, or else the revision's only one.
fn catalog(here: &Path, blobs: &[Blob]) -> Result<PathBuf, Problem> {
    let mut upwards = here.ancestors().enumerate();
    let around =
        upwards.find(|(up, _)| Source::is_at(Path::new(&format!("./{}", "../".repeat(*up)))));
    if let Some((_, root)) = around {
        return Ok(root.into());
    }
    let mut settings = blobs.iter().filter(|blob| blob.path.ends_with(SETTINGS));
    match (settings.next().and_then(|blob| blob.path.parent()), settings.next()) {
        (Some(root), None) => Ok(root.into()),
        _ => Err(Code::Usage.because(
            "cannot tell which folder of this repository is the catalog",
            "name it, as in `REV:path`, or run this inside it",
        )),
    }
}

/// All that reading `wanted` may look at: its own folder, and any catalog that it lies in.
fn parts(wanted: &Path) -> Vec<PathBuf> {
    let of_a_catalog = [&Kind::ALL.map(Kind::folder)[..], &[RUNBOOKS, SETTINGS]].concat();
    let mut parts = Vec::new();
    for (up, above) in wanted.ancestors().enumerate() {
        let inner = Vec::from_iter(of_a_catalog.iter().map(|part| above.join(part)));
        if up == 0 || inner.iter().any(|part| wanted.starts_with(part)) {
            parts.extend(inner);
        }
        if up <= 1 {
            parts.extend(OF_A_FOLDER.map(|part| above.join(part)));
        }
    }
    parts
}

/// The files that a runbook at `wanted` embeds. In a catalog they are among its [`parts`] anyway.
fn embedded(wanted: &Path, blobs: &[Blob]) -> Vec<PathBuf> {
    let is_it = |blob: &&Blob| {
        blob.path == wanted || OF_A_FOLDER[..3].iter().any(|name| blob.path == wanted.join(name))
    };
    let named_by = |blob: &Blob| {
        let names =
            runbooks_record::files_named(&git(&["cat-file", "blob", &blob.id]).unwrap_or_default());
        Vec::from_iter(names.iter().map(|name| blob.path.with_file_name(name)))
    };
    blobs
        .iter()
        .filter(is_it)
        .filter(|blob| blob.size <= limits::FILE_BYTES as u64)
        .flat_map(named_by)
        .collect()
}

/// Keeps those of `rest` that may be the source of an MCP server, by the definitions in `copied`.
fn keep_servers(rest: &mut Vec<Blob>, copied: &[Blob], copies: &Path) {
    let mut started = Vec::new();
    for Blob { path, .. } in copied {
        let tools = path.parent().filter(|folder| folder.ends_with(Kind::Tool.folder()));
        let Some((root, name)) = tools.and_then(Path::parent).zip(path.file_stem()) else {
            continue;
        };
        let bytes = fs::read(copies.join(path)).unwrap_or_default();
        let system = System::read(&bytes, &name.to_string_lossy()).value;
        started.extend(system.iter().flat_map(server::named).map(|it| (root, root.join(it))));
    }
    started.retain(|(_, path)| copied.iter().chain(&*rest).any(|blob| blob.path.starts_with(path)));
    rest.retain(|blob| {
        let is_wanted = |(root, path): &(&Path, PathBuf)| {
            blob.path == *path || (blob.path.starts_with(root) && server::may_be_source(&blob.path))
        };
        blob.is_file && blob.size <= limits::FILE_BYTES as u64 && started.iter().any(is_wanted)
    });
}

fn check_limits(typed: &str, files: &[Blob]) -> Result<(), Problem> {
    let message = match files.iter().find(|file| file.size > limits::FILE_BYTES as u64) {
        Some(file) => format!("{} in `{typed}` is past the limit of 16 MiB", file.path.display()),
        None if files.len() > MOST_FILES => format!("`{typed}` is past the limit of 200,000 files"),
        None if files.iter().map(|file| file.size).sum::<u64>() > MOST_BYTES => {
            format!("`{typed}` is past the limit of 1 GiB")
        }
        None => return Ok(()),
    };
    Err(Code::Limit.because(message, "check the revision out, and compare the folders"))
}

fn copy(files: &[Blob], to: &Path) -> io::Result<()> {
    let mut git = command(&["cat-file", "--batch"]);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let pipes = git.stdin.take().zip(git.stdout.take().map(BufReader::new));
    let copied = pipes.ok_or(io::ErrorKind::BrokenPipe.into()).and_then(|(mut ask, mut reply)| {
        files.iter().try_for_each(|file| {
            ask.write_all(format!("{}\n", file.id).as_bytes())?;
            let mut header = String::new();
            reply.read_line(&mut header)?;
            if header != format!("{} blob {}\n", file.id, file.size) {
                return Err(io::Error::other(format!("{} is missing", file.path.display())));
            }
            let path = to.join(&file.path);
            fs::create_dir_all(path.parent().unwrap_or(to))?;
            io::copy(&mut reply.by_ref().take(file.size), &mut fs::File::create_new(path)?)?;
            reply.read_exact(&mut [0])
        })
    });
    git.wait().and(copied)
}

fn command(arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.args(["--no-replace-objects", "-c", "core.fsmonitor=false"]).args(arguments);
    git
}

/// What git printed, less the last newline; or the first line of its complaint.
fn git(arguments: &[&str]) -> Result<Vec<u8>, String> {
    let output = command(arguments).output().map_err(|why| format!("cannot start git: {why}"))?;
    if output.status.success() {
        return Ok(output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout).into());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(format!("git: {}", complaint.lines().next().unwrap_or("it failed")))
}

fn failed(why: impl std::fmt::Display) -> Problem {
    let fix = "check the repository with `git fsck`, and the space in the temporary folder";
    Code::Git.because(format!("cannot read the revision: {why}"), fix)
}
