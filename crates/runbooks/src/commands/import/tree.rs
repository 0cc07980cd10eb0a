//! `import --out`: a folder of pages, and a place in a source tree for each one's draft.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use runbooks_authoring::import::{self, Draft, Origin};
use runbooks_catalog::files;
use runbooks_record::{Code, text};
use serde_json::{Value, json};

use super::{absolute, draft, name, read, report, summarise, unreadable};
use crate::cli::Importing;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

const MOST_PAGES: usize = 10_000;

/// Also gives the file of each page's draft.
pub(super) fn import(request: &Importing, tree: &Path) -> Result<(Exit, Vec<PathBuf>), Failure> {
    let pages = pages(&request.path)?;
    let (mut slugs, mut drafts, mut reports) = (BTreeSet::new(), Vec::new(), Vec::new());
    let mut has_kept = false;
    let (mut progress, mut exit, mut files) = (Page::stderr(), Exit::Success, Vec::new());
    for (number, path) in (1..).zip(&pages) {
        let counter = format!("[{number}/{}] ", pages.len());
        match write(request, tree, path, &mut slugs) {
            Ok(Written { file, draft, mut report }) => {
                let verb = if draft.is_some() { "wrote" } else { "kept" };
                has_kept |= draft.is_none();
                progress
                    .span(Tone::Plain, &format!("{counter}{verb} {}", file.display()))
                    .blank()
                    .print();
                report["file"] = file.to_string_lossy().into();
                report["written"] = draft.is_some().into();
                reports.push(report);
                drafts.extend(draft);
                files.push(file);
            }
            // One bad page must not keep the others from being imported.
            Err(failure) => {
                crate::ui::print_failure(&failure);
                reports.push(
                    json!({"page": path.to_string_lossy(), "error": failure.problem.message}),
                );
                exit = Exit::Failed;
            }
        }
    }
    if has_kept {
        progress.field("kept", "`runbooks upstream` tells if a page has changed; to import it anew, move its runbook away");
        progress.print();
    }
    if request.format.json {
        ui::print_json(&json!({"pages": reports}));
    } else if !request.review {
        let place = if let [file] = &files[..] { file } else { tree };
        summarise(&drafts, &text::shell_word(&place.to_string_lossy()));
    }
    Ok((exit, files))
}

struct Written {
    file: PathBuf,
    /// None if the page had been imported before, and that file was left as it is.
    draft: Option<Draft>,
    report: Value,
}

fn write(
    request: &Importing,
    tree: &Path,
    path: &Path,
    slugs: &mut BTreeSet<String>,
) -> Result<Written, Failure> {
    let bytes = read(path)?;
    let shelf = tree.join("runbooks").join(&request.publisher);
    let url = match (&request.url, path.strip_prefix(&request.path)) {
        (Some(base), Ok(within)) if within != Path::new("") => format!(
            "{}/{}",
            base.trim_end_matches('/'),
            within.to_string_lossy().replace(' ', "%20")
        ),
        (Some(url), _) => url.clone(),
        (None, _) => {
            fs::create_dir_all(&shelf).map_err(unwritable(&shelf))?;
            relative(&absolute(&shelf)?.join("slug"), &absolute(path)?)
                .to_string_lossy()
                .into_owned()
        }
    };
    for slug in candidates(path).filter(|slug| slugs.insert(slug.clone())) {
        let file = shelf.join(&slug).join("runbook.yaml");
        let is_taken = shelf.join(&slug).exists();
        if is_taken && !is_from(&file, &url) {
            continue;
        }
        let origin = Origin { publisher: &request.publisher, slug: &slug, url: &url };
        let draft = draft(path, &bytes, &origin)?;
        if !is_taken {
            let created =
                fs::create_dir_all(shelf.join(&slug)).and_then(|()| fs::File::create_new(&file));
            created
                .and_then(|mut created| created.write_all(draft.yaml.as_bytes()))
                .map_err(unwritable(&file))?;
        }
        return Ok(Written {
            file,
            report: report(path, &origin, &draft),
            draft: (!is_taken).then_some(draft),
        });
    }
    Err(Failure::new(
        Code::Limit,
        format!("no slug is free for {}", path.display()),
        "rename the page",
    ))
}

/// Whether the runbook in `file`, however it has been edited since, names `url` as its source.
fn is_from(file: &Path, url: &str) -> bool {
    let source = |bytes: Vec<u8>| {
        runbooks_record::document::read(&bytes, |_, root| {
            Some(root.get("upstream")?.get("url")?.text()? == url)
        })
        .value
    };
    files::read(file).ok().and_then(source).unwrap_or(false)
}

/// The page's own name, then that with its folder's, then with a number.
fn candidates(path: &Path) -> impl Iterator<Item = String> {
    let own = import::slug(&name(path));
    let placed = import::slug(&format!("{}-{own}", path.parent().map(name).unwrap_or_default()));
    let is_generic = matches!(own.as_str(), "readme" | "index" | "runbook");
    let first = (!is_generic).then(|| own.clone());
    first.into_iter().chain([placed]).chain((2..=2 * MOST_PAGES).map(move |n| format!("{own}-{n}")))
}

/// The Markdown files under `root`, in order. Hidden entries and links to folders are passed over.
fn pages(root: &Path) -> Result<Vec<PathBuf>, Failure> {
    if !root.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let (mut found, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(unreadable(&folder))? {
            let entry = entry.map_err(unreadable(&folder))?;
            let (path, is_folder) =
                (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            match name(&path) {
                name if name.starts_with('.') || name == "node_modules" => {}
                _ if is_folder => folders.push(path),
                name if import::is_markdown(&name) => found.push(path),
                _ => {}
            }
        }
        if found.len() > MOST_PAGES {
            return Err(Failure::new(
                Code::Limit,
                "the folder is past the limit of 10,000 pages",
                "import it in parts",
            ));
        }
    }
    if found.is_empty() {
        return Err(Failure::new(
            Code::NotMarkdown,
            format!("there is no Markdown file in {}", root.display()),
            "name a folder of `.md` files",
        ));
    }
    found.sort();
    Ok(found)
}

/// The way from the folder `from` to `to`, which stays right in another checkout of both.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    if shared <= 1 {
        return to.to_owned();
    }
    from.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(to.components().skip(shared))
        .collect()
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |why| {
        Failure::new(
            Code::Unwritable,
            format!("cannot write {}: {why}", path.display()),
            "check the path, its permissions and the free space",
        )
    }
}
