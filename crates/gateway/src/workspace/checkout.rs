//! Making a workspace, at the start of a run or on the node that takes the run over.

use std::os::unix::fs::lchown;
use std::path::Path;
use std::{fs, io};

use runbooks_sandbox::{Untrusted, remove_all, stand_in};

use super::{Checkout, OBJECTS_INSIDE, Workspace};
use crate::Remote;
use crate::git::program::{self, LONG};

const BASE: &str = "refs/workspace/base";
/// Files go in and out as the bytes that the repository has, and no attribute can hide one from a diff.
const ATTRIBUTES: &str = "* -text -filter -ident !working-tree-encoding !diff\n";

impl Workspace {
    /// Checks out the `pinned` commit or, with none, `revision`. Any changes that another node has
    /// [saved](Self::save) are found in the checkout's place, and applied.
    pub async fn check_out(
        &self,
        remote: &Remote,
        revision: &str,
        pinned: Option<&str>,
    ) -> Result<Checkout, String> {
        let unwritable = |why: io::Error| format!("cannot write in {}: {why}", self.own.display());
        self.clear().map_err(unwritable)?;
        // Another user may stand in for us in the Sandbox, and must read the objects.
        self.ask(&["init", "--quiet", "--bare", "--template=", "--shared=0644"]).await?;
        write(&self.git_dir(), "info/attributes", ATTRIBUTES).map_err(unwritable)?;
        let commit = self.fetch(remote, revision, pinned).await?;
        let tags =
            self.ask(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"]).await?;
        self.lay_out(&commit, revision, &tags).map_err(unwritable)?;
        let mut fill =
            self.git(&["-c", "checkout.workers=0", "read-tree", "--reset", "-u", &commit]);
        fill.env("GIT_WORK_TREE", &self.tree).env("GIT_INDEX_FILE", self.tree.join(".git/index"));
        program::bytes(fill, LONG).await?;

        let checkout = Checkout { commit, room: self.stamp().map_err(unwritable)? };
        self.apply_saved().map_err(|why| format!("its saved changes cannot be applied: {why}"))?;
        fs::write(self.checkout_file(), serde_json::json!(checkout).to_string())
            .map_err(unwritable)?;
        Ok(checkout)
    }

    fn clear(&self) -> io::Result<()> {
        fs::create_dir_all(&self.own)?;
        if self.tree.symlink_metadata().is_ok_and(|about| about.is_file()) {
            fs::rename(&self.tree, self.saved_file())?;
        }
        [self.checkout_file(), self.git_dir(), self.tree.clone()]
            .iter()
            .try_for_each(|path| remove_all(path))?;
        fs::create_dir(self.git_dir())
    }

    /// With the tags that lead into it. Not every server gives a commit by its id.
    async fn fetch(
        &self,
        remote: &Remote,
        revision: &str,
        pinned: Option<&str>,
    ) -> Result<String, String> {
        let fetch = async |wanted: &str| {
            let (verb, refspec) =
                (["fetch", "--quiet", "--update-shallow"], format!("+{wanted}:{BASE}"));
            remote.run(&self.git_dir(), &verb, &[&refspec], LONG).await?.success()
        };
        match pinned {
            Some(commit) if fetch(commit).await.is_ok() => {}
            _ => drop(fetch(revision).await?),
        }
        let wanted = pinned.unwrap_or(BASE);
        let found = self.ask(&["rev-parse", "--verify", &format!("{wanted}^{{commit}}")]).await;
        found.map_err(|_| {
            format!("the remote no longer has the commit {}", pinned.unwrap_or(revision))
        })
    }

    /// The agent's own `.git`, which has no remote and no credential. `origin/HEAD` stays at the commit.
    fn lay_out(&self, commit: &str, revision: &str, tags: &str) -> io::Result<()> {
        let folder = self.tree.join(".git");
        let is_branch = revision != "HEAD"
            && revision != commit
            && !revision.starts_with("refs/")
            && !tags.lines().any(|line| line.ends_with(&format!(" refs/tags/{revision}")));
        let (head, branch) = match is_branch {
            true => (
                format!("ref: refs/heads/{revision}"),
                format!(
                    "{commit} refs/heads/{revision}\n{commit} refs/remotes/origin/{revision}\n"
                ),
            ),
            false => (commit.into(), String::new()),
        };
        let (name, address) = self.own_author();
        let mut config =
            format!("[user]\n\tname = {name}\n\temail = {address}\n[core]\n\tbare = false\n");
        // Handing the files over changes their owner and their times, and git would read them all again.
        config.extend(stand_in().map(|_| "\tcheckStat = minimal\n\ttrustctime = false\n"));

        write(&folder, "HEAD", &format!("{head}\n"))?;
        write(&folder, "refs/remotes/origin/HEAD", &format!("{commit}\n"))?;
        write(&folder, "config", &config)?;
        write(&folder, "packed-refs", &tags.lines().fold(branch, |all, tag| all + tag + "\n"))?;
        write(&folder, "info/attributes", ATTRIBUTES)?;
        write(&folder, "objects/info/alternates", &format!("{OBJECTS_INSIDE}\n"))?;
        let shallow = self.git_dir().join("shallow");
        shallow.exists().then(|| fs::copy(shallow, folder.join("shallow"))).transpose().map(drop)
    }

    pub(super) fn own_author(&self) -> (&str, String) {
        (&self.runner, format!("{}@runbooks.invalid", self.runner))
    }

    /// Gives the files to the user that a Sandbox runs as, if that is not us. None may be at work in them.
    pub(super) fn hand_over(&self, is_wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        let Some(user) = stand_in() else { return Ok(()) };
        lchown(&self.tree, Some(user), Some(user))?;
        Untrusted::open(&self.tree)?.walk(&mut |seen| {
            let give = || lchown(self.tree.join(&seen.path), Some(user), Some(user));
            is_wanted(&seen.path).then(give).transpose().map(|_| true)
        })
    }
}

fn write(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let file = folder.join(name);
    fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| fs::write(file, text))
}
