//! The one channel on which a driver waits.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use runbooks_supervisor::{Briefing, Finish};

use super::{Desk, Request, Stream};

pub(super) enum Message {
    Request(Request),
    Printed(Stream, Vec<u8>),
    /// The agent has left, or a tool has answered.
    Wake,
}

#[derive(Default)]
pub(super) struct Shared {
    /// The last word to the agent, once the run is no longer being driven.
    pub(super) closing: OnceLock<Briefing>,
    /// Set after all else that the agent sent.
    pub(super) left: OnceLock<Finish>,
}

/// The driver's end of a [`Desk`]. Dropping it denies whatever is still being asked.
pub struct Inbox {
    desk: Desk,
    messages: Receiver<Message>,
    pub(super) requests: VecDeque<Request>,
    pub(crate) printed: Vec<(Stream, Vec<u8>)>,
}

impl Inbox {
    pub(crate) fn new() -> Self {
        let (sender, messages) = mpsc::channel();
        let desk = Desk { messages: sender, shared: Arc::default() };
        Self { desk, messages, requests: VecDeque::new(), printed: Vec::new() }
    }

    pub(crate) fn desk(&self) -> Desk {
        self.desk.clone()
    }

    /// Waits up to `patience` for something, and takes in the output that comes before it.
    /// False if nothing but output came.
    pub(crate) fn wait(&mut self, mut patience: Duration) -> bool {
        loop {
            match self.messages.recv_timeout(std::mem::take(&mut patience)) {
                Ok(Message::Printed(stream, bytes)) => self.printed.push((stream, bytes)),
                Ok(Message::Request(request)) => break self.requests.push_back(request),
                Ok(Message::Wake) => break,
                Err(_) => return false,
            }
        }
        true
    }

    /// None while there is new output, so that an agent's words are shown before its call.
    pub(super) fn next_request(&mut self, patience: Duration) -> Option<Request> {
        let printed = self.printed.len();
        if self.requests.is_empty() {
            self.wait(patience);
        }
        self.requests.pop_front_if(|_| self.printed.len() == printed)
    }

    pub(crate) fn deny_requests(&mut self) {
        self.requests.clear();
    }

    pub(crate) fn left(&self) -> Option<&Finish> {
        self.desk.shared.left.get()
    }

    pub(super) fn close(&self, last: Briefing) {
        let _ = self.desk.shared.closing.set(last);
    }
}
