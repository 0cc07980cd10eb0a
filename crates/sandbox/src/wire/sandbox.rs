//! What is said while a Sandbox is built. After that it takes a launch, as any guardian does.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::fs::{Mode, fchmod};
use rustix::process::Pid;

use super::fields::{Reader, Writer, malformed};
use super::frame;
use crate::{Limits, Mechanism, Mount, Shortfall};

const SOCKET: u8 = b'k';
const ORDER: u8 = b'o';
const LIMITS: u8 = b'm';

const FORKED: u8 = b'F';
const BUILT: u8 = b'B';
const READY: u8 = b'R';
const REFUSED: u8 = b'X';

/// What the supervisor asks its keeper to build.
pub(crate) struct Order {
    pub(crate) may_be_native: bool,
    pub(crate) limits: Limits,
    pub(crate) work: PathBuf,
    pub(crate) mounts: Vec<Mount>,
}

/// Asks the nursery for a keeper that listens on `theirs`.
pub(crate) fn send_socket(socket: &UnixStream, theirs: BorrowedFd<'_>) -> io::Result<()> {
    frame::send(socket, &[SOCKET], &[theirs])
}

pub(crate) fn receive_socket(socket: &UnixStream) -> io::Result<UnixStream> {
    let (bytes, mut fds) = frame::receive(socket)?;
    fds.pop().filter(|_| bytes == [SOCKET]).map(UnixStream::from).ok_or_else(malformed)
}

pub(crate) fn send_forked(socket: &UnixStream, keeper: &io::Result<Pid>) -> io::Result<()> {
    match keeper {
        Ok(pid) => frame::send(socket, Writer::new(FORKED).number(pid.as_raw_pid()).bytes(), &[]),
        Err(why) => send_refused(socket, &Shortfall::new(why.to_string(), "")),
    }
}

pub(crate) fn receive_forked(socket: &UnixStream) -> io::Result<Pid> {
    let (bytes, _) = frame::receive(socket)?;
    match Reader::new(&bytes)? {
        (FORKED, mut message) => Pid::from_raw(message.number()?).ok_or_else(malformed),
        (REFUSED, message) => Err(io::Error::other(read_refusal(message)?.why)),
        _ => Err(malformed()),
    }
}

pub(crate) fn send_order(socket: &UnixStream, order: &Order) -> io::Result<()> {
    let mut message = with_limits(ORDER, order.limits);
    message.flag(order.may_be_native).text(&order.work).count(order.mounts.len());
    for mount in &order.mounts {
        message.text(&mount.host).text(&mount.inside);
    }
    frame::send(socket, message.bytes(), &[])
}

pub(crate) fn receive_order(socket: &UnixStream) -> io::Result<Order> {
    let (bytes, _) = frame::receive(socket)?;
    let (ORDER, mut message) = Reader::new(&bytes)? else { return Err(malformed()) };
    Ok(Order {
        limits: read_limits(&mut message)?,
        may_be_native: message.flag()?,
        work: message.text()?.into(),
        mounts: (0..message.number::<usize>()?)
            .map(|_| Ok(Mount { host: message.text()?.into(), inside: message.text()?.into() }))
            .collect::<io::Result<_>>()?,
    })
}

/// The keeper's answer to an order.
pub(crate) fn send_built(socket: &UnixStream, mechanism: Mechanism) -> io::Result<()> {
    frame::send(socket, Writer::new(BUILT).flag(mechanism == Mechanism::Namespaces).bytes(), &[])
}

/// In place of "forked", "built" or "ready".
pub(crate) fn send_refused(socket: &UnixStream, refusal: &Shortfall) -> io::Result<()> {
    frame::send(socket, Writer::new(REFUSED).text(&refusal.why).text(&refusal.fix).bytes(), &[])
}

pub(crate) fn receive_built(socket: &UnixStream) -> io::Result<Result<Mechanism, Shortfall>> {
    let (bytes, _) = frame::receive(socket)?;
    match Reader::new(&bytes)? {
        (BUILT, mut message) => {
            Ok(Ok(if message.flag()? { Mechanism::Namespaces } else { Mechanism::Bubblewrap }))
        }
        (REFUSED, message) => read_refusal(message).map(Err),
        _ => Err(malformed()),
    }
}

/// From the keeper to init.
pub(crate) fn send_limits(socket: &UnixStream, limits: Limits) -> io::Result<()> {
    frame::send(socket, with_limits(LIMITS, limits).bytes(), &[])
}

pub(crate) fn receive_limits(socket: &UnixStream) -> io::Result<Limits> {
    let (bytes, _) = frame::receive(socket)?;
    let (LIMITS, mut message) = Reader::new(&bytes)? else { return Err(malformed()) };
    read_limits(&mut message)
}

/// Init's answer, with its work folder. That stays readable after the Sandbox has gone.
pub(crate) fn send_ready(socket: &UnixStream, work: BorrowedFd<'_>) -> io::Result<()> {
    frame::send(socket, &[READY], &[work])
}

pub(crate) fn receive_ready(socket: &UnixStream) -> io::Result<OwnedFd> {
    let (bytes, mut fds) = frame::receive(socket)?;
    match Reader::new(&bytes)? {
        (READY, _) => fds.pop().ok_or_else(malformed),
        (REFUSED, message) => Err(io::Error::other(read_refusal(message)?.why)),
        _ => Err(malformed()),
    }
}

/// Passes one request on as it is.
pub(crate) fn relay(from: &UnixStream, to: &UnixStream) -> io::Result<()> {
    let (bytes, stdio) = frame::receive(from)?;
    // Opening `/dev/stdout` checks the pipe's own mode, and the program may be another user.
    for pipe in stdio.iter().skip(1) {
        fchmod(pipe, Mode::from(0o622))?;
    }
    // If init has gone, its socket says so.
    let _ = frame::send(to, &bytes, &stdio.iter().map(AsFd::as_fd).collect::<Vec<_>>());
    Ok(())
}

fn with_limits(tag: u8, limits: Limits) -> Writer {
    let mut message = Writer::new(tag);
    message.number(limits.processes).number(limits.memory_bytes);
    message.number(limits.disk_bytes).number(limits.output_bytes);
    message
}

fn read_limits(message: &mut Reader<'_>) -> io::Result<Limits> {
    Ok(Limits {
        processes: message.number()?,
        memory_bytes: message.number()?,
        disk_bytes: message.number()?,
        output_bytes: message.number()?,
    })
}

fn read_refusal(mut message: Reader<'_>) -> io::Result<Shortfall> {
    Ok(Shortfall::new(message.text()?.to_string_lossy(), message.text()?.to_string_lossy()))
}
