//! What the supervisor and its helpers say to each other: whole messages over a stream socket, with
//! descriptors attached. Both ends are the same program, so a message has no version.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const FD_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

// A dead peer must be an error even in a program that lets SIGPIPE kill it.
#[cfg(not(target_vendor = "apple"))]
const NO_SIGPIPE: SendFlags = SendFlags::NOSIGNAL;
#[cfg(target_vendor = "apple")]
const NO_SIGPIPE: SendFlags = SendFlags::empty();

/// The supervisor's end, then the guardian's.
pub(crate) fn pair() -> io::Result<(UnixStream, UnixStream)> {
    let ends = UnixStream::pair()?;
    #[cfg(target_vendor = "apple")]
    rustix::net::sockopt::set_socket_nosigpipe(&ends.0, true)?;
    Ok(ends)
}

pub(crate) fn send(socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    send_with(socket, message, &[])
}

pub(crate) fn send_with(
    socket: &UnixStream,
    message: &impl Serialize,
    fds: &[BorrowedFd<'_>],
) -> io::Result<()> {
    send_bytes(socket, &postcard::to_allocvec(message).map_err(|_| malformed())?, fds)
}

pub(crate) fn receive<T: DeserializeOwned>(socket: &UnixStream) -> io::Result<T> {
    receive_with(socket).map(|(message, _)| message)
}

pub(crate) fn receive_with<T: DeserializeOwned>(
    socket: &UnixStream,
) -> io::Result<(T, Vec<OwnedFd>)> {
    let (bytes, fds) = receive_bytes(socket)?;
    Ok((postcard::from_bytes(&bytes).map_err(|_| malformed())?, fds))
}

pub(crate) fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "malformed message")
}

pub(crate) fn send_bytes(
    socket: &UnixStream,
    message: &[u8],
    fds: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); FD_SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() && !attached.push(SendAncillaryMessage::ScmRights(fds)) {
        return Err(io::Error::other("too many descriptors for one message"));
    }
    let length = message.len().to_ne_bytes();
    let mut unsent = &mut [IoSlice::new(&length), IoSlice::new(message)][..];
    while !unsent.is_empty() {
        let sent = retry_on_intr(|| sendmsg(socket, unsent, &mut attached, NO_SIGPIPE))?;
        IoSlice::advance_slices(&mut unsent, sent);
        attached.clear();
    }
    Ok(())
}

/// Blocks for the next message. That the peer has gone is an error like any other.
pub(crate) fn receive_bytes(mut socket: &UnixStream) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); FD_SPACE];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut length = [0; size_of::<usize>()];
    let first = retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::empty())
    })?;
    socket.read_exact(&mut length[first.bytes..])?;

    let mut fds = Vec::new();
    if let Some(RecvAncillaryMessage::ScmRights(rights)) = attached.drain().next() {
        fds.extend(rights);
    }
    // Whoever is sent descriptors starts nothing while it is in here.
    fds.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::CLOEXEC))?;

    let mut message = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut message)?;
    Ok((message, fds))
}
