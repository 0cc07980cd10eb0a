//! From how a command's processes ended to what the supervisor is told.

use std::collections::BTreeSet;

use runbooks_command::recipe;
use runbooks_record::Step;
use runbooks_sandbox::Ended;
use runbooks_supervisor::{Exit, Mishap, Observation};

use crate::ssh;

/// A step that uses one of these means to end programs.
const KILLERS: [&str; 5] = ["kill", "pkill", "killall", "timeout", "fuser"];

/// `own` are the programs that the author's text starts. `has_started` is false if the command was for another host, which never said that it began.
pub(super) fn observe(
    ended: Ended,
    step: &Step,
    own: &BTreeSet<String>,
    is_held: bool,
    has_started: bool,
) -> Observation {
    use runbooks_sandbox::Exit as Seen;
    let mishap = match ended.exit {
        Seen::Code(code) => cut_short(&ended, code, step, own)
            .map(Mishap::CutShort)
            .or(is_held.then_some(Mishap::Held)),
        Seen::Stopped => ended.exceeded.clone().map(Mishap::CutShort),
        _ => None,
    };
    let is_left = !ended.left_running.is_empty() && !ended.lives_on && step.host.is_none();
    let exit = match ended.exit {
        Seen::Code(ssh::CONNECTION_FAILED) if step.host.is_some() => Exit::Disconnected,
        Seen::Code(code) if !has_started => Exit::NotStarted(format!(
            "the host exited with code {code} before it came to the command"
        )),
        Seen::Code(code) => Exit::Code(code),
        Seen::Signal(signal) => Exit::Signal(signal),
        Seen::TimedOut => Exit::TimedOut,
        Seen::Stopped => Exit::Stopped,
        Seen::NotStarted(why) => Exit::NotStarted(why),
        Seen::Lost => Exit::Lost,
    };
    Observation {
        denied: Vec::from_iter(
            ended.refused.map(|refused| refused.program.to_string_lossy().into()),
        ),
        mishap: mishap.or(is_left.then_some(Mishap::LeftRunning(ended.left_running))),
        ..Observation::of(exit)
    }
}

/// Keeps [`Mishap::Held`] only for a failure that complains of it. Gives a warning for a success that does.
pub(super) fn weigh_hold(seen: &mut Observation, step: &Step) -> Option<String> {
    let held = seen.mishap.take_if(|mishap| *mishap == Mishap::Held)?;
    let said = format!("{}{}", seen.stderr, seen.stdout).to_lowercase();
    ["denied", "not permitted", "eacces"].iter().find(|sign| said.contains(*sign))?;
    if matches!(seen.exit, Exit::Code(code) if step.accepts_exit(code)) {
        return Some("analysis cannot read this step, so it was kept from changing files, which may be what it complained of. `risk: reversible` lets it".into());
    }
    seen.mishap = Some(held);
    None
}

/// Why a part of the command may not have run to its end, though the whole exited with `code`.
fn cut_short(ended: &Ended, code: i32, step: &Step, own: &BTreeSet<String>) -> Option<String> {
    let used = || own.iter().map(String::as_str);
    let (is_accepted, is_meant) =
        (step.accepts_exit(code), used().any(|name| KILLERS.contains(&name)));
    // An installed program that ends a helper of its own, and then succeeds, knows what it is doing.
    let killed = ended.killed.iter().filter(|_| !is_meant).find_map(|(path, signal)| {
        let name = path.file_name()?.to_str()?;
        (!is_accepted || used().any(|own| own == name))
            .then(|| format!("{name} was killed by signal {signal}"))
    });
    let says_so = |name: &&str| {
        !is_accepted
            && step.writes()
            && recipe(name).is_some_and(|recipe| recipe.cut_short.contains(&code))
    };
    killed.or_else(|| {
        used()
            .find(says_so)
            .map(|name| format!("it exited with code {code}, as {name} does when it is cut short"))
    })
}
