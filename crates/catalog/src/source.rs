//! A catalog's source tree.

mod folder;
pub(crate) mod settings;
pub(crate) mod upstream;
pub(crate) mod withdrawn;

use std::path::{Path, PathBuf};

pub use folder::Folder;
use runbooks_record::signature::AllowedSigners;
use runbooks_record::{Code, Problem};
use settings::Settings;

use crate::files;
use crate::kind::Kind;

pub const SETTINGS: &str = "catalog.yaml";
pub const RUNBOOKS: &str = "runbooks";

pub struct Source {
    root: PathBuf,
    settings: Settings,
}

impl Source {
    pub fn open(root: &Path) -> Result<Self, Problem> {
        if !Self::is_at(root) {
            return Err(Code::Catalog.because(
                format!(
                    "{} is not a catalog: it has no {RUNBOOKS}/, no runners/ and no {SETTINGS}",
                    root.display()
                ),
                "check the path, or start one with `runbooks new PUBLISHER/SLUG`",
            ));
        }
        let file = root.join(SETTINGS);
        let bytes = files::read_if_present(&file)?.unwrap_or_default();
        let settings = Settings::read(&bytes).valid(&file.display().to_string())?;
        Ok(Self { root: root.into(), settings })
    }

    /// For a tree that does not [open](Self::open). It trusts no reviewer.
    pub fn without_settings(root: &Path) -> Self {
        Self { root: root.into(), settings: Settings::default() }
    }

    pub fn is_at(root: &Path) -> bool {
        // A runbook's own folder may well have a `tools` in it.
        let is_a_runbook = || {
            Folder::holding(&root.join(folder::WORKING_COPY)).is_some_and(|folder| folder.exists())
        };
        Self::holds_runbooks(root)
            || (Kind::ALL.iter().any(|kind| root.join(kind.folder()).is_dir()) && !is_a_runbook())
    }

    pub(crate) fn holds_runbooks(root: &Path) -> bool {
        root.join(RUNBOOKS).is_dir() || root.join(SETTINGS).is_file()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether `path`, which is absolute, holds this tree or lies among what it declares.
    pub fn overlaps(&self, path: &Path) -> bool {
        let mut inputs = Kind::ALL.map(Kind::folder).into_iter().chain([RUNBOOKS]);
        self.root.canonicalize().is_ok_and(|root| {
            root.starts_with(path) || inputs.any(|input| path.starts_with(root.join(input)))
        })
    }

    pub fn name(&self) -> &str {
        self.settings.name.as_deref().unwrap_or("Runbooks")
    }

    /// Whose reviews this catalog counts when it states a record's trust.
    pub fn reviewers(&self) -> &AllowedSigners {
        &self.settings.reviewers
    }

    pub fn folders(&self) -> Result<Vec<Folder>, Problem> {
        folders_of(&self.root)
    }

    /// With `publishers` set, a folder under any other name is a slip.
    pub fn check_publisher(&self, publisher: &str) -> Result<(), Problem> {
        let listed = &self.settings.publishers;
        if listed.is_empty() || listed.iter().any(|known| known == publisher) {
            return Ok(());
        }
        let fix = runbooks_record::did_you_mean(publisher, listed.iter().map(String::as_str));
        let fix = fix.unwrap_or_else(|| format!("add it to `publishers` in {SETTINGS}"));
        Err(Code::UnknownPublisher
            .because(format!("`{publisher}` is not one of this catalog's publishers"), fix))
    }
}

/// The runbooks' folders, whatever the state of the catalog's settings.
pub fn folders_of(root: &Path) -> Result<Vec<Folder>, Problem> {
    let subfolders = |folder: &Path| {
        files::names_in(folder).map(|names| {
            Vec::from_iter(names.into_iter().filter(|name| folder.join(name).is_dir()))
        })
    };
    let (mut folders, runbooks) = (Vec::new(), root.join(RUNBOOKS));
    for publisher in subfolders(&runbooks)? {
        let slugs = subfolders(&runbooks.join(&publisher))?;
        folders.extend(slugs.iter().map(|slug| Folder::at(root, &format!("{publisher}/{slug}"))));
    }
    Ok(folders)
}

/// What an authoring command was pointed at: a whole catalog, or one runbook's folder.
pub struct Selection {
    pub source: Option<Source>,
    pub folders: Vec<Folder>,
}

impl Selection {
    pub fn of(path: &Path) -> Result<Self, Problem> {
        let holding = if path.is_dir() {
            Folder::holding(&path.join(folder::WORKING_COPY))
        } else {
            Folder::holding(path)
        };
        match holding.filter(|folder| folder.exists() && !Source::is_at(path)) {
            Some(folder) => {
                let source = folder.catalog_root().map(|root| Source::open(&root)).transpose()?;
                Ok(Self { source, folders: vec![folder] })
            }
            None if path.is_file() => Err(Code::Catalog.because(
                format!("{} is not in a runbook's folder", path.display()),
                "move it to runbooks/PUBLISHER/SLUG/runbook.yaml",
            )),
            None => Source::open(path)
                .and_then(|source| Ok(Self { folders: source.folders()?, source: Some(source) })),
        }
    }
}
