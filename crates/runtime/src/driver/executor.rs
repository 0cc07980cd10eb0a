//! Where a run's commands start: on this machine under a guardian, or each in a Sandbox.

use std::io::{self, ErrorKind};
use std::path::Path;

use runbooks_record::{Step, limits};
use runbooks_sandbox::{Ended, Ending, Exit, Guardian, Launch, Limits, Running, inside};
use runbooks_store::Lease;
use runbooks_supervisor::RunsIn;

use super::launch::Prepared;
use super::{Driver, Provisions};
use crate::{links, operator_command, sandbox_limits};

/// Sees a command's processes to their end.
type Follow<'a> = &'a mut dyn FnMut(&mut dyn Running) -> Ended;
/// With the executor, if it can take another command.
type Ran = (Ended, Option<Box<dyn Executor>>);

pub(super) trait Executor {
    /// An error means that nothing was started.
    fn run(self: Box<Self>, command: &Prepared, follow: Follow<'_>) -> io::Result<Ran>;

    fn hang_up(&self) {}
}

impl Executor for Guardian {
    fn run(mut self: Box<Self>, command: &Prepared, follow: Follow<'_>) -> io::Result<Ran> {
        if let Some((host, argv)) = command.host.as_ref().zip(command.knock.as_ref()) {
            let knock = Launch { argv, stdin: &[], ending: Ending::default(), ..command.launch() };
            let unreachable = |why| io::Error::other(format!("ssh cannot reach {host}: {why}"));
            operator_command::complete(&mut self, &knock).map_err(unreachable)?;
        }
        let ended = follow(&mut self.launch(&command.launch())?);
        if ended.lives_on {
            self.leave();
        } else if ended.exit != Exit::Lost {
            return Ok((ended, Some(self)));
        }
        Ok((ended, None))
    }

    fn hang_up(&self) {
        Guardian::hang_up(self);
    }
}

struct Sandboxes {
    provisions: Provisions,
    limits: Limits,
}

impl Executor for Sandboxes {
    fn run(self: Box<Self>, command: &Prepared, follow: Follow<'_>) -> io::Result<Ran> {
        Ok((
            follow(
                &mut self.provisions.start(command.sandbox(&self.provisions.work, self.limits))?,
            ),
            None,
        ))
    }
}

impl Driver<'_> {
    pub(super) fn new_executor(&mut self, step: &Step) -> io::Result<Box<dyn Executor>> {
        Ok(match (self.run().mode().runs_in, self.run().start().runner.clone()) {
            (RunsIn::Host, _) => Box::new(Guardian::start(self.ledger.lease().map(Lease::tree))?),
            (RunsIn::Sandbox, Some(runner)) => Box::new(Sandboxes {
                provisions: self.provisions(step).map_err(io::Error::other)?,
                limits: sandbox_limits(&runner.sandbox),
            }),
            (RunsIn::Sandbox, None) => return Err(io::Error::other("the run names no Sandbox")),
        })
    }

    /// The driver is not confined, so it must not read for a step what the step could not.
    pub(super) fn read_capture(&self, path: &Path) -> Result<Vec<u8>, String> {
        if self.run().mode().runs_in == RunsIn::Sandbox {
            let real = links::resolve(&self.work, path).filter(|real| real.starts_with(&self.work));
            return read(
                &real.ok_or_else(|| format!("{} is not under {}", path.display(), inside::WORK))?,
            );
        }
        let is_under = |folder: &Path| matches!((path.canonicalize(), folder.canonicalize()), (Ok(path), Ok(folder)) if path.starts_with(&folder));
        // The operator's shell has the same variables as this process, secrets included.
        let is_of_a_process = path.canonicalize().is_ok_and(|path| {
            let first = path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next());
            first.is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit))
        });
        let is_hidden = is_of_a_process
            || self.hidden.iter().chain(&self.ssh_keys).any(|hidden| is_under(hidden));
        if is_hidden && !is_under(Path::new(&self.run().start().environment.run_dir)) {
            return Err(format!("{} is kept from steps", path.display()));
        }
        read(path)
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let shown = path.display();
    match path.metadata() {
        Err(why) if why.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        // Reading a pipe or a device could wait for ever.
        Ok(metadata) if !metadata.is_file() => {
            return Err(format!("{shown} is not a regular file"));
        }
        _ => {}
    }
    match runbooks_catalog::files::read_at_most(path, limits::OUTPUT_CHECKED_BYTES) {
        Ok(bytes) if bytes.len() <= limits::OUTPUT_CHECKED_BYTES => Ok(bytes),
        Ok(_) => Err(format!("{shown} is past the limit of 64 MiB that can be checked")),
        Err(why) => Err(format!("cannot read {shown}: {why}")),
    }
}
