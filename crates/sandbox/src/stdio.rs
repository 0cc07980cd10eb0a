//! A step's standard streams, as the supervisor holds them.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use rustix::buffer::spare_capacity;
#[cfg(target_os = "linux")]
use rustix::fs::MemfdFlags;
#[cfg(target_os = "linux")]
use rustix::fs::SealFlags;
#[cfg(target_os = "linux")]
use rustix::fs::fcntl_add_seals;
#[cfg(target_os = "linux")]
use rustix::fs::memfd_create;
use rustix::io::{ioctl_fionbio, ioctl_fionread, read};

/// All that a pipe holds by default.
const CHUNK: usize = 64 * 1024;

/// A file holding `bytes`. Unlike a pipe it needs no feeding, so it cannot deadlock, and a crash
/// cannot hand the step half of a script.
pub(crate) fn input(bytes: &[u8]) -> io::Result<File> {
    if bytes.is_empty() {
        return File::open("/dev/null");
    }
    #[cfg(target_os = "linux")]
    let file = File::from(memfd_create(c"stdin", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    #[cfg(not(target_os = "linux"))]
    let file = tempfile::tempfile()?;
    file.write_all_at(bytes, 0)?;
    // Or it would be somewhere to keep any amount of memory, past a Sandbox's limits.
    #[cfg(target_os = "linux")]
    fcntl_add_seals(&file, SealFlags::GROW)?;
    Ok(file)
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// The pipes that a step writes to.
pub(crate) struct Output {
    pipes: [Pipe; 2],
    /// The streams take turns, so that a flood on one cannot hold up the other.
    turns: [Stream; 2],
    chunk: Vec<u8>,
}

impl Output {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            pipes: [Pipe::new()?, Pipe::new()?],
            turns: [Stream::Stdout, Stream::Stderr],
            chunk: Vec::with_capacity(CHUNK),
        })
    }

    pub(crate) fn writers(&self) -> [BorrowedFd<'_>; 2] {
        self.pipes.each_ref().map(|pipe| pipe.writer.as_fd())
    }

    pub(crate) fn readers(&self) -> [BorrowedFd<'_>; 2] {
        self.pipes.each_ref().map(|pipe| pipe.reader.as_fd())
    }

    /// Reads a [chunk](Self::chunk) if either stream has one waiting. Never blocks.
    pub(crate) fn read(&mut self) -> Option<Stream> {
        for _ in 0..self.turns.len() {
            let [stream, _] = self.turns;
            self.turns.reverse();
            if self.pipes[stream as usize].read(&mut self.chunk) {
                return Some(stream);
            }
        }
        None
    }

    pub(crate) fn chunk(&self) -> &[u8] {
        &self.chunk
    }

    /// Ends both streams after what they hold now, since a survivor could write for ever.
    pub(crate) fn cut_off(&mut self) {
        for pipe in &mut self.pipes {
            pipe.left = ioctl_fionread(&pipe.reader).unwrap_or(CHUNK as u64);
        }
    }
}

struct Pipe {
    reader: PipeReader,
    /// Kept open, so there is no end of file to handle. The guardian says when a step is over.
    writer: PipeWriter,
    left: u64,
}

impl Pipe {
    fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        Ok(Self { reader, writer, left: u64::MAX })
    }

    fn read(&mut self, chunk: &mut Vec<u8>) -> bool {
        if self.left == 0 {
            return false;
        }
        chunk.clear();
        let count = read(&self.reader, spare_capacity(chunk)).unwrap_or(0);
        self.left = self.left.saturating_sub(count as u64);
        count > 0
    }
}
