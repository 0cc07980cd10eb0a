//! The filter that announces each exec, and shields the guardian and its supervisor from signals.
//! See seccomp_unotify(2).

use std::ffi::{c_long, c_ulong};
use std::io;
use std::mem::{self, offset_of};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use libc::{seccomp_data, seccomp_notif, seccomp_notif_resp, sock_filter, sock_fprog};
use rustix::process::{getpid, getppid};

use super::attributes;
use super::landlock::checked;

/// `AUDIT_ARCH_*`. These are all little-endian, so the low half of an argument comes first.
pub(crate) const ARCHITECTURE: Option<u32> = if cfg!(target_endian = "big") {
    None
} else if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else if cfg!(target_arch = "riscv64") {
    Some(0xc000_00f3)
} else {
    None
};

/// The first argument of each names a process.
const SIGNALLING: [c_long; 6] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_pidfd_open,
];

const SYNC_WAKE_UP: c_ulong = 1;

#[derive(Clone, Copy)]
pub(super) struct Filter {
    /// Whether each exec is announced.
    pub(super) execs: bool,
    /// And each change of a file's [`attributes`].
    pub(super) attributes: bool,
    pub(super) shields_parent: bool,
}

pub(super) enum Installed {
    Listening(OwnedFd),
    /// Signals are filtered, but no exec is announced.
    Deaf,
    Nothing,
}

impl Installed {
    pub(super) fn into_listener(self) -> Option<OwnedFd> {
        if let Self::Listening(listener) = self { Some(listener) } else { None }
    }
}

/// Gives the calling thread as much of the filter as this system permits.
#[allow(unsafe_code)]
pub(super) fn install(filter: Filter) -> io::Result<Installed> {
    let Some(architecture) = ARCHITECTURE else { return Ok(Installed::Nothing) };
    rustix::thread::set_no_new_privs(true)?;
    let listen =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    if let Some(fd) = load(&program(architecture, filter), listen)? {
        // SAFETY: with that flag the kernel returns a new descriptor, which nothing else owns.
        let listener = unsafe { OwnedFd::from_raw_fd(fd) };
        // SAFETY: this request takes its argument by value. It only makes answers faster.
        unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        return Ok(Installed::Listening(listener));
    }
    let loaded =
        load(&program(architecture, Filter { execs: false, attributes: false, ..filter }), 0)?;
    Ok(if loaded.is_some() { Installed::Deaf } else { Installed::Nothing })
}

/// `None` if the system does not offer this. A tree of processes can have only one listener.
#[allow(unsafe_code)]
pub(crate) fn load(program: &[sock_filter], flags: c_ulong) -> io::Result<Option<i32>> {
    let program = sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // Some kernels would otherwise slow every step with defences meant for hostile code.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` describes a live slice, which the kernel only reads.
    let result = checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    });
    match result.as_ref().map_err(io::Error::raw_os_error) {
        Err(Some(libc::EBUSY | libc::EINVAL | libc::ENOSYS | libc::EPERM)) => Ok(None),
        _ => result.map(Some),
    }
}

fn program(architecture: u32, filter: Filter) -> Vec<sock_filter> {
    let op = |code: u32, k, jt, jf| sock_filter { code: code as u16, k, jt, jf };
    let load = |offset: usize| op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
    let answer = |action| op(libc::BPF_RET, action, 0, 0);
    let skip = |value, if_equal, if_not| op(libc::BPF_JMP | libc::BPF_JEQ, value, if_equal, if_not);
    let allow = answer(libc::SECCOMP_RET_ALLOW);

    let mut program = vec![load(offset_of!(seccomp_data, arch)), skip(architecture, 1, 0), allow];
    program.push(load(offset_of!(seccomp_data, nr)));
    let execs = [libc::SYS_execve, libc::SYS_execveat].into_iter().filter(|_| filter.execs);
    for call in execs.chain(attributes::calls().filter(|_| filter.attributes)) {
        program.extend([skip(call as u32, 0, 1), answer(libc::SECCOMP_RET_USER_NOTIF)]);
    }
    // A match jumps over the comparisons that are left, and over `allow`.
    for (call, left) in SIGNALLING.into_iter().zip((1..=SIGNALLING.len() as u8).rev()) {
        program.push(skip(call as u32, left, 0));
    }
    program.extend([allow, load(offset_of!(seccomp_data, args))]);
    for target in shielded(filter.shields_parent) {
        let refuse = answer(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32);
        program.extend([skip(target as u32, 0, 1), refuse]);
    }
    program.push(allow);
    program
}

/// As `kill` names them: this process and its parent, their groups, and "everything".
#[allow(unsafe_code)]
fn shielded(with_parent: bool) -> impl Iterator<Item = i32> {
    let processes = [Some(getpid()), getppid().filter(|_| with_parent)]
        .into_iter()
        .flatten()
        .map(|pid| pid.as_raw_pid());
    // SAFETY: the call takes no pointer. It gives 0 for a group led from another PID namespace.
    let groups = processes.clone().map(|pid| unsafe { libc::getpgid(pid) });
    processes.chain(groups.filter(|&group| group > 0).map(|group| -group)).chain([-1])
}

/// The next call that is announced. Its caller waits for a [`reply`].
#[allow(unsafe_code)]
pub(super) fn receive(listener: &OwnedFd) -> io::Result<seccomp_notif> {
    // SAFETY: the structure is all integers. The kernel wants it zeroed, and writes only to it.
    unsafe {
        let mut call: seccomp_notif = mem::zeroed();
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        checked(libc::ioctl(listener.as_raw_fd(), request, &raw mut call).into()).map(|_| call)
    }
}

/// Hands the call on to the kernel, or fails it. Its caller may have died meanwhile.
#[allow(unsafe_code)]
pub(super) fn reply(listener: &OwnedFd, call: &seccomp_notif, go_on: bool) {
    let (error, flags) =
        if go_on { (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32) } else { (-libc::EACCES, 0) };
    let reply = seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: this request reads one such structure.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply) };
}
