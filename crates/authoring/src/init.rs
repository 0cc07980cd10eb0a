//! A new catalog repository.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use runbooks_catalog::files;
use runbooks_catalog::source::{SETTINGS, folders_of};
use runbooks_record::rehearsal::Rehearsals;
use runbooks_record::{Problem, schema, tools};

/// The folder that `core.hooksPath` is to name.
pub const HOOKS: &str = ".githooks";
const FIRST: &str = "runbooks/example/remove-stale-lock";

pub struct Started {
    /// From the catalog's root.
    pub file: PathBuf,
    /// False if the file was there, and so was left as it is.
    pub is_new: bool,
}

/// Writes what `root` lacks. A catalog that has runbooks gets no example.
pub fn init(root: &Path) -> Result<Vec<Started>, Problem> {
    let mut wanted: Vec<(String, Vec<u8>)> = Vec::new();
    let mut want = |name: &str, text: &str| wanted.push((name.into(), text.into()));
    let is_a_catalog = root.join(SETTINGS).exists();
    want(SETTINGS, include_str!("init/catalog.yaml"));
    if !is_a_catalog && folders_of(root)?.is_empty() {
        want(&format!("{FIRST}/runbook.yaml"), include_str!("init/runbook.yaml"));
        want(&format!("{FIRST}/rehearsals/routes.yaml"), include_str!("init/rehearsals.yaml"));
    }
    want(".github/workflows/runbooks.yml", include_str!("init/workflow.yml"));
    want(&format!("{HOOKS}/pre-commit"), include_str!("init/pre-commit"));
    want(".gitignore", "/public/\n");
    want(".vscode/settings.json", include_str!("init/settings.json"));
    for (name, schema) in [
        ("runbook", runbooks_record::schemas::runbook()),
        ("rehearsals", schema::of::<Rehearsals>()),
        ("runner", runbooks_record::schemas::runner()),
        ("sandbox", runbooks_record::schemas::sandbox()),
        ("tools", tools::schema()),
    ] {
        wanted.push((format!(".schemas/{name}.json"), files::json(&schema)));
    }

    let write = |(name, bytes): (String, Vec<u8>)| {
        let path = root.join(&name);
        let is_new = path.symlink_metadata().is_err() && files::create(&path, &bytes)?;
        if is_new && name.starts_with(HOOKS) {
            let made = fs::set_permissions(&path, Permissions::from_mode(0o755));
            made.map_err(Problem::file("write", &path))?;
        }
        Ok(Started { file: name.into(), is_new })
    };
    wanted.into_iter().map(write).collect()
}
