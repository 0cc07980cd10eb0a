//! `new`, `publish`, `withdraw`, `upstream` and `build`.

use std::path::Path;

use runbooks_catalog::registry::Kind;
use runbooks_catalog::source::{Folder, Selection, Source};
use runbooks_catalog::{UpstreamState, index, registry};
use runbooks_record::{Code, Problem, Reference, Trust, text};
use serde_json::json;

use crate::cli::Format;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Findings, Page, Tone};

/// `name` is a runbook's, or the word `runner` or `trigger` before a `slug`.
pub(super) fn new(root: &Path, name: &str, slug: Option<&str>) -> Result<Exit, Failure> {
    let file = match (name, slug) {
        ("runner", Some(slug)) => registry::scaffold(root, Kind::Runner, slug)?,
        ("trigger", Some(slug)) => registry::scaffold(root, Kind::Trigger, slug)?,
        ("runner" | "trigger", None) | (_, Some(_)) => {
            let fix =
                "write `new PUBLISHER/SLUG` for a runbook, `new runner SLUG` or `new trigger SLUG`";
            return Err(Failure::usage("that names no runbook, Runner or trigger", fix));
        }
        (name, None) => runbooks_authoring::scaffold(root, name)?,
    };
    let file = file.strip_prefix(".").unwrap_or(&file);
    let word = |path: &Path| text::shell_word(&path.to_string_lossy()).into_owned();
    let mut page = Page::stdout();
    page.span(Tone::Strong, "Wrote ").span(Tone::Plain, &word(file)).end();
    let folder = word(file.parent().unwrap_or(file));
    let next = match slug {
        Some(_) if name == "trigger" => {
            format!("runbooks validate {0}\nrunbooks plan {0}", word(file))
        }
        Some(slug) => format!(
            "runbooks validate {folder}\nrunbooks runner run {slug} --catalog {}",
            word(root)
        ),
        None => format!("runbooks plan {}\nrunbooks publish {folder}", word(file)),
    };
    page.field("next", &next);
    page.print();
    Ok(Exit::Success)
}

pub(super) fn publish(path: &Path, format: Format) -> Result<Exit, Failure> {
    let mut findings = Findings::new(format);
    let mut drafts = Vec::new();
    let published = Selection::of(path).and_then(|mut selection| {
        // A version is for ever, so a draft becomes one only if its own file is named.
        let taken = if path.is_dir() {
            runbooks_authoring::take_drafts(&mut selection)
        } else {
            Vec::new()
        };
        drafts = Vec::from_iter(taken.iter().map(|it| it.path().to_string_lossy().into_owned()));
        if let ([draft], false) = (&drafts[..], Source::is_at(path)) {
            let fix = format!("runbooks import --review {}", text::shell_word(draft));
            return Err(
                Code::Invalid.because(format!("{draft} is a draft, so it was not published"), fix)
            );
        }
        runbooks_authoring::publish(&selection, &mut |path, checked| findings.add(path, checked))
    });
    if format.json {
        ui::print_json(
            &json!({"published": published.as_deref().unwrap_or_default(), "drafts": drafts, "findings": findings.into_json()}),
        );
    }
    let published = published?;
    if !format.json {
        let mut page = Page::stdout();
        for version in published.iter().filter(|version| version.new || published.len() == 1) {
            let verb = if version.new { "published" } else { "unchanged" };
            page.span(Tone::Good, verb)
                .span(Tone::Plain, &format!("  {}  {}", version.reference, version.content_hash));
            if version.trust == Trust::T0 {
                page.span(Tone::Caution, "  at trust T0, which is refused by default");
            }
            page.end();
        }
        if !drafts.is_empty() {
            page.span(Tone::Caution, &format!("Left out {}.", ui::count(drafts.len(), "draft")))
                .end();
            page.field(
                "next",
                &format!("runbooks import --review {}", text::shell_word(&path.to_string_lossy())),
            );
        }
        if published.len() != 1 && published.iter().all(|version| !version.new) {
            page.span(Tone::Plain, "There is nothing new to publish.").end();
        }
        page.print();
    }
    Ok(Exit::Success)
}

pub(super) fn withdraw(root: &Path, typed: &str, reason: &str) -> Result<Exit, Failure> {
    let reference: Reference =
        typed.parse().map_err(|why: Problem| Failure::usage(why.message, why.fix))?;
    let folder = Folder::at(Source::open(root)?.root(), &reference.name());
    let file = folder.withdraw(&reference.version, reason)?;
    let mut page = Page::stdout();
    page.span(Tone::Good, "Withdrew ").span(Tone::Plain, &reference.to_string()).end();
    let latest = index::latest(folder.standing_versions()?, Clone::clone);
    page.field("latest", &latest.map_or("none is left".into(), |version| version.to_string()));
    page.field("next", &format!("commit {}, and build the catalog again", file.display()));
    page.print();
    Ok(Exit::Success)
}

pub(super) fn upstream(path: &Path, format: Format) -> Result<Exit, Failure> {
    let selection = Selection::of(path)?;
    let mut client = selection.client().taking_working_copies();
    let (mut page, mut all, mut exit) = (Page::stdout(), Vec::new(), Exit::Success);
    for folder in &selection.folders {
        // One broken runbook must not keep the others from being looked at.
        let refreshed = runbooks_catalog::refresh(folder, &mut client, runbooks_store::now().wall)
            .unwrap_or_else(|problem| {
                crate::ui::print_failure(&problem.into());
                exit = Exit::Failed;
                Vec::new()
            });
        for version in
            refreshed.into_iter().filter(|version| version.status.state != UpstreamState::None)
        {
            if let Some(why) = &version.error {
                let fix = "check the address; its last state stands";
                crate::ui::print_failure(&Failure::new(Code::Unreachable, why, fix));
                exit = Exit::Failed;
            }
            if !format.json {
                let tone = if version.status.state == UpstreamState::Current {
                    Tone::Good
                } else {
                    Tone::Caution
                };
                page.span(tone, &format!("{:9}", version.status.state))
                    .span(Tone::Plain, &version.reference.to_string());
                page.blank().print();
            }
            all.push(version);
        }
    }
    if format.json {
        ui::print_json(&json!({"records": all}));
    } else if all.is_empty() && exit == Exit::Success {
        page.span(Tone::Plain, "No runbook here names an `upstream`.").blank().print();
    }
    Ok(exit)
}

pub(super) fn build(root: &Path, out: &Path, format: Format) -> Result<Exit, Failure> {
    let built = runbooks_authoring::build(&Source::open(root)?, out)?;
    ui::warn(&built.warnings);
    if format.json {
        ui::print_json(&built);
    } else {
        let (runbooks, versions) =
            (ui::count(built.runbooks, "runbook"), ui::count(built.versions, "version"));
        let runners = match built.runners {
            0 => String::new(),
            count => format!(" and {}", ui::count(count, "Runner")),
        };
        let mut page = Page::stdout();
        page.span(Tone::Good, "Built")
            .span(Tone::Plain, &format!(" {runbooks} ({versions}){runners} in {}.", out.display()));
        page.blank().print();
    }
    Ok(Exit::Success)
}
