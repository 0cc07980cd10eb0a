//! A source tree's site, held in memory and built again when the tree has changed.
//!
//! Nothing of an earlier build is kept, since it may show a review that has been withdrawn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use askama::Template;
use runbooks_catalog::source::Source;
use runbooks_catalog::{Stamps, registry};
use runbooks_record::Problem;

use super::{Found, News};

pub(super) struct Live {
    root: PathBuf,
    tell: fn(News<'_>),
    /// Absent until it is first built.
    stamps: Option<Stamps>,
    name: String,
    site: HashMap<String, Vec<u8>>,
    /// The first reason why `build` would fail.
    broken: Option<Problem>,
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<body><p class="notice bad" role="alert"><strong>Part of this catalog is broken.</strong> {{ problem.message }}</p>"#
)]
struct Banner<'a> {
    problem: &'a Problem,
}

impl Live {
    pub(super) fn open(root: &Path, tell: fn(News<'_>)) -> Result<Self, Problem> {
        if Source::is_at(root) || !root.is_dir() {
            Source::open(root)?;
        }
        if registry::names(root)?.is_empty() {
            return Ok(Self::build(root, tell));
        }
        // Gates are counting down, and the Runners need no site.
        Ok(Self {
            root: root.into(),
            tell,
            stamps: None,
            name: String::new(),
            site: HashMap::new(),
            broken: None,
        })
    }

    pub(super) fn find(&mut self, path: &str) -> Found {
        // Looking on each request, and not on a timer, means that a reload is never stale.
        if !self.stamps.as_ref().is_some_and(Stamps::are_current) {
            *self = Self::build(&self.root, self.tell);
        }
        self.add_built_in(path);
        match (self.site.get(path), &self.broken) {
            (Some(page), Some(problem)) if path.ends_with(".html") => {
                let banner = Banner { problem }.to_string();
                Found::File(String::from_utf8_lossy(page).replacen("<body>", &banner, 1).into())
            }
            (Some(file), _) => Found::File(file.clone()),
            (None, _) if self.site.contains_key(&format!("{path}/index.html")) => Found::Folder,
            (None, _) => Found::Nothing,
        }
    }

    /// A runbook of `std` is rendered when it is first asked for, since most never are.
    fn add_built_in(&mut self, path: &str) {
        let below = path.trim_start_matches("v1/").strip_prefix("runbooks/std/");
        let Some(slug) = below.and_then(|rest| rest.split(['/', '.']).next()) else { return };
        if self.site.contains_key(&format!("runbooks/std/{slug}/index.html"))
            || self.root.join("runbooks/std").is_dir()
        {
            return;
        }
        let site = Mutex::new(&mut self.site);
        let rendered = runbooks_authoring::render_built_in(&self.name, slug, &|path, bytes| {
            site.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), bytes.into());
            Ok(())
        });

        if let Err(problem) = rendered {
            (self.tell)(News::Broken(&problem));
        }
    }

    fn build(root: &Path, tell: fn(News<'_>)) -> Self {
        let (mut stamps, site) = (Stamps::of_tree(root), Mutex::new(HashMap::new()));
        let (source, unopened) = match Source::open(root) {
            Ok(source) => (source, None),
            // A folder with nothing of its own has `std`.
            Err(why) => (
                Source::without_settings(root),
                Some(why).filter(|_| Source::is_at(root) || !root.is_dir()),
            ),
        };
        let built = runbooks_authoring::render(&source, true, &mut stamps, &|path, bytes| {
            site.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), bytes.into());
            Ok(())
        });
        built.iter().for_each(|built| tell(News::Built(built)));
        let broken = unopened.or(built.map_or_else(Some, |built| built.faults.into_iter().next()));
        broken.iter().for_each(|problem| tell(News::Broken(problem)));
        let site = site.into_inner().unwrap_or_else(PoisonError::into_inner);
        Self {
            root: root.into(),
            tell,
            stamps: Some(stamps),
            name: source.name().into(),
            site,
            broken,
        }
    }
}
