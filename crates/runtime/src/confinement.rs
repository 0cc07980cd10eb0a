//! What the kernel holds a run's steps to, and the profile that follows.

use std::path::{Path, PathBuf};

use runbooks_record::policy::Policy;
use runbooks_record::{Profile, Record};
use runbooks_supervisor::Confinement;
use runbooks_supervisor::preflight::by_cause;

use crate::secrets::Secrets;
use crate::{Environment, Home};

/// Probes this machine. Every command is started by the driver, so `run` is never below `P2`.
pub(crate) fn assess(record: &Record) -> (Profile, Confinement) {
    let enforcement = runbooks_sandbox::probe();
    let mut gaps = Vec::from_iter(
        enforcement.shortfall.as_ref().map(|lack| format!("{}; {}", lack.why, lack.fix)),
    );
    let commands = record.all_steps().into_iter().filter(|(_, step)| step.action.is_command());
    let causes = commands.filter_map(|(path, step)| match step.host {
        Some(_) => {
            Some(("the command runs on another host, out of this kernel's reach".into(), path))
        }
        None => Some((format!("`cli:{}` cannot work confined", step.raises_privilege()?), path)),
    });
    gaps.extend(by_cause(causes).into_iter().map(|(cause, steps)| format!("in {steps}, {cause}")));
    let profile = if gaps.is_empty() { Profile::P3 } else { Profile::P2 };
    let landlock_abi = enforcement.shortfall.is_none().then_some(enforcement.landlock_abi);
    (profile, Confinement { landlock_abi, sandbox: None, gaps, notes: enforcement.notes })
}

/// The operator's folders, the policy's secrets, and the files of a SQLite `journal` that is elsewhere.
pub fn hidden(home: &Home, policy: &Policy, journal: Option<&Path>) -> Vec<PathBuf> {
    let mut hidden = home.folders();
    for folder in &hidden {
        // Only what exists can be covered. If we cannot create it, neither can a step.
        let _ = runbooks_store::create_private(folder);
    }
    let elsewhere =
        journal.filter(|file| !file.starts_with(home.journal_file().with_file_name("")));
    let beside =
        |file: &Path| ["", "-wal", "-shm"].map(|end| format!("{}{end}", file.display()).into());
    hidden.extend(elsewhere.into_iter().flat_map(beside));
    hidden.extend(Secrets::new(policy.secrets.clone(), home.config_folder().into()).files());
    hidden
}

/// The operator's usual SSH keys, which are hidden from a step that does not connect.
pub fn ssh_keys(env: &Environment) -> Vec<PathBuf> {
    let folder = env.get("HOME").and_then(|home| Path::new(home).join(".ssh").read_dir().ok());
    let is_key = |name: &str| name.starts_with("id_") && !name.ends_with(".pub");
    let files = folder.into_iter().flatten().flatten();
    files
        .filter(|file| file.file_name().to_str().is_some_and(is_key))
        .map(|file| file.path())
        .collect()
}
