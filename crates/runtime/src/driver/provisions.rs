//! What a Runner's Sandbox is given beyond its program: the workspace, and package registries.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use runbooks_gateway::{Downloads, PACKAGES_PORT, Workspace};
use runbooks_record::Step;
use runbooks_record::runner::{REPO, scope_of};
use runbooks_sandbox::{Contained, InPlace, Mount, Sandbox};
use runbooks_store::{Error, background};
use runbooks_supervisor::Event;
use tempfile::NamedTempFile;
use tokio::task::AbortHandle;

use super::Driver;

pub struct Provisions {
    /// The run's folder.
    pub work: PathBuf,
    workspace: Option<Arc<Workspace>>,
    serving: Option<Arc<Serving>>,
}

/// The registries of the step that is under way.
pub(super) struct Serving {
    downloads: Arc<Downloads>,
    server: OnceLock<AbortHandle>,
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.server.get().into_iter().for_each(AbortHandle::abort);
    }
}

impl Provisions {
    /// Starts `sandbox` with them added.
    pub fn start(&self, sandbox: Sandbox<'_>) -> io::Result<Contained> {
        let downloads = self.serving.as_ref().map(|serving| &serving.downloads);
        let (mut env, mut mounts) = (sandbox.env.to_vec(), sandbox.mounts.to_vec());
        let variables = downloads.iter().flat_map(|downloads| downloads.variables());
        // First, so that a step's own settings win.
        env.splice(..0, variables.map(|(name, value)| (name.into(), value.into())));
        let settings = downloads.and_then(|downloads| downloads.file()).map(|(inside, text)| {
            let mut file = NamedTempFile::new()?;
            // The Sandbox may be another user.
            file.as_file().set_permissions(Permissions::from_mode(0o644))?;
            mounts.push(Mount { host: file.path().into(), inside: inside.into() });
            file.write_all(text.as_bytes()).map(|()| file)
        });
        let _until_mounted = settings.transpose()?;
        let checkout = self
            .workspace
            .as_ref()
            .map(|it| it.checkout().ok_or_else(|| io::Error::other("its workspace is gone")));
        let in_place =
            checkout.transpose()?.map(|checkout| InPlace { name: REPO, room: checkout.room });
        mounts.extend(self.workspace.as_ref().map(|workspace| workspace.mount()));

        let port = downloads.map(|_| PACKAGES_PORT);
        let mut contained =
            Sandbox { env: &env, mounts: &mounts, in_place, port, ..sandbox }.start()?;
        if let Some((serving, listener)) = self.serving.as_ref().zip(contained.listener.take()) {
            let _ = serving
                .server
                .set(background()?.spawn(serving.downloads.clone().serve(listener)).abort_handle());
        }
        Ok(contained)
    }
}

impl Driver<'_> {
    pub(super) fn provisions(&mut self, step: &Step) -> Result<Provisions, String> {
        let (place, held) = (
            &self.run().start().environment,
            Vec::from_iter(step.capabilities.iter().filter_map(scope_of)),
        );
        let has_packages = held
            .iter()
            .any(|(name, _)| place.system(name).is_some_and(|it| it.packages().is_some()));
        self.serving = None;
        if has_packages && self.run().start().runner.is_some() {
            let gateway = self.use_gateway()?;
            let registries =
                gateway.registries().filter(|it| held.contains(&(&it.system, &it.scope)));
            let (folder, rights) = (self.run().folder(), self.revocations.clone());
            let spent = (folder.downloads, folder.downloaded_bytes);
            let downloads =
                Downloads::new(registries.cloned().collect(), spent, move || rights.are_upheld())?;
            self.serving =
                Some(Serving { downloads: downloads.into(), server: Default::default() }.into());
        }
        Ok(Provisions {
            work: self.work.clone(),
            workspace: self.workspace.clone(),
            serving: self.serving.clone(),
        })
    }

    /// Journals what has been downloaded, and ends that if the run has lost a right.
    pub(super) fn follow_downloads(&mut self) -> Result<(), Error> {
        let Some(Serving { downloads, .. }) = self.serving.as_deref() else { return Ok(()) };
        self.revocations
            .check_run(self.ledger.run())
            .err()
            .into_iter()
            .for_each(|why| downloads.refuse(why));
        let downloads = downloads.take();
        let refused = Vec::from_iter(
            downloads.iter().filter_map(|it| Some(format!("{}: {}", it.asked, it.error.as_ref()?))),
        );
        self.warn(refused.into_iter().take(1).map(|what| format!("not downloaded: {what}")));
        if downloads.is_empty() {
            Ok(())
        } else {
            self.ledger.note(Event::Downloaded { downloads })
        }
    }
}
