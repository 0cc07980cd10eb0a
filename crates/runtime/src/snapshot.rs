//! Looking at what a gated command would act on: once for the gate, and again before it starts.

mod targets;

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use runbooks_command::Trace;
use runbooks_record::{Digest, Step, file_name};
use runbooks_supervisor::{Call, Command, Run, RunEnvironment, RunsIn, Snapshot, Start, Work};
use sha2::{Digest as _, Sha256};
pub(crate) use targets::target;

use crate::target::{Target, usual};
use crate::variables;

/// A larger file is known by its inode, size and times, so that a gate opens without delay.
const MOST_HASHED: u64 = 64 << 20;

/// These do not read the files that they are given. A log that is still growing must not void
/// the approval to truncate it, so only the file's identity is bound.
const IGNORE_CONTENT: [&str; 8] =
    ["rm", "unlink", "shred", "truncate", "mv", "chmod", "chown", "chgrp"];

/// The snapshot of the whole attempt that is about to begin.
pub(crate) fn attempt(run: &Run) -> Snapshot {
    let place = &run.start().environment;
    let mut snapshot = Snapshot::default();
    let mut files = BTreeSet::new();
    for call in run.calls() {
        files.extend(named_files(run.start(), &call));
    }
    snapshot.target = of_attempt(run);
    let programs = run.step().programs().filter_map(|name| place.programs.get(name));
    files.extend(
        programs
            .filter(|program| !program.path.is_empty())
            .map(|program| (PathBuf::from(&program.path), true)),
    );
    snapshot.files.extend(files.into_iter().filter_map(fingerprint));
    snapshot
}

/// That of a later item of a list: the files that it runs, and those that only it names. Earlier items
/// may rightly have changed any others that they name too.
pub(crate) fn item(run: &Run, call: &Call, trace: Option<&Trace>) -> Snapshot {
    let code = code(run, call, trace);
    let named = |call: Call| named_files(run.start(), &call).into_iter().map(|(path, _)| path);
    let was_shown = |path: &str| run.approved().and_then(|approved| approved.files.get(path));
    // Most files that items share are named by the first, so the rest are seldom looked through.
    let shared = BTreeSet::from_iter(run.calls_made().take(1).flat_map(named));
    let own = named_files(run.start(), call)
        .into_iter()
        .filter(|(path, _)| code.contains(path) || !shared.contains(path));
    let files = own.filter_map(fingerprint).filter(|(path, now)| {
        was_shown(path).is_some_and(|then| {
            then == now
                || code.contains(&path.into())
                || run.calls_made().flat_map(named).all(|it| it != Path::new(path))
        })
    });
    Snapshot { target: of_attempt(run), files: files.collect(), ..Snapshot::default() }
}

/// The files that the children in one set of gates have named, once they have begun their commands.
#[derive(Clone, Default)]
pub(crate) struct InUse(Arc<Mutex<BTreeSet<PathBuf>>>);

impl InUse {
    /// As for the items of a list, a sibling that has begun may rightly have changed a file that both name, unless it is code.
    pub(crate) fn snapshot(&self, run: &Run, call: &Call, trace: Option<&Trace>) -> Snapshot {
        let (mut snapshot, code) = (attempt(run), code(run, call, trace));
        for path in run.approved().iter().flat_map(|approved| approved.files.keys()) {
            snapshot.files.entry(path.clone()).or_insert_with(|| "gone".into());
        }
        // Looked at last, since a sibling adds its files before it can change them.
        let in_use = self.paths();
        snapshot
            .files
            .retain(|path, _| code.contains(&path.into()) || !in_use.contains(Path::new(path)));
        snapshot
    }

    pub(crate) fn add(&self, run: &Run, call: &Call) {
        self.paths().extend(named_files(run.start(), call).into_iter().map(|(path, _)| path));
    }

    pub(crate) fn clear(&self) {
        self.paths().clear();
    }

    fn paths(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The files that a call runs.
fn code(run: &Run, call: &Call, trace: Option<&Trace>) -> Vec<PathBuf> {
    let cwd = working_directory(&run.start().environment, call);
    trace.into_iter().flat_map(Trace::code).map(|file| cwd.join(file)).collect()
}

/// The same for every item of a list, so that the one approval fits each.
fn of_attempt(run: &Run) -> Target {
    let (place, step) = (&run.start().environment, run.step());
    match run.work() {
        Some(Work::Each { call, items }) => targets::of_list(place, step, call, items),
        work => target(place, step, work.and_then(Work::call)),
    }
}

/// How the target of one of a step's programs has moved since the run started, if it has.
pub(crate) fn drift(place: &RunEnvironment, step: &Step) -> Option<String> {
    step.programs().find_map(|name| {
        let program = place.programs.get(name)?;
        let then = variables::for_risk(&program.targets, step.risk())?;
        let now = variables::usual_target(place, name, program, step.risk());
        let [key, then, now] = usual::moved(file_name(name), then, &now)?;
        Some(format!(
            "the target changed: {name}'s {key} was {then} when the run started, and is now {now}"
        ))
    })
}

/// Where a call's process starts on this machine.
pub(crate) fn working_directory(place: &RunEnvironment, call: &Call) -> PathBuf {
    let base = Path::new(&place.cwd);
    call.cwd
        .as_ref()
        .filter(|_| call.host.is_none())
        .map_or_else(|| base.into(), |cwd| base.join(cwd))
}

/// Every word of a call that could be a path, and whether that file's content matters.
fn named_files(start: &Start, call: &Call) -> Vec<(PathBuf, bool)> {
    // A Runner's paths are its Sandbox's, where nothing runs while a gate is open.
    if call.host.is_some() || start.mode.runs_in == RunsIn::Sandbox {
        return Vec::new();
    }
    let (words, reads): (Vec<&str>, bool) = match &call.command {
        Command::Run(argv) => {
            let ignores =
                argv.first().is_some_and(|program| IGNORE_CONTENT.contains(&program.as_str()));
            // A program that is given by its path is a file like the others.
            let skipped = usize::from(argv.first().is_some_and(|program| !program.contains('/')));
            (argv.iter().skip(skipped).map(String::as_str).collect(), !ignores)
        }
        Command::Script(words) => (words.iter().skip(1).map(String::as_str).collect(), true),
        Command::Tool { .. } => (Vec::new(), false),
        Command::Shell(script) => {
            (script.split(|c: char| c.is_whitespace() || "\"'`;|&<>()".contains(c)).collect(), true)
        }
    };
    let cwd = working_directory(&start.environment, call);
    let spellings =
        words.into_iter().chain(call.env.values().map(String::as_str)).flat_map(|word| {
            let value = word.split_once('=').map(|(_, value)| value);
            let attached = word.strip_prefix('-').and_then(|option| option.get(1..));
            [Some(word), value, attached, word.split_once('@').map(|(_, file)| file)]
        });
    let paths = spellings.flatten().filter(|word| !word.is_empty()).map(|word| cwd.join(word));
    // What these hold changes from one moment to the next.
    let is_live = |path: &PathBuf| path.starts_with("/proc") || path.starts_with("/sys");
    paths.filter(|path| !is_live(path)).map(|path| (path, reads)).collect()
}

fn fingerprint((path, content_matters): (PathBuf, bool)) -> Option<(String, String)> {
    let metadata = path.metadata().ok().filter(Metadata::is_file)?;
    let identity = format!("inode {}:{}", metadata.dev(), metadata.ino());
    let fingerprint = if content_matters {
        let hashed = (metadata.len() <= MOST_HASHED).then(|| hash(&path).ok()).flatten();
        let (size, seconds, nanos) = (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        hashed.unwrap_or_else(|| format!("{identity}, {size} bytes, changed {seconds}.{nanos:09}"))
    } else {
        identity
    };
    Some((path.to_string_lossy().into(), fingerprint))
}

fn hash(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(2 * MOST_HASHED);
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(Digest::from(<[u8; 32]>::from(hasher.finalize())).to_string()),
            count => hasher.update(&buffer[..count]),
        }
    }
}
