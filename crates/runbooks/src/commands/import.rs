//! `import`.

mod review;
mod tree;

use std::io;
use std::path::{Path, PathBuf};

use runbooks_authoring::import::{self, Draft, Fate, Origin};
use runbooks_catalog::files;
use runbooks_record::{Code, Problem, Reference, text};
use serde_json::{Value, json};

use crate::cli::Importing;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn import(request: &Importing) -> Result<Exit, Failure> {
    if Reference::split_name(&format!("{}/page", request.publisher)).is_none() {
        let message = format!("`{}` cannot be a publisher", text::excerpt(&request.publisher));
        return Err(Failure::usage(message, "use kebab-case, as in `my-team`"));
    }
    let mut tty = request.review.then(review::terminal).transpose()?;
    match (&request.out, &mut tty) {
        (Some(tree), tty) => {
            let (exit, drafts) = tree::import(request, tree)?;
            let reviewed = tty.as_mut().map(|tty| review::review(tty, &drafts)).transpose()?;
            Ok(reviewed.filter(|_| exit == Exit::Success).unwrap_or(exit))
        }
        (None, Some(_)) if import::is_markdown(&name(&request.path)) => {
            Err(Failure::usage("the answers need a draft to be saved in", "add `--out .`"))
        }
        (None, Some(tty)) => review::review(tty, &review::drafts_in(&request.path)?),
        (None, None) if request.path.is_dir() => Err(Failure::usage(
            "a folder gives many drafts",
            "name a catalog for them with `--out TREE`",
        )),
        (None, None) => print(request),
    }
}

fn print(request: &Importing) -> Result<Exit, Failure> {
    let path = &request.path;
    let bytes = read(path)?;
    // Nothing says where the draft will be saved, so only a whole path is sure to lead to the page.
    let url = match &request.url {
        Some(url) => url.clone(),
        None => absolute(path)?.to_string_lossy().into_owned(),
    };
    let origin =
        Origin { publisher: &request.publisher, slug: &import::slug(&name(path)), url: &url };
    let draft = draft(path, &bytes, &origin)?;
    if request.format.json {
        let mut report = report(path, &origin, &draft);
        report["yaml"] = draft.yaml.into();
        ui::print_json(&report);
    } else {
        ui::print_raw(&draft.yaml);
        summarise(&[draft], "FILE, once it is saved");
    }
    Ok(Exit::Success)
}

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = files::read(path)?;
    let is_unnamed = path.extension().is_none_or(|extension| extension == "txt");
    if !import::is_markdown(&name(path)) && !is_unnamed {
        let message = format!("{} is not a Markdown file", path.display());
        return Err(Failure::new(
            Code::NotMarkdown,
            message,
            "export the page as Markdown, to a file that ends in `.md`",
        ));
    }
    Ok(bytes)
}

fn draft(path: &Path, bytes: &[u8], origin: &Origin<'_>) -> Result<Draft, Failure> {
    let failure = |code| {
        move |why: Problem| {
            Failure::new(
                code,
                format!("cannot import {}: {}", path.display(), why.message),
                why.fix,
            )
        }
    };
    let text = text::decode(bytes)
        .map_err(|why| Problem { fix: "save it as Markdown, in UTF-8".into(), ..why })
        .map_err(failure(Code::Encoding))?;
    import::draft(&text, origin).map_err(failure(Code::NotImportable))
}

fn report(path: &Path, origin: &Origin<'_>, draft: &Draft) -> Value {
    let mut report = json!(draft);
    report["page"] = path.to_string_lossy().into();
    report["slug"] = origin.slug.into();
    report
}

/// `place` is where they are.
fn summarise(drafts: &[Draft], place: &str) {
    let sum = |of: fn(&Draft) -> usize| drafts.iter().map(of).sum::<usize>();
    let blocks = |fate: Fate| {
        drafts.iter().flat_map(|draft| &draft.blocks).filter(|block| block.fate == fate).count()
    };
    let fates = [Fate::Step, Fate::Note, Fate::Output, Fate::Person]
        .map(|fate| format!("{} {}", blocks(fate), fate.phrase()));
    let mut page = Page::stderr();
    page.span(Tone::Good, "Imported")
        .span(Tone::Plain, &format!(" {}.", ui::count(drafts.len(), "page")))
        .end();
    if !drafts.is_empty() {
        page.field(
            "steps",
            &format!(
                "{}, with {} and {}",
                sum(|draft| draft.steps),
                ui::count(sum(|draft| draft.commands), "command"),
                ui::count(sum(|draft| draft.gates), "gate")
            ),
        );
        page.field(
            "code",
            &format!(
                "{}: {}",
                ui::count(sum(|draft| draft.blocks.len()), "block"),
                fates.join(", ")
            ),
        );
        page.field("open", &ui::count(sum(|draft| draft.decisions), "question"));
        page.field("next", &format!("runbooks import --review {place}"));
    }
    page.print();
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn absolute(path: &Path) -> Result<PathBuf, Failure> {
    path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(unreadable(path))
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |why| {
        Failure::new(
            Code::Unreadable,
            format!("cannot read {}: {why}", path.display()),
            "check the path and its permissions",
        )
    }
}
