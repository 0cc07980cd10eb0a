//! A Sandbox's test of itself: this program, inside, tries for things that were set up outside.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::{Pid, getppid, getuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::{ourselves, start};
use crate::guardian::process::Running;
use crate::{Exit, Limits, Mechanism, Progress, Sandbox, Shortfall, inside};

pub(super) const NAME: &str = "sandbox-trial";

const HOLDS: &str = "holds";
const SOCKET: &str = "socket";
const LIMITS: Limits = Limits {
    processes: 4,
    memory_bytes: 1 << 30,
    disk_bytes: 1 << 20,
    output_bytes: 1 << 12,
    cpus: 1,
};

pub fn self_test() -> Result<Mechanism, Shortfall> {
    let unprepared = |why| {
        let fix = "point TMPDIR at a writable folder with a short path, and bring loopback up";
        Shortfall::new(format!("cannot set up the Sandbox's test: {why}"), fix)
    };
    let outside = tempfile::tempdir().map_err(unprepared)?;
    let (work, gateway) = (outside.path().join("work"), outside.path().join("gateway"));
    let (port, _listeners) = listen(outside.path(), &work, &gateway).map_err(unprepared)?;
    let (mut contained, mechanism) = start(&Sandbox {
        program: &ourselves(),
        argv: &[NAME.into(), port.to_string()],
        env: &[],
        cwd: Path::new(inside::WORK),
        stdin: outside.path().as_os_str().as_bytes(),
        timeout: Duration::from_secs(30),
        work: &work,
        in_place: None,
        port: None,
        gateway: Some(&gateway),
        mounts: &[],
        programs: None,
        ending: Default::default(),
        limits: LIMITS,
    })?;
    let mut said = String::new();
    let exit = loop {
        match contained.next(Duration::MAX) {
            Progress::Stdout(bytes) | Progress::Stderr(bytes) => {
                said += &String::from_utf8_lossy(bytes);
            }
            Progress::Quiet => {}
            Progress::Ended(ended) => break ended.exit,
        }
    };
    if exit == Exit::Code(0) && said == HOLDS {
        return Ok(mechanism);
    }
    let why = if exit == Exit::Code(0) { said } else { format!("{exit:?}, {:?}", said.trim()) };
    Err(Shortfall::new(
        format!("a Sandbox built with {mechanism} failed its test: {why}"),
        "run Runners on another machine, and report this with the output of `uname -a`",
    ))
}

fn listen(outside: &Path, work: &Path, gateway: &Path) -> io::Result<(u16, impl Sized + use<>)> {
    fs::create_dir(work)?;
    fs::create_dir(gateway)?;
    let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let unix = [
        UnixListener::bind_addr(&abstract_address(outside)?)?,
        UnixListener::bind(outside.join(SOCKET))?,
        UnixListener::bind(gateway.join(SOCKET))?,
    ];
    fs::set_permissions(gateway, Permissions::from_mode(0o755))?;
    fs::set_permissions(gateway.join(SOCKET), Permissions::from_mode(0o666))?;
    Ok((tcp.local_addr()?.port(), (tcp, unix)))
}

fn abstract_address(outside: &Path) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(outside.as_os_str().as_bytes())
}

/// The part inside. It prints [`HOLDS`], or else what does not.
pub(super) fn run(port: &OsStr) -> io::Result<()> {
    let port: u16 = port.to_string_lossy().parse().map_err(io::Error::other)?;
    let mut outside = Vec::new();
    io::stdin().read_to_end(&mut outside)?;
    let outside = Path::new(OsStr::from_bytes(&outside));
    let status = fs::read_to_string("/proc/self/status")?;
    let has = |line: &str| status.lines().any(|it| it == line);
    let is_read_only =
        |path| statvfs(path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY));
    #[allow(unsafe_code)]
    // SAFETY: with no flags the call changes nothing. Only the filter would refuse it.
    let is_filtered = unsafe { unshare_unsafe(UnshareFlags::empty()) }.is_err();

    let checks = [
        (TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err(), "it reached the host's network"),
        (
            UnixStream::connect_addr(&abstract_address(outside)?).is_err(),
            "it reached an abstract socket",
        ),
        (UnixStream::connect(outside.join(SOCKET)).is_err(), "it reached a socket of the host's"),
        (!outside.exists(), "it saw the host's files"),
        (["/", "/usr", inside::GATEWAY].into_iter().all(is_read_only), "its root is writable"),
        (getppid() == Some(Pid::INIT), "it is among the host's processes"),
        (!getuid().is_root() && has("CapPrm:\t0000000000000000"), "it is privileged"),
        (has("NoNewPrivs:\t1"), "it can gain privilege"),
        (is_filtered, "its system calls are not filtered"),
        (UnixStream::connect(Path::new(inside::GATEWAY).join(SOCKET)).is_ok(), "it has no Gateway"),
    ];
    let faults: Vec<&str> = checks.iter().filter(|(holds, _)| !holds).map(|it| it.1).collect();
    let mut stdout = io::stdout();
    write!(stdout, "{}", if faults.is_empty() { HOLDS.into() } else { faults.join("; ") })?;
    stdout.flush()
}
