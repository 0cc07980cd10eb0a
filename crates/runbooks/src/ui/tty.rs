//! The controlling terminal. Answers are read from it alone, never from standard input.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};

use super::{Page, Signals, Tone};

const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Tty {
    file: File,
    pub(super) page: Page,
    typed: Vec<u8>,
    /// A job in the background cannot flush the terminal, so that waits until it can.
    must_discard: bool,
    signals: Signals,
}

pub(super) enum Typed {
    Line(String),
    Nothing,
    /// Ctrl-D.
    EndOfInput,
    HungUp,
}

impl Tty {
    pub(crate) fn open(signals: &Signals) -> Option<Self> {
        let file = File::options().read(true).write(true).open("/dev/tty").ok()?;
        let page = Page::new(file.try_clone().ok()?);
        Some(Self { file, page, typed: Vec::new(), must_discard: false, signals: signals.clone() })
    }

    /// Reading from the background would suspend the whole run.
    pub(crate) fn is_foreground(&self) -> bool {
        termios::tcgetpgrp(&self.file).is_ok_and(|group| group == rustix::process::getpgrp())
    }

    /// Forgets whatever was typed before the question that is about to be shown.
    pub(super) fn discard_type_ahead(&mut self) {
        self.typed.clear();
        self.must_discard =
            !self.is_foreground() || termios::tcflush(&self.file, QueueSelector::IFlush).is_err();
    }

    pub(super) fn prompt(&mut self, prompt: &str) {
        self.page.span(Tone::Strong, prompt).trusted(" ").print();
    }

    pub(super) fn poll_line(&mut self, patience: Duration) -> Typed {
        if self.must_discard {
            self.discard_type_ahead();
        }
        if !self.typed.contains(&b'\n') {
            if self.must_discard || !self.is_foreground() {
                self.must_discard = true;
                std::thread::sleep(patience);
                let is_gone = termios::tcgetattr(&self.file).is_err();
                return if is_gone { Typed::HungUp } else { Typed::Nothing };
            }
            let mut ready = [PollFd::new(&self.file, PollFlags::IN)];
            if !matches!(
                rustix::event::poll(&mut ready, Timespec::try_from(patience).ok().as_ref()),
                Ok(1..)
            ) {
                return Typed::Nothing;
            }
            let hung_up = ready[0].revents().contains(PollFlags::HUP);
            let mut buffer = [0; 4096];
            match self.file.read(&mut buffer) {
                Ok(0) if !hung_up => return Typed::EndOfInput,
                Ok(count @ 1..) => self
                    .typed
                    .extend(buffer[..count].iter().map(|&b| if b == b'\r' { b'\n' } else { b })),
                Err(why) if why.kind() == ErrorKind::Interrupted => {}
                _ => return Typed::HungUp,
            }
        }
        let Some(end) = self.typed.iter().position(|&byte| byte == b'\n') else {
            return Typed::Nothing;
        };
        let line: Vec<u8> = self.typed.drain(..=end).collect();
        Typed::Line(String::from_utf8_lossy(&line[..end]).into())
    }

    /// Waits for a line. Nothing means that the person has left.
    pub(crate) fn ask(&mut self, prompt: &str) -> Option<String> {
        self.prompt(prompt);
        while self.signals.received().is_none() {
            match self.poll_line(POLL) {
                Typed::Line(line) => return Some(line),
                Typed::Nothing => {}
                Typed::EndOfInput | Typed::HungUp => break,
            }
        }
        self.page.blank().print();
        None
    }

    pub(super) fn ask_secret(&mut self, prompt: &str) -> Option<String> {
        let usual = termios::tcgetattr(&self.file).ok().filter(|_| self.is_foreground())?;
        let mut silent = usual.clone();
        silent.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        // Dying now would leave the terminal without echo.
        let was_held = self.signals.hold(true);
        let silenced = termios::tcsetattr(&self.file, OptionalActions::Flush, &silent);
        let secret = silenced.ok().and_then(|()| self.ask(prompt.trim_end()));
        let _ = termios::tcsetattr(&self.file, OptionalActions::Now, &usual);
        self.signals.hold(was_held);
        secret
    }
}
