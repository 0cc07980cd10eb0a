//! The right to drive a run, which one process has at a time.
//!
//! On one machine it is a file lock, which the kernel releases however its holder dies. Where a queue
//! or other machines must know of it, the run's row names the holder too.

use std::fs::{File, TryLockError};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::database::Sql;
use crate::{Error, Store, create_private, node};

/// How long the guardian of a dead driver is given to end its processes.
const TREE_PATIENCE: Duration = Duration::from_secs(10);

pub struct Lease {
    pub(crate) run: String,
    /// The node that the run's row names, if it names one.
    pub(crate) holder: Option<String>,
    _own: File,
    tree: File,
}

/// A run that the queue has given to this node, until [`Store::release`].
#[derive(Clone, Debug)]
pub struct Job {
    pub run: String,
    pub(crate) delivery: Option<String>,
    /// It is an offered runbook, which stays on one machine.
    pub is_local: bool,
}

impl Lease {
    /// In the run's folder.
    pub const FILE: &str = "executor.lock";
    /// Someone who is only looking may hold a lease for a moment.
    pub const PATIENCE: Duration = Duration::from_secs(1);

    /// A lock to share with the guardian, so that it lasts until a step's last process is gone.
    pub fn tree(&self) -> BorrowedFd<'_> {
        self.tree.as_fd()
    }

    fn take(run: &str, folder: &Path, patience: Duration) -> Result<Self, Error> {
        create_private(folder)?;
        let path = folder.join(Self::FILE);
        let own = File::create(&path).map_err(Error::file("create", &path))?;
        let tree = File::open(folder).map_err(Error::file("open", folder))?;
        if !lock(&own, &path, patience)? || !lock(&tree, folder, TREE_PATIENCE)? {
            return Err(Error::Executing(run.into()));
        }
        Ok(Self { run: run.into(), holder: None, _own: own, tree })
    }
}

/// `folder` is the run's own, on this machine. Each fails with [`Error::Executing`] if another has it.
impl Store {
    /// For an operator's run that is about to begin.
    pub fn lease_new(&self, run: &str, folder: &Path) -> Result<Lease, Error> {
        let holder = self.database.is_shared().then(|| self.node()).transpose()?.map(String::from);
        Ok(Lease { holder, ..Lease::take(run, folder, Lease::PATIENCE)? })
    }

    /// For an operator's run, whose last driver is given `patience` to go.
    pub fn lease(&self, run: &str, folder: &Path, patience: Duration) -> Result<Lease, Error> {
        if !self.database.is_shared() {
            return Lease::take(run, folder, patience);
        }
        let (began, taken) = (Instant::now(), || Error::Executing(run.into()));
        while self.listen_for_holder(run)? {
            if began.elapsed() >= patience {
                return Err(taken());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        let (lease, node) = (Lease::take(run, folder, patience)?, self.node()?);
        let job = Job { run: run.into(), delivery: None, is_local: false };
        self.database.write(|sql| {
            if node::is_held(sql, run)? { Err(taken()) } else { hold(sql, &job, node) }
        })?;
        Ok(Lease { holder: Some(node.into()), ..lease })
    }

    pub fn lease_job(&self, job: &Job, folder: &Path) -> Result<Lease, Error> {
        Ok(Lease {
            holder: Some(self.node()?.into()),
            ..Lease::take(&job.run, folder, Lease::PATIENCE)?
        })
    }
}

pub(crate) fn hold(sql: &mut Sql, job: &Job, node: &str) -> Result<(), Error> {
    let update = "UPDATE runs SET holder = $1, job = $2, put_off = NULL WHERE id = $3";
    sql.run(update, cells![node, job.delivery.as_ref(), &job.run]).map(drop)
}

/// False if the run had been taken over.
pub(crate) fn let_go(sql: &mut Sql, run: &str, node: &str) -> Result<bool, Error> {
    Ok(sql.run("UPDATE runs SET holder = NULL WHERE id = $1 AND holder = $2", cells![run, node])?
        > 0)
}

fn lock(file: &File, path: &Path, patience: Duration) -> Result<bool, Error> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(why)) => return Err(Error::file("lock", path)(why)),
            Err(TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}
