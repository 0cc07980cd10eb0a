//! From a permitted call to the process that carries it out.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io};

use runbooks_command::{Analysis, Bash, Interpreter, Knowledge, Need, stopping_at_failure};
use runbooks_record::{Action, Capability, Step};
use runbooks_sandbox::{Confinement, Ending, Files, Launch, Limits, Mount, Programs, Sandbox};
use runbooks_supervisor::{Command, Order, RunsIn};
use tempfile::TempDir;
use zeroize::Zeroizing;

use super::Driver;
use crate::programs::Rights;
use crate::variables::Revealed;
use crate::{snapshot, ssh, variables};

/// For the far side's own grace to run out, and for ssh to hear of it.
const REMOTE_MARGIN: Duration = Duration::from_secs(3);

/// A command as it was last looked at.
pub(super) struct Examined {
    pub(super) analysis: Analysis,
    pub(super) rights: Rights,
    /// It says that it only reads, and analysis cannot tell.
    pub(super) is_unverified: bool,
}

/// A process's arguments, variables and input, with any secrets in place.
pub(super) struct Prepared {
    program: PathBuf,
    argv: Vec<String>,
    env: Vec<(OsString, OsString)>,
    cwd: PathBuf,
    stdin: Zeroizing<String>,
    timeout: Duration,
    grace: Duration,
    pub(super) host: Option<String>,
    /// A command that learns whether that host is there, if it is to be asked first.
    pub(super) knock: Option<Vec<String>>,
    keeps_running: bool,
    background: Vec<String>,
    /// Absent for a step that is not confined.
    programs: Option<Programs>,
    files: Option<Files>,
    mounts: Vec<Mount>,
    /// The one place outside the run's folder where a step that is held to reading may write.
    scratch: Option<TempDir>,
}

impl Driver<'_> {
    pub(super) fn prepare(
        &mut self,
        order: &Order,
        examined: &Examined,
        secrets: &Revealed,
    ) -> io::Result<Prepared> {
        let start = self.ledger.run().start();
        let (place, step, call) = (&*start.environment, order.step(), &order.call);
        let (mut own, stdin) = call
            .reveal(&|name| secrets.get(name).map(|value| value.to_string()).unwrap_or_default());
        let mut stdin = Zeroizing::new(stdin.unwrap_or_default());
        let folder = place.files_folder(order.runbook(), &start.run, call.host.is_some());
        let Bash { mut argv, env: for_bash } =
            command_line(&call.command, step, &folder, &self.policy.knowledge);
        own.extend(for_bash);
        let rights = &examined.rights;
        let mut env = variables::for_call(place, step, &rights.variables, &own, secrets, self.env);

        let files = self.work.with_file_name("files").join(runbooks_record::file_name(&folder));
        let mut grace = step.time_to_stop();
        if let Some(host) = &call.host {
            let declared = step.capabilities.iter().filter_map(Capability::variable);
            let value = |name: &str| {
                env.iter().find(|(given, _)| given == name).map(|(name, value)| {
                    (name.to_string_lossy().into(), value.to_string_lossy().into())
                })
            };
            own.extend(declared.filter_map(value));
            let files = step.files_in_use().next().and(Some((&*folder, &*step.embedded)));
            (argv, stdin) = ssh::Remote {
                argv: &argv,
                env: &own,
                cwd: call.cwd.as_deref(),
                stdin: &stdin,
                files,
                grace,
            }
            .through_ssh(host);
            env = variables::for_call(
                place,
                step,
                &rights.variables,
                &BTreeMap::new(),
                secrets,
                self.env,
            );
            grace += REMOTE_MARGIN;
        } else {
            lay_out(&step.embedded, &files)?;
            self.run()
                .own_folder()
                .iter()
                .try_for_each(|name| make_own_folder(&self.work.join(name)))?;
        }

        let name = argv.first().map_or("", String::as_str);
        // Only Debian's PostgreSQL wrapper knows what these mean, so it must not be passed over.
        let picks_cluster = env.iter().any(|(name, _)| name == "PGCLUSTER")
            || argv.iter().any(|word| word.starts_with("--cluster"));
        let recorded = place
            .programs
            .get(name)
            .map(|program| if picks_cluster { &program.path } else { &program.start });
        let program = recorded
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
            .or_else(|| rights.locate(name));
        let program = program.ok_or_else(|| io::Error::other(format!("`{name}` was not found")))?;

        let is_confined = start.confinement.applies_to(step);
        let need = rights.lifted.as_ref().map(|lifted| lifted.need);
        let hides = is_confined && need != Some(Need::Mount) && start.mode.runs_in == RunsIn::Host;
        let is_held = hides && need.is_none() && examined.is_unverified && call.host.is_none();
        let scratch = is_held
            .then(|| {
                tempfile::Builder::new()
                    .prefix("runbooks-")
                    .permissions(PermissionsExt::from_mode(0o700))
                    .tempdir()
            })
            .transpose()?;
        if let Some(scratch) = &scratch {
            env.retain(|(name, _)| name != "TMPDIR");
            env.push(("TMPDIR".into(), scratch.path().into()));
        }
        let has_files = !step.embedded.is_empty() && call.host.is_none();
        Ok(Prepared {
            programs: is_confined
                .then(|| self.finder.programs(rights, step, &files, Path::new(&folder))),
            files: hides.then(|| Files {
                looks_inside: need.is_some(),
                hidden: self
                    .hidden
                    .iter()
                    .chain(self.ssh_keys.iter().filter(|_| !rights.connects()))
                    .cloned()
                    .chain(self.connections.folder().filter(|_| call.host.is_none()))
                    .collect(),
                open: Some(self.work.clone()),
                readable: has_files.then(|| files.clone()),
                writes: step.writes(),
                only_in: scratch
                    .iter()
                    .flat_map(|scratch| [scratch.path().into(), self.work.clone()])
                    .collect(),
            }),
            mounts: Vec::from_iter(has_files.then(|| Mount { host: files, inside: folder.into() })),
            cwd: snapshot::working_directory(place, call),
            timeout: order.timeout,
            host: call.host.clone(),
            knock: None,
            keeps_running: step.keeps_running && call.host.is_none(),
            background: rights.background(),
            program,
            argv,
            env,
            stdin,
            grace,
            scratch,
        })
    }
}

impl Prepared {
    pub(super) fn dial(&self) -> Option<ssh::Dial> {
        let (program, env, cwd) = (self.program.clone(), self.env.clone(), self.cwd.clone());
        Some(ssh::Dial {
            host: self.host.clone()?,
            program,
            env,
            cwd,
            programs: self.programs.clone(),
            files: self.files.clone(),
        })
    }

    pub(super) fn share(&mut self, session: &ssh::Session, writes: bool) {
        // A write whose connection fails is in doubt, so a host that is simply down is found first.
        self.knock = self.host.as_deref().filter(|_| writes && !session.is_fresh()).map(ssh::knock);
        self.knock.iter_mut().chain([&mut self.argv]).for_each(|argv| session.share(argv));
    }

    /// Whether the kernel keeps it from changing files.
    pub(super) fn is_held(&self) -> bool {
        self.scratch.is_some()
    }

    pub(super) fn sandbox<'a>(&'a self, work: &'a Path, limits: Limits) -> Sandbox<'a> {
        let Launch { program, argv, env, cwd, stdin, timeout, ending, .. } = self.launch();
        let (programs, mounts) = (self.programs.as_ref(), &self.mounts);
        Sandbox {
            program,
            argv,
            env,
            cwd,
            stdin,
            timeout,
            work,
            in_place: None,
            port: None,
            gateway: None,
            mounts,
            programs,
            ending,
            limits,
        }
    }

    pub(super) fn launch(&self) -> Launch<'_> {
        Launch {
            program: &self.program,
            argv: &self.argv,
            env: &self.env,
            cwd: &self.cwd,
            stdin: self.stdin.as_bytes(),
            timeout: self.timeout,
            confinement: self
                .programs
                .as_ref()
                .map(|programs| Confinement { programs, files: self.files.as_ref() }),
            ending: Ending {
                grace: self.grace,
                by_closing_input: self.host.is_some(),
                keeps_running: self.keeps_running,
                background: &self.background,
            },
        }
    }
}

/// `folder` is where the step's embedded files are.
fn command_line(command: &Command, step: &Step, folder: &str, knowledge: &Knowledge) -> Bash {
    let argv = match command {
        Command::Run(argv) => argv.clone(),
        // An agent expects the shell that it has everywhere else, and reads the output itself.
        Command::Shell(script) if matches!(step.action, Action::Agent(_)) => {
            ["bash", "--noprofile", "--norc", "-c", script].map(String::from).into()
        }
        Command::Shell(script) => {
            return stopping_at_failure(
                script,
                step.expect.as_ref().map_or(&[], |expect| &expect.exit),
                step.writes().then_some(knowledge),
            );
        }
        // Through its interpreter, since the folder's file system may allow no programs.
        Command::Script(words) => {
            let interpreter = step.script().and_then(Interpreter::of).into_iter();
            let start =
                interpreter.flat_map(|named| [named.program].into_iter().chain(named.flags));
            let file = words.first().map(|name| format!("{folder}/{name}"));
            start.map(String::from).chain(file).chain(words.iter().skip(1).cloned()).collect()
        }
        Command::Tool { .. } => Vec::new(),
    };
    Bash { argv, env: Vec::new() }
}

/// Writes the files that are not there as the record has them. The folder above is private.
fn lay_out(embedded: &BTreeMap<String, String>, folder: &Path) -> io::Result<()> {
    // Children share the folder.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for (name, text) in embedded {
        let path = folder.join(name);
        if fs::read(&path).is_ok_and(|held| held == text.as_bytes()) {
            continue;
        }
        let above = path.parent().unwrap_or(folder);
        fs::create_dir_all(above)?;
        // In a Sandbox the step may be another user.
        for made in above.ancestors().take_while(|made| made.starts_with(folder)) {
            fs::set_permissions(made, PermissionsExt::from_mode(0o755))?;
        }
        let _ = fs::remove_file(&path);
        fs::write(&path, text)?;
        fs::set_permissions(
            &path,
            PermissionsExt::from_mode(if text.starts_with("#!") { 0o555 } else { 0o444 }),
        )?;
    }
    Ok(())
}

fn make_own_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
