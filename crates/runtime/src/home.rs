//! The operator's folders: policy, enrolled keys, journal and working directories.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use runbooks_catalog::{Client, Location, Options};
use runbooks_gateway::Workspace;
use runbooks_record::policy::Policy;
use runbooks_record::signature::AllowedSigners;
use runbooks_record::{Code, limits, text};
use runbooks_sandbox::remove_all;
use runbooks_store::{Error, Lease, create_private};
use runbooks_supervisor::Run;

use crate::Environment;

pub(crate) const SCRATCH: &str = "scratch";

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
    /// Holds a folder for each run.
    runs: PathBuf,
}

impl Home {
    /// `RUNBOOKS_HOME`, or else the platform's folders for configuration and state.
    pub fn find(env: &Environment) -> Result<Self, Error> {
        let var = |name| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(home) = var("RUNBOOKS_HOME") {
            let home = std::path::absolute(&home).map_err(Error::file("find", &home))?;
            return Ok(Self::of(home.clone(), home));
        }
        let folder = |name, usual| {
            let usual =
                if cfg!(target_os = "macos") { "Library/Application Support" } else { usual };
            let base = var(name).filter(|path| path.is_absolute());
            let base = base.or_else(|| Some(std::env::home_dir()?.join(usual)));
            base.map(|base| base.join("runbooks")).ok_or_else(|| {
                Code::Home.because(
                    "there is no home folder to keep the policy and the journal in",
                    "set RUNBOOKS_HOME to a folder",
                )
            })
        };
        Ok(Self::of(
            folder("XDG_CONFIG_HOME", ".config")?,
            folder("XDG_STATE_HOME", ".local/state")?,
        ))
    }

    fn of(config: PathBuf, state: PathBuf) -> Self {
        Self { runs: state.join("runs"), config, state }
    }

    /// Gives a node folders of its own, for as long as the file is open, and clears dead nodes' away.
    pub(crate) fn set_apart(&mut self, node: &str) -> Result<File, Error> {
        let nodes = self.state.join("nodes");
        create_private(&nodes)?;
        let turn = File::open(&nodes).map_err(Error::file("open", &nodes))?;
        turn.lock().map_err(Error::file("lock", &nodes))?;
        for other in nodes.read_dir().into_iter().flatten().flatten() {
            if File::open(other.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                let _ = remove_all(&other.path());
            }
        }
        self.runs = nodes.join(node);
        create_private(&self.runs)?;
        let own = File::open(&self.runs).map_err(Error::file("open", &self.runs))?;
        own.lock().map(|()| own).map_err(Error::file("lock", &self.runs))
    }

    /// Tells this home on this host from any other.
    pub fn machine(&self) -> String {
        format!("{}:{}", runbooks_store::host(), self.state.display())
    }

    pub fn policy_file(&self) -> PathBuf {
        self.config.join("policy.yaml")
    }

    pub fn signers_file(&self) -> PathBuf {
        self.config.join("allowed_signers")
    }

    /// A client for the policy's catalogs, and for `chosen` before them.
    pub fn client(
        &self,
        policy: &Policy,
        chosen: Option<&str>,
        offline: bool,
    ) -> Result<Client, Error> {
        let named = policy.catalogs.iter().map(|(publisher, place)| {
            Ok((publisher.clone(), Location::parse(place, &self.config)?))
        });
        Ok(Client::new(Options {
            catalogs: named.collect::<Result<_, Error>>()?,
            chosen: chosen.map(|place| Location::parse(place, Path::new(""))).transpose()?,
            cache: self.state.join("cache"),
            offline,
            signers: self.signers()?,
            now: runbooks_store::now().wall,
        }))
    }

    /// What steps are kept away from.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.config.clone(), self.state.clone()];
        folders.dedup();
        folders
    }

    /// What a relative path in the policy starts from.
    pub(crate) fn config_folder(&self) -> &Path {
        &self.config
    }

    pub fn journal_file(&self) -> PathBuf {
        self.state.join("journal.db")
    }

    pub(crate) fn variables_key_file(&self) -> PathBuf {
        self.state.join("variables.key")
    }

    /// For the clones and keys of a Gateway that belongs to no run.
    pub fn scratch_folder(&self) -> PathBuf {
        self.state.join(SCRATCH)
    }

    pub fn run_folder(&self, run: &str) -> PathBuf {
        self.runs.join(run)
    }

    /// Clears up after a run that is over, or has left this node. Files that its steps left are kept.
    pub(crate) fn clear_run(&self, run: &str) {
        let folder = self.run_folder(run);
        let _ = std::fs::remove_file(folder.join(Lease::FILE));
        let _ = std::fs::remove_dir_all(folder.join("files"));
        let _ = std::fs::remove_dir_all(folder.join(SCRATCH));
        let _ = std::fs::remove_dir(folder.join("work"));
        let _ = std::fs::remove_dir(folder);
    }

    /// As [`Self::clear_run`] for a run that has ended. Its family's folder lasts until its undo has.
    pub(crate) fn clear_after(&self, run: &Run) {
        let start = run.start();
        if start.parent.is_some() {
            let _ = std::fs::remove_dir(self.work_folder(start.origin()).join(&start.run));
        } else if run.undone_by().is_none() {
            if run.undoable().is_empty() {
                Workspace::remove(&self.work_folder(start.origin()));
            }
            self.clear_run(start.origin());
        }
        if start.origin.is_some() {
            self.clear_run(&start.run);
        } else {
            let _ = std::fs::remove_file(self.run_folder(&start.run).join(Lease::FILE));
        }
    }

    /// What a step knows as `run.dir`.
    pub(crate) fn work_folder(&self, run: &str) -> PathBuf {
        self.run_folder(run).join("work")
    }

    pub fn policy(&self) -> Result<Policy, Error> {
        let path = self.policy_file();
        let Some(bytes) = read_if_present(&path)? else { return Ok(Policy::default()) };
        let mut checked = Policy::read(&bytes);
        checked.value.take().ok_or_else(|| {
            let mut errors = checked.located().filter(|(_, finding)| finding.is_error());
            let (line, message, mut fix) = errors
                .next()
                .map(|(line, finding)| (line, finding.message.clone(), finding.fix.clone()))
                .unwrap_or_default();
            for (line, finding) in errors {
                fix.push_str(&format!("\nalso line {line}: {}; {}", finding.message, finding.fix));
            }
            unsound(&path, line, &message, &fix)
        })
    }

    /// The policy's `service` alone, if that much of it can be read.
    pub fn service_policy(&self) -> Option<Policy> {
        Policy::read_service(&read_if_present(&self.policy_file()).ok()??)
    }

    pub fn signers(&self) -> Result<AllowedSigners, Error> {
        self.parse_signers(&self.signers_text()?)
    }

    /// Adds a line to `allowed_signers`. Returns false if it was already there.
    pub fn enrol(&self, line: &str) -> Result<bool, Error> {
        create_private(&self.config)?;
        // Two enrolments at once must not lose one of them.
        let folder = File::open(&self.config).map_err(Error::file("open", &self.config))?;
        folder.lock().map_err(Error::file("lock", &self.config))?;
        let mut all = self.signers_text()?;
        let name_and_key = |line| str::split_whitespace(line).take(3);
        if all.lines().any(|known| name_and_key(known).eq(name_and_key(line))) {
            return Ok(false);
        }
        if !all.is_empty() && !all.ends_with('\n') {
            all.push('\n');
        }
        let all = format!("{all}{line}\n");
        self.parse_signers(&all)?;
        let path = self.signers_file();
        // Follow a link, so that a file kept in a repository stays the one in use.
        let path = path.canonicalize().unwrap_or(path);
        let replace = || {
            let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&self.config))?;
            if let Ok(old) = path.metadata() {
                new.as_file().set_permissions(old.permissions())?;
            }
            new.write_all(all.as_bytes())?;
            new.as_file().sync_all()?;
            new.persist(&path).map(|_| true).map_err(|failure| failure.error)
        };
        replace().map_err(Error::file("write", &path))
    }

    fn signers_text(&self) -> Result<String, Error> {
        let path = self.signers_file();
        let bytes = read_if_present(&path)?.unwrap_or_default();
        text::decode(&bytes).map_err(|why| unsound(&path, 1, &why.message, &why.fix))
    }

    fn parse_signers(&self, text: &str) -> Result<AllowedSigners, Error> {
        AllowedSigners::parse(text)
            .map_err(|why| unsound(&self.signers_file(), why.line, &why.to_string(), &why.fix()))
    }
}

fn unsound(file: &Path, line: usize, message: &str, fix: &str) -> Error {
    Code::Policy.because(format!("{}:{line}: {message}", file.display()), fix).into()
}

/// Only a file that is really absent counts as empty: a broken link to a policy is an error.
fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match runbooks_catalog::files::read_at_most(path, limits::FILE_BYTES) {
        Err(why) if why.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        read => read.map(Some).map_err(Error::file("read", path)),
    }
}
