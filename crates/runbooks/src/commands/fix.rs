//! `validate --fix`: declares what a working copy's steps turn out to need.

use std::path::{Path, PathBuf};

use runbooks_catalog::registry::Target;
use runbooks_catalog::{Entry, files};
use runbooks_record::policy::Policy;
use runbooks_record::{Checked, Lacking, with_capabilities};
use runbooks_runtime::{Environment, lacking};

use crate::cli::Catalogs;
use crate::failure::Failure;
use crate::ui::{self, Page, Tone};

/// The record's own text comes first, since its scripts are read only once it is valid.
const PASSES: usize = 2;

pub(super) fn fix(paths: &[PathBuf], catalogs: &Catalogs) -> Result<(), Failure> {
    let (env, cwd) = (Environment::of_this_process(), std::env::current_dir().unwrap_or_default());
    let policy = super::home().map_or_else(|_| Ok(Policy::default()), |home| home.policy())?;
    for path in paths.iter().filter(|path| Target::of(path).is_none()) {
        for _ in 0..PASSES {
            let mut found = Vec::new();
            runbooks_catalog::check(
                path,
                &mut super::validate::client(catalogs)?,
                &mut |file, checked| {
                    found.push((file.to_owned(), lacks(checked, &policy, &env, &cwd)));
                },
            );
            found
                .iter()
                .filter(|(_, lacking)| !lacking.is_empty())
                .try_for_each(|(file, lacking)| write(file, lacking))?;
        }
    }
    Ok(())
}

fn lacks(checked: &Checked<Entry>, policy: &Policy, env: &Environment, cwd: &Path) -> Lacking {
    let mut all = match &checked.value {
        // Its hash must not change.
        Some(entry) if entry.record.is_published() => return Lacking::new(),
        Some(entry) => lacking(&entry.record, policy, env, cwd),
        None => Lacking::new(),
    };
    let errors = checked.findings.iter().filter(|finding| finding.is_error());
    for (step, capabilities) in errors.filter_map(|finding| finding.lacking.as_deref().cloned()) {
        all.entry(step).or_default().extend(capabilities);
    }
    all.retain(|_, capabilities| !capabilities.is_empty());
    all
}

fn write(file: &Path, lacking: &Lacking) -> Result<(), Failure> {
    let mut page = Page::stderr();
    match with_capabilities(&files::read(file)?, lacking) {
        Ok(mended) => {
            files::rewrite(file, &mended)?;
            for (step, capabilities) in lacking {
                let added = format!(
                    "{}: `{step}` now has {}",
                    file.display(),
                    ui::step::rights(capabilities)
                );
                page.span(Tone::Plain, &added).end();
            }
        }
        Err(why) => page.problem(
            Tone::Caution,
            "warning",
            &format!("{} was not changed: {}", file.display(), why.message),
            &why.fix,
        ),
    }
    page.print();
    Ok(())
}
