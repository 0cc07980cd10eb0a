//! A Runner's work folder: set up before its first step here, and put by after each.

use std::sync::{Arc, mpsc};

use runbooks_gateway::{Remote, Workspace, redactor};
use runbooks_store::{Error, background};
use runbooks_supervisor::{Event, Refusal};

use super::{Driver, Notice, TICK};
use crate::kept::Gathered;
use crate::{folder, kept};

const LEFT_BEHIND: &str = "the workspace was rebuilt without the files that git ignores, such as installed packages, \
    since they are past the 64 MiB that can follow a run; a later step that needs them must install them again";

impl Driver<'_> {
    /// A child finds it as its parent has left it.
    pub(super) fn needs_folder(&self) -> bool {
        let start = self.run().start();
        let has_more = start
            .runner
            .as_ref()
            .is_some_and(|it| it.runner.workspace.is_some() || it.runner.memory);
        has_more && start.parent.is_none() && !self.has_folder
    }

    /// It leaves off, with no error, if the run has to stop meanwhile.
    pub(super) fn set_up_folder(&mut self) -> Result<(), Error> {
        let start = self.run().start();
        let first =
            start.origin.as_ref().map(|origin| self.ledger.store().ledger(origin)).transpose()?;
        let known = first.as_ref().map_or(self.run(), |ledger| ledger.run()).folder().clone();
        let Some(bundle) = start.runner.clone() else { return Ok(()) };
        let (mut commit, mut warning) = (known.commit.clone(), None);
        if let Some(workspace) =
            self.workspace.clone().filter(|it| !known.is_set_up || it.checkout().is_none())
        {
            if known.is_set_up && !folder::travels(self.ledger.store(), start) {
                let why = "its workspace is gone from this machine, with whatever its steps had changed; abort the run, and start another";
                return Err(Refusal::Blocked(why.into()).into());
            }
            let fail = |why| {
                Refusal::Blocked(format!(
                    "its workspace could not be checked out from `{}`: {why}",
                    workspace.system
                ))
            };
            let Some(made) = self.check_out(workspace.clone(), commit).map_err(fail)? else {
                return self.ledger.catch_up();
            };
            (commit, warning) =
                (Some(made), workspace.lacks_ignored_files().then(|| LEFT_BEHIND.to_owned()));
        }
        let mut memory_from = None;
        if bundle.runner.memory && !known.is_set_up {
            memory_from = kept::recall(self.ledger.store(), &bundle.runner.name, &self.work)?;
            // Even a run that never opens it passes it on.
            self.put_folder_by()?;
        }
        self.warn(warning.clone());
        if !known.is_set_up || warning.is_some() {
            self.ledger.record(&Event::FolderSetUp { commit, memory_from, warning })?;
        }
        self.finder.forget();
        self.has_folder = true;
        Ok(())
    }

    /// Gives the commit.
    fn check_out(
        &mut self,
        workspace: Arc<Workspace>,
        pinned: Option<String>,
    ) -> Result<Option<String>, String> {
        self.revocations.check_run(self.run())?;
        let start = self.ledger.run().start();
        let declared = start.runner.as_ref().and_then(|bundle| bundle.runner.workspace.clone());
        let system = start.environment.system(&workspace.system).cloned();
        let found = declared.zip(system.as_ref().and_then(|system| Some((system, system.git()?))));
        let (declared, (system, git)) = found.ok_or("it is not a `git` system")?;
        let secrets = self.secrets.reveal(system.secrets().into_iter(), self.env)?;
        let redactor =
            redactor(std::slice::from_ref(system), &secrets).map_err(|why| why.message)?;
        let threads = background().map_err(|why| why.to_string())?;
        let remote = threads
            .block_on(Remote::open(git, &self.place(), &secrets))
            .map_err(|why| why.to_string())?;

        self.tell(Notice::CheckingOut(&system.target(), &declared.revision));
        let ((sender, answers), desk) = (mpsc::channel(), self.inbox.desk());
        let task = threads.spawn(async move {
            let made = workspace.check_out(&remote, &declared.revision, pinned.as_deref()).await;
            sender.send(made).map(|()| desk.wake())
        });
        while !self.must_stop()
            && self.operator.interruption().is_none()
            && !self.operator.is_stopping()
            && self.ledger.catch_up().is_ok()
        {
            self.inbox.wait(TICK);
            match answers.try_recv() {
                Ok(made) => {
                    return made.map(|it| Some(it.commit)).map_err(|why| redactor.text(&why));
                }
                Err(mpsc::TryRecvError::Disconnected) => {
                    return Err("the checkout broke off".into());
                }
                Err(mpsc::TryRecvError::Empty) => {}
            }
        }
        task.abort();
        // So that nothing still writes in the folder.
        let _ = threads.block_on(task);
        Ok(None)
    }

    /// After a Sandbox. Gives why its step has failed, if the files to keep are past a limit.
    pub(super) fn put_folder_by(&mut self) -> Result<Option<String>, Error> {
        self.follow_downloads()?;
        self.serving = None;
        let save = || folder::save(&self.ledger, &self.work, self.workspace.as_deref());
        save().or_else(|_| save())?;
        self.keep_files()
    }

    /// A child's files are its parent's to keep.
    pub(super) fn keep_files(&mut self) -> Result<Option<String>, Error> {
        let start = self.run().start();
        let Some(bundle) =
            start.runner.as_ref().filter(|it| it.runner.memory || !it.runner.keep.is_empty())
        else {
            return Ok(None);
        };
        match kept::gather(&bundle.runner, &self.work) {
            Ok(Gathered { files, excess }) if start.parent.is_none() => {
                self.ledger.keep_files(files).map(|()| excess)
            }
            Ok(gathered) => Ok(gathered.excess),
            Err(why) => Ok(Some(why)),
        }
    }
}
