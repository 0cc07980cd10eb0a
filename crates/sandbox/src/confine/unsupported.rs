//! Where there is no Landlock, nothing that asks for confinement starts.

use std::io;
use std::path::PathBuf;

use rustix::process::Pid;

use crate::job::Job;
use crate::{Enforcement, Refused, Shortfall};

const WHY: &str = "only Linux can confine steps";

pub fn probe() -> Enforcement {
    let shortfall = Shortfall::new(WHY, "run it on Linux 5.19 or later");
    Enforcement { landlock_abi: 0, shortfall: Some(shortfall), notes: Vec::new() }
}

pub(crate) struct Starter;

impl Starter {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn start(&mut self, job: &Job) -> Result<Pid, String> {
        if job.terms.is_some() { Err(WHY.into()) } else { job.spawn() }
    }

    pub(crate) fn refused(&self) -> Option<Refused> {
        None
    }

    pub(crate) fn killed(&self) -> Vec<(PathBuf, i32)> {
        Vec::new()
    }

    pub(crate) fn relent(&self) {}

    pub(crate) fn clear(&mut self) {}
}

pub fn hiding(program: &str, _: &[PathBuf]) -> std::process::Command {
    std::process::Command::new(program)
}

pub(crate) fn serve_if_asked() {}
