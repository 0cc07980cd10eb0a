//! Building a Sandbox, and seeing it to its end.
//!
//! Two processes stand between the supervisor and the program:
//!
//! - The [`keeper`], forked by the [`fork_server`], stays outside. It makes the namespaces,
//!   [natively](native) or with [`bubblewrap`], and copies the [`work`] folder in and out.
//! - [`init`] is process 1 inside. It is the program's guardian, and watches the limits. When it
//!   exits the kernel kills everything else in there.
//!
//! Each leaves when its socket to the one before it closes, so none outlives the supervisor.

mod bubblewrap;
mod cgroup;
mod filter;
mod fork_server;
mod gauge;
mod growth;
mod init;
mod keeper;
mod layout;
mod native;
mod refusal;
mod trial;
mod user;
mod work;

use std::fmt::Display;
use std::path::{self, Path, PathBuf};
use std::{env, io, process};

use serde::{Deserialize, Serialize};

pub use self::cgroup::controllers;
pub(crate) use self::fork_server::close as close_fork_server;
pub use self::trial::self_test;
pub use self::user::stand_in;
use crate::{
    Confinement, Contained, Ending, Files, InPlace, Launch, Limits, Mechanism, Mount, Sandbox,
    Shortfall, inside, wire,
};

/// Rules mechanisms out, to show how a stricter machine behaves. It cannot loosen anything.
const VARIABLE: &str = "RUNBOOKS_SANDBOX";

const NAMESPACES: i32 = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// Where things are put together, under cover of a private mount. Any folder would do.
const STAGE: &str = "/tmp";

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/proc/self/fd", "/dev/fd"),
    ("/proc/self/fd/0", "/dev/stdin"),
    ("/proc/self/fd/1", "/dev/stdout"),
    ("/proc/self/fd/2", "/dev/stderr"),
    ("pts/ptmx", "/dev/ptmx"),
];

/// What the supervisor asks its keeper to build.
#[derive(Serialize, Deserialize)]
struct Order {
    may_be_native: bool,
    limits: Limits,
    #[serde(with = "crate::paths")]
    work: PathBuf,
    mounts: Vec<Mount>,
    /// With the room that it took at first.
    in_place: Option<(Mount, u64)>,
    port: Option<u16>,
    /// The one to make its own in.
    #[serde(with = "crate::paths")]
    cgroup: Option<PathBuf>,
}

/// The keeper's answer. With a yes comes any listener, and then it takes a launch, as any guardian does.
type Built = Result<Mechanism, Shortfall>;

/// If this process was started as part of a Sandbox, plays that part and exits.
pub(crate) fn serve_if_asked() {
    let arguments: Vec<_> = env::args_os().take(3).collect();
    let outcome = match &arguments[..] {
        [name] if name == fork_server::NAME => fork_server::run(),
        [name, flag] if *name == ourselves() && flag == init::FLAG => init::run(),
        [name, port] if name == trial::NAME => trial::run(port),
        _ => return,
    };
    process::exit(i32::from(outcome.is_err()));
}

/// This program, as seen inside.
fn ourselves() -> PathBuf {
    Path::new(inside::BIN).join("runbooks")
}

pub(crate) fn start(sandbox: &Sandbox<'_>) -> Result<(Contained, Mechanism), Shortfall> {
    let gateway = sandbox.gateway.map(|host| (host, Path::new(inside::GATEWAY)));
    let mounts = sandbox.mounts.iter().map(|mount| (&*mount.host, &*mount.inside));
    let mounts =
        gateway.into_iter().chain(mounts).map(|(host, inside)| layout::mount(host, inside));
    let in_place = sandbox.in_place.map(|InPlace { name, room }| {
        layout::mount(&sandbox.work.join(name), &Path::new(inside::WORK).join(name))
            .map(|mount| (mount, room))
    });
    let order = Order {
        in_place: in_place.transpose().map_err(unbuilt)?,
        port: sandbox.port,
        cgroup: cgroup::DELEGATED.as_ref().ok().map(|(top, _)| top.clone()),
        may_be_native: may_be_native()?,
        limits: sandbox.limits,
        work: path::absolute(sandbox.work).map_err(unbuilt)?,
        mounts: mounts.collect::<io::Result<Vec<Mount>>>().map_err(unbuilt)?,
    };
    let keeper = fork_server::keeper().map_err(unbuilt)?;
    wire::send(&keeper.socket, &order).map_err(unbuilt)?;

    let Sandbox { program, argv, env, cwd, stdin, timeout, programs, ending, limits, .. } =
        *sandbox;
    let files = Files::default();
    let confinement = programs.map(|programs| Confinement { programs, files: Some(&files) });
    let ending = Ending { keeps_running: false, ..ending };
    let launch = Launch { program, argv, env, cwd, stdin, timeout, confinement, ending };
    // Sent ahead, to save a round trip. If that fails, the keeper's refusal is the better reason.
    let running = keeper.send(&launch);
    let (built, mut listener) = wire::receive_with::<Built>(&keeper.socket).map_err(unbuilt)?;
    let mechanism = built?;
    let mut running = running.map_err(unbuilt)?;
    running.await_start(&keeper).map_err(|why| Shortfall::new(why, ""))?;
    Ok((Contained::new(keeper, running, limits, listener.pop().map(Into::into)), mechanism))
}

fn may_be_native() -> Result<bool, Shortfall> {
    match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        None => Ok(true),
        Some(value) if value == "bubblewrap" => Ok(false),
        Some(_) => Err(Shortfall::new(
            format!("{VARIABLE} rules out every way to build a Sandbox"),
            format!("unset {VARIABLE}"),
        )),
    }
}

fn unbuilt(why: impl Display) -> Shortfall {
    Shortfall::new(format!("cannot build the Sandbox: {why}"), "")
}

/// Says what was being tried, since an error number alone could come from any of fifty calls.
trait Context<T> {
    fn context(self, what: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, what: impl Display) -> io::Result<T> {
        self.map_err(E::into).map_err(|why| io::Error::new(why.kind(), format!("{what}: {why}")))
    }
}
