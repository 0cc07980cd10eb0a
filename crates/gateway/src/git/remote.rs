//! Where a `git` system's repository is, and the credentials that reach it.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use runbooks_record::tools::Git;
use runbooks_record::{Problem, text};
use tempfile::{NamedTempFile, TempDir};
use tokio::process::Command;
use zeroize::Zeroizing;

use super::program::{self, Output};
use crate::credentials::{self, Credentials, Filled};
use crate::{Place, process};

/// How this machine reaches others, and whom it trusts.
const NETWORK: [&str; 12] = [
    "http_proxy",
    "https_proxy",
    "HTTPS_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "no_proxy",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "SSH_AUTH_SOCK",
];
/// A redirect would be sent the headers too.
const HTTP: [(&str, &str); 3] =
    [("http.followRedirects", "false"), ("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "120")];
const SSH: &str = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o UpdateHostKeys=no \
    -o ConnectTimeout=15 -o ServerAliveInterval=15 -o ControlPath=none";
const REPLY: (usize, &str) = (16 << 20, "the remote said more than 16 MiB");

pub struct Remote {
    /// A URL, or the git folder of a repository on this machine.
    address: OsString,
    is_local: bool,
    headers: Filled,
    ssh_key: Option<Zeroizing<String>>,
    known_hosts: Vec<String>,
    scratch: PathBuf,
}

impl Remote {
    pub async fn open(
        git: &Git,
        place: &Place<'_>,
        secrets: &Credentials,
    ) -> Result<Self, Problem> {
        let headers = credentials::fill(&git.headers, secrets)?;
        crate::web::headers(&headers).map_err(|why| Problem::new(why, "remove it"))?;
        Ok(Self {
            address: match git.url() {
                Some(url) => url.into(),
                None => find(git, place.catalog).await?,
            },
            is_local: git.url().is_none(),
            headers,
            ssh_key: git
                .ssh_key
                .as_ref()
                .map(|key| credentials::value(key, secrets))
                .transpose()?,
            known_hosts: git.known_hosts.clone(),
            scratch: place.scratch.into(),
        })
    }

    pub(super) fn git_dir(&self) -> Option<&Path> {
        self.is_local.then(|| Path::new(&self.address))
    }

    /// Its branches and tags. What the repository at `known` has is not fetched again.
    pub(super) async fn copy(
        &self,
        known: Option<&Path>,
        patience: Duration,
    ) -> Result<TempDir, String> {
        let copy = self.in_scratch(|folder| tempfile::tempdir_in(folder))?;
        let known = known.map(|known| format!("--reference-if-able={}", known.display()));
        let clone = Vec::from_iter(
            ["clone", "--quiet", "--bare", "--template="].into_iter().chain(known.as_deref()),
        );
        self.run(copy.path(), &clone, &["."], patience).await?.success().map(|_| copy)
    }

    pub(super) async fn update(&self, copy: &Path, patience: Duration) -> Result<(), String> {
        let all = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        self.run(copy, &["fetch", "--quiet", "--prune"], &all, patience).await?.success().map(drop)
    }

    /// Runs git in `git_dir`, with the address between the `verb` and the `refs`.
    pub(crate) async fn run(
        &self,
        git_dir: &Path,
        verb: &[&str],
        refs: &[&str],
        patience: Duration,
    ) -> Result<Output, String> {
        let mut command = program::within(git_dir);
        command.envs(NETWORK.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("GIT_ALLOW_PROTOCOL", "http:https:ssh:git:file");
        self.add_headers(&mut command);
        let _files = self.add_ssh(&mut command)?;
        command.args(verb);
        if self.is_local {
            // The operator's own settings have passed it already, and are not read here.
            let service = if verb[0] == "push" { "receive-pack" } else { "upload-pack" };
            command.arg(format!("--{service}=git -c safe.directory='*' {service}"));
        }
        command.arg("--").arg(&self.address).args(refs);
        program::run(command, patience, REPLY).await.map(with_fix)
    }

    /// In variables, since any user can read arguments.
    fn add_headers(&self, command: &mut Command) {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| ("http.extraHeader", format!("{name}: {}", **value)));
        let settings =
            Vec::from_iter(HTTP.map(|(key, value)| (key, value.into())).into_iter().chain(headers));
        command.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (number, (key, value)) in settings.into_iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{number}"), key)
                .env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
    }

    /// ssh takes a key only from a file, which lasts as long as what this gives.
    fn add_ssh(&self, command: &mut Command) -> Result<Vec<NamedTempFile>, String> {
        let (mut ssh, mut files) = (String::from(SSH), Vec::new());
        let known_hosts = Some(self.known_hosts.join("\n")).filter(|lines| !lines.is_empty());
        for (text, option, alone) in [
            (self.ssh_key.as_deref(), "IdentityFile", "IdentitiesOnly=yes -o IdentityAgent=none"),
            (known_hosts.as_ref(), "UserKnownHostsFile", "GlobalKnownHostsFile=/dev/null"),
        ] {
            let Some(text) = text else { continue };
            let file = self.in_scratch(|folder| {
                let mut file = NamedTempFile::new_in(folder)?;
                writeln!(file, "{text}").map(|()| file)
            })?;
            let setting =
                format!("{option}=\"{}\"", file.path().to_string_lossy().replace('%', "%%"));
            ssh += &format!(" -o {} -o {alone}", text::shell_word(&setting));
            files.push(file);
        }
        command.env("GIT_SSH_COMMAND", ssh);
        Ok(files)
    }

    fn in_scratch<T>(&self, make: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, String> {
        let made = std::fs::create_dir_all(&self.scratch).and_then(|()| make(&self.scratch));
        made.map_err(|why| format!("cannot write in {}: {why}", self.scratch.display()))
    }
}

/// Git's own words for these name no cause that a definition could mend.
fn with_fix(mut output: Output) -> Output {
    for (words, fix) in [
        (
            "terminal prompts disabled",
            "It wants a credential, or refused the one in `headers`; a `basic` secret holds USER:TOKEN.",
        ),
        ("Host key verification failed", "Put the host's key under `knownHosts`."),
        ("Permission denied (publickey", "It wants an `sshKey`, or refused that one."),
        (
            "returned error: 30",
            "No redirect is followed, so give the final URL, which may end in `.git`.",
        ),
    ] {
        if output.complaint.contains(words) {
            output.complaint += &format!(". {fix}");
        }
    }
    output
}

async fn find(git: &Git, catalog: &Path) -> Result<OsString, Problem> {
    let start = catalog.join(git.repository.as_deref().unwrap_or("."));
    let fail = |why: String| {
        let message = format!("there is no git repository at {}: {why}", start.display());
        Problem::new(
            message,
            "give its URL, or its path from the catalog's folder, as `repository`",
        )
    };
    let start = start.canonicalize().map_err(|why| fail(why.to_string()))?;
    // This alone reads the operator's settings, as they say whose repositories are safe.
    let mut command = process::bare("git");
    command.args(["rev-parse", "--absolute-git-dir"]).current_dir(&start).stdin(Stdio::null());
    if let (Some(_), Some(above)) = (&git.repository, start.parent()) {
        command.env("GIT_CEILING_DIRECTORIES", above);
    }
    let found = program::bytes(command, crate::CALL_PATIENCE).await.map_err(fail)?;
    Ok(OsStr::from_bytes(found.strip_suffix(b"\n").unwrap_or(&found)).into())
}
