//! The process table, as `/proc` shows it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;

use rustix::process::{Pid, getpid};

/// A process id and a start time. Ids are reused; the pair is not.
pub(super) type Identity = (Pid, u64);

pub(super) struct Entry {
    pub(super) pid: Pid,
    pub(super) parent: Pid,
    pub(super) group: Pid,
    pub(super) session: Pid,
    pub(super) zombie: bool,
    started: u64,
}

impl Entry {
    pub(super) fn identity(&self) -> Identity {
        (self.pid, self.started)
    }

    /// One of its files in `/proc`, with spaces between the words.
    pub(super) fn describe(&self, file: &str) -> String {
        let bytes = fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).replace('\0', " ")
    }

    fn read(pid: Pid) -> Option<Self> {
        let mut stat = [0; 1024];
        let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
        // A process chooses its own name, which may hold brackets, spaces and invalid UTF-8.
        let after_name = stat[..length].rsplit(|&byte| byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
        Some(Self {
            pid,
            zombie: fields.next()? == "Z",
            parent: parse_pid(fields.next()?)?,
            group: parse_pid(fields.next()?)?,
            session: parse_pid(fields.next()?)?,
            started: fields.nth(15)?.parse().ok()?,
        })
    }
}

/// The processes that `is_root` picks and all their descendants, in the order they were seen.
pub(super) fn families(is_root: impl Fn(&Entry) -> bool) -> Vec<Entry> {
    let mut table = snapshot().unwrap_or_default();
    let mut members = HashSet::new();
    // Parents come before their children until ids wrap round, so this takes very few passes.
    loop {
        let found = members.len();
        for entry in &table {
            if is_root(entry) || members.contains(&entry.parent) {
                members.insert(entry.pid);
            }
        }
        if members.len() == found {
            table.retain(|entry| members.contains(&entry.pid));
            return table;
        }
    }
}

fn snapshot() -> Option<Vec<Entry>> {
    // In a `/proc` mounted for another PID namespace, the numbers mean other processes.
    if parse_pid(fs::read_link("/proc/self").ok()?.to_str()?)? != getpid() {
        return None;
    }
    let mut table: Vec<Entry> = fs::read_dir("/proc")
        .ok()?
        .filter_map(|file| Entry::read(parse_pid(file.ok()?.file_name().to_str()?)?))
        .collect();
    // A process that forks and exits in a loop can stay ahead of the listing. It is then nearly
    // always the newest on the machine.
    table.extend(newest().filter(|&pid| table.iter().all(|e| e.pid != pid)).and_then(Entry::read));
    Some(table)
}

fn newest() -> Option<Pid> {
    parse_pid(fs::read_to_string("/proc/loadavg").ok()?.split_ascii_whitespace().next_back()?)
}

/// Kernel threads and dying processes show 0 or -1, which `kill` takes to mean many processes.
fn parse_pid(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|&raw| raw > 0).and_then(Pid::from_raw)
}
