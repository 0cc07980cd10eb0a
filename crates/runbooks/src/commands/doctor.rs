//! `doctor`: what this machine enforces, found by trying it, and whether the home is usable.

use std::path::Path;
use std::time::Duration;

use runbooks_agent::hook::SettingsFile;
use runbooks_record::{Code, Profile};
use runbooks_runtime::{Environment, Home, Runs};
use runbooks_sandbox::{
    Confinement, Ending, Exit as StepExit, Files, Guardian, Launch, Programs, Progress, Running,
    Shortfall,
};
use serde::Serialize;
use serde_json::json;

use crate::cli::Format;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

const SHELL: &str = "/bin/sh";
const UNDECLARED: &str = "/usr/bin/env";

/// Prints a word for each thing that it manages to do. `$1` is hidden.
const TRIAL: &str = r#"echo began; for entry in "$1"/*; do [ -f "$entry" ] && (: <"$entry") && echo read; done
"$0" >/dev/null && echo executed; exit 0"#;

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    detail: String,
    fix: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Runs go ahead, with less protection.
    Warning,
    /// Runs are refused, or their steps cannot start, or an installed hook does not run.
    Error,
}

impl Check {
    fn new(name: &'static str, status: Status, detail: &str, fix: &str) -> Self {
        Self { name, status, detail: detail.into(), fix: fix.into() }
    }

    fn of(name: &'static str, outcome: Result<String, Failure>) -> Self {
        match outcome {
            Ok(detail) => Self::new(name, Status::Ok, &detail, ""),
            Err(failure) => {
                Self::new(name, Status::Error, &failure.problem.message, &failure.problem.fix)
            }
        }
    }
}

pub(super) fn doctor(format: Format) -> Result<Exit, Failure> {
    let home = super::home()?;
    let enforcement = runbooks_sandbox::probe();
    let mut checks = Vec::from(check_home(&home));
    let profile = match &enforcement.shortfall {
        Some(Shortfall { why, fix }) => {
            checks.push(Check::new(
                "landlock",
                Status::Warning,
                &format!("{why}, so nothing is hidden from steps or local MCP servers"),
                fix,
            ));
            Profile::P2
        }
        None => {
            let version = format!("version {}", enforcement.landlock_abi);
            checks.push(Check::new("landlock", Status::Ok, &version, ""));
            checks.push(Check::of("trial", trial(&home)));
            Profile::P3
        }
    };
    checks.extend(enforcement.notes.iter().map(|it| Check::new("kernel", Status::Warning, it, "")));
    checks.extend([check_sandbox(), check_limits()]);
    checks.extend(SettingsFile::in_use().iter().flat_map(check_hook));

    if format.json {
        let abi = enforcement.landlock_abi;
        ui::print_json(&json!({"profile": profile, "landlock_abi": abi, "checks": checks}));
    } else {
        print(profile, &checks);
    }
    let is_broken = checks.iter().any(|check| check.status == Status::Error);
    Ok(if is_broken { Exit::Failed } else { Exit::Success })
}

fn check_home(home: &Home) -> [Check; 3] {
    let place = |path: &Path, absent: &str| match path.exists() {
        true => path.display().to_string(),
        false => format!("there is no {}, so {absent}", path.display()),
    };
    let journal = Runs::open(home.clone(), Environment::of_this_process(), None);
    let policy = home.policy().map(|_| place(&home.policy_file(), "only --allow allows anything"));
    let signers = home.signers().map(|_| place(&home.signers_file(), "nobody can sign approvals"));
    [
        ("journal", journal.map(|_| home.journal_file().display().to_string())),
        ("policy", policy),
        ("signers", signers),
    ]
    .map(|(name, outcome)| Check::of(name, outcome.map_err(Failure::from)))
}

/// Only a warning, since runbooks need no Sandbox.
fn check_sandbox() -> Check {
    match runbooks_sandbox::self_test() {
        Ok(mechanism) => {
            let detail = format!("built with {mechanism}, and it passed its test from inside");
            Check::new("sandbox", Status::Ok, &detail, "")
        }
        Err(Shortfall { why, fix }) => {
            Check::new("sandbox", Status::Warning, &format!("no Runner can run: {why}"), &fix)
        }
    }
}

fn check_limits() -> Check {
    match runbooks_sandbox::controllers() {
        Ok(held) if held.len() == 3 => Check::new(
            "limits",
            Status::Ok,
            "cgroup v2 holds a Sandbox's memory, processes and CPU",
            "",
        ),
        Ok(held) => {
            let detail = format!(
                "cgroup v2 holds a Sandbox with only these controllers: {}",
                held.join(", ")
            );
            Check::new(
                "limits",
                Status::Warning,
                &detail,
                "have `cpu`, `memory` and `pids` delegated, as with `Delegate=yes`",
            )
        }
        Err(Shortfall { why, fix }) => {
            let detail = format!(
                "a Sandbox's memory and processes are counted every 20 ms, and its CPU is not limited: {why}"
            );
            Check::new("limits", Status::Warning, &detail, &fix)
        }
    }
}

fn check_hook(file: &SettingsFile) -> Vec<Check> {
    let (path, faults) = (file.path.display(), file.faults());
    if faults.is_empty() && file.has_hook() {
        let detail = format!("{path}: {} gets P1 through it", file.client.title());
        return vec![Check::new("hook", Status::Ok, &detail, "")];
    }
    let checks = faults.into_iter().map(|fault| {
        let status = if fault.is_fatal { Status::Error } else { Status::Warning };
        Check::new("hook", status, &format!("{path}: {}", fault.what), fault.fix)
    });
    checks.collect()
}

/// Starts a confined step that tries an undeclared program, and the files beside the journal.
fn trial(home: &Home) -> Result<String, Failure> {
    let failure = |why: String| {
        Failure::new(Code::Trial, why, "set RUNBOOKS_LANDLOCK_ABI=0 to run unconfined, at P2")
    };
    let (shell, root, journal) = (Path::new(SHELL), Path::new("/"), home.journal_file());
    let state = journal.parent().unwrap_or(&journal);
    let (programs, files) =
        (&Programs::only([shell]), Files { hidden: vec![state.into()], ..Files::default() });
    let launch = Launch {
        program: shell,
        argv: &["sh", "-c", TRIAL, UNDECLARED, &state.to_string_lossy()].map(String::from),
        env: &[],
        cwd: root,
        stdin: &[],
        timeout: Duration::from_secs(30),
        confinement: Some(Confinement { programs, files: Some(&files) }),
        ending: Ending::default(),
    };
    let unstarted = |why| failure(format!("a confined step cannot start: {why}"));
    let mut guardian = Guardian::start(None).map_err(|why| unstarted(why.to_string()))?;
    let mut process = guardian.launch(&launch).map_err(|why| unstarted(why.to_string()))?;
    let mut managed = Vec::new();
    let ended = loop {
        match process.next(Duration::MAX) {
            Progress::Stdout(bytes) => managed.extend(bytes),
            Progress::Ended(ended) => break ended,
            Progress::Stderr(_) | Progress::Quiet => {}
        }
    };
    match (ended.exit, &*String::from_utf8_lossy(&managed)) {
        (StepExit::NotStarted(why), _) => Err(unstarted(why)),
        (StepExit::Stopped, "began\n") if ended.refused.is_some() => {
            Ok("a step was refused the journal, and stopped at an undeclared program".into())
        }
        (StepExit::Code(0), "began\n") => {
            Ok("a step was refused the journal and an undeclared program".into())
        }
        (exit, words) => Err(failure(format!("a confined step printed {words:?} ({exit:?})"))),
    }
}

fn print(profile: Profile, checks: &[Check]) {
    let mut page = Page::stdout();
    for check in checks {
        let tone = match check.status {
            Status::Ok => Tone::Plain,
            Status::Warning => Tone::Caution,
            Status::Error => Tone::Bad,
        };
        page.field_in(tone, check.name, &check.detail);
        if !check.fix.is_empty() {
            page.field("", &format!("fix: {}", check.fix));
        }
    }
    let meaning = match profile {
        Profile::P3 => "the kernel holds each step to the programs that it declares",
        _ => "every command is checked before it starts, but not what it goes on to start",
    };
    page.blank().span(Tone::Strong, &format!("`run` gets {profile} here"));
    page.span(Tone::Plain, &format!(": {meaning}.")).end();
    page.print();
}
