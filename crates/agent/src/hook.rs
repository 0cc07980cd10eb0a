//! The hook of Claude Code, Codex and Gemini CLI.
//!
//! All three let a call through when their hook crashes or times out. The one denial that they all
//! obey is exit 2, with a reason on stderr and nothing on stdout, so every fault ends that way.

mod audit;
mod event;
mod install;
mod ordered;
mod settings;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, panic, process, thread};

pub use audit::{Fault, SettingsFile};
use event::Event;
pub use install::install;
use runbooks_record::{limits, text};
use runbooks_supervisor::CallOutcome;
pub use settings::{Client, settings};

use crate::socket::Socket;

const INPUT_PATIENCE: Duration = Duration::from_secs(5);
/// With the time for the input, this stays below the client's own timeout.
const VERDICT_PATIENCE: Duration = Duration::from_secs(settings::TIMEOUT_SECONDS - 8);

static HAS_INPUT: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Default)]
pub struct Options {
    pub socket: Option<PathBuf>,
    pub token: Option<String>,
}

/// If this process was started as the hook, answers the client and exits.
///
/// It runs before and after every tool call, so it does without the command line's parser.
pub fn serve_if_hook() {
    let mut words = env::args_os().skip(1).peekable();
    let is_for_a_person =
        |word: &OsString| matches!(word.to_str(), Some("install" | "help" | "--help" | "-h"));
    if words.next().is_some_and(|word| word == "hook") && !words.peek().is_some_and(is_for_a_person)
    {
        serve(Options::parse(words));
    }
}

/// Answers the event on stdin, and exits.
pub fn serve(options: Result<Options, String>) -> ! {
    panic::set_hook(Box::new(|panic| deny(&fault(panic))));
    thread::spawn(keep_deadlines);
    match read_event().map_err(fault).and_then(|event| answer(event, options)) {
        Ok(()) => process::exit(0),
        Err(why) => deny(&why),
    }
}

fn deny(why: &str) -> ! {
    let _ = io::stderr().write_all(format!("{}\n", text::escape(why)).as_bytes());
    process::exit(2)
}

fn fault(why: impl std::fmt::Display) -> String {
    format!("runbooks denied this, because its hook failed: {why}. Stop, and tell the operator.")
}

fn keep_deadlines() {
    thread::sleep(INPUT_PATIENCE);
    if !HAS_INPUT.load(Ordering::SeqCst) {
        deny(&fault("the input did not end in time"));
    }
    thread::sleep(VERDICT_PATIENCE);
    deny(&fault("no verdict came in time"));
}

fn read_event() -> Result<Event, String> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Err("it is for an agent's client to run (see `runbooks hook --help`)".into());
    }
    let mut input = Vec::with_capacity(8 << 10);
    let read = stdin.take(limits::MESSAGE_BYTES as u64 + 1).read_to_end(&mut input);
    HAS_INPUT.store(true, Ordering::SeqCst);
    match read.map_err(|why| format!("the input cannot be read ({why})"))? {
        length if length > limits::MESSAGE_BYTES => {
            Err("the input is past the limit of 32 MiB".into())
        }
        _ => Event::parse(&input),
    }
}

fn answer(event: Event, options: Result<Options, String>) -> Result<(), String> {
    let token = options.as_ref().ok().and_then(|options| options.token.clone());
    let socket = options.and_then(|options| Socket::find(options.socket)).map_err(fault);
    match event {
        Event::Start => token.map_or(Ok(()), |token| socket?.hello(token)),
        // This process cannot know whether an earlier one has greeted.
        Event::Before(call) => match token {
            Some(token) => socket?.greet_and_propose(token, call),
            None => socket?.propose(call).map(drop),
        },
        Event::After { id, made, outcome } => socket?.ended(id, Some(made), outcome),
        // The supervisor passes over those that were denied, or whose end it has already heard of.
        Event::BatchOver(ids) => {
            let socket = socket?;
            ids.into_iter().try_for_each(|id| socket.ended(id, None, CallOutcome::NotMade))
        }
        Event::Stop => socket.ok().and_then(|socket| reminder(&socket)).map_or(Ok(()), Err),
        Event::ConfigChange => Err("runbooks denied this change: settings stay as they are while \
            its hook is in use. Restart the client to apply it."
            .into()),
        Event::Other => Ok(()),
    }
}

/// Why the agent should go on. With no supervisor to answer, it could do nothing if it did.
fn reminder(socket: &Socket) -> Option<String> {
    socket.is_open().ok()?;
    let briefing = socket.status().ok().filter(|briefing| briefing.outcome.is_none())?;
    Some(format!("The run has not ended, and stopping leaves it incomplete.\n{}", briefing.text))
}

impl Options {
    fn parse(mut words: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let mut options = Self::default();
        while let Some(word) = words.next() {
            let (flag, attached) = match word.to_str().and_then(|word| word.split_once('=')) {
                Some((flag, value)) => (flag.into(), Some(OsString::from(value))),
                None => (word.to_string_lossy(), None),
            };
            let value =
                || attached.or_else(|| words.next()).ok_or(format!("`{flag}` needs a value"));
            match &*flag {
                "--socket" => options.socket = Some(value()?.into()),
                "--token" => options.token = Some(value()?.to_string_lossy().into()),
                _ => return Err(format!("it has no flag `{}`", text::excerpt(&flag))),
            }
        }
        Ok(options)
    }
}
