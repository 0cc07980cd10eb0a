//! Standard error, written by a thread of its own, so that a reader who stalls holds up no step.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

pub(super) struct Spool {
    texts: Sender<String>,
    written: Receiver<()>,
    waiting: usize,
}

impl Spool {
    pub(super) fn start() -> io::Result<Self> {
        let ((texts, due), (done, written)) = (mpsc::channel::<String>(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            due.iter().try_for_each(|text| {
                let _ = io::stderr().write_all(text.as_bytes());
                done.send(())
            })
        })?;
        Ok(Self { texts, written, waiting: 0 })
    }

    /// Never waits, so the caller must bound what it sends.
    pub(super) fn send(&mut self, text: String) {
        self.waiting += usize::from(self.texts.send(text).is_ok());
    }

    pub(super) fn is_behind(&mut self) -> bool {
        self.waiting -= self.written.try_iter().count();
        self.waiting > 0
    }

    pub(super) fn wait(&mut self) {
        self.written.iter().take(std::mem::take(&mut self.waiting)).for_each(drop);
    }
}
