//! `report` and `abort`.

mod receipt;

use std::io::{ErrorKind, Write};
use std::path::Path;

use runbooks_record::tools::Download;
use runbooks_record::{Code, Digest};
use runbooks_runtime::Timeline;
use runbooks_store::Replayed;
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Event, KeptFile, Run, State};

use super::journal::Journal;
use crate::cli::{Following, Format, Person, Place, ReportLayout, Reporting};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn report(request: &Reporting) -> Result<Exit, Failure> {
    let journal = Journal::open(&request.place)?;
    let id = journal.whole_id(&request.run)?;
    request.files.iter().try_for_each(|folder| files(&journal, &id, folder))?;
    if request.receipt {
        print_whole(&receipt::text(&journal, &id, request)?)?;
    } else if request.layout == ReportLayout::Markdown {
        let mut timeline = Timeline::new(request.output);
        let replayed = journal.replay(&id, |run, entry| timeline.note(run, entry))?;
        print_whole(&timeline.render(&replayed))?;
    } else {
        show(&journal, &id, request)?;
    }
    Ok(Exit::Success)
}

fn show(journal: &Journal, id: &str, request: &Reporting) -> Result<(), Failure> {
    let Replayed { run, head } = journal.replay(id, |_, _| {})?;
    let mut report = Report { no_node: journal.no_node(&run)?, ..run.report() };
    let (mut undo, mut undone_by) = (None, report.undone_by.clone());
    while let Some(id) = undone_by {
        undone_by = undo.insert(journal.find(&id)?.report()).undone_by.clone();
    }
    report.undo = undo.map(Box::new);
    if !request.format.json {
        let mut page = Page::stdout();
        ui::step::heading(&mut page, run.start(), &format!("run {id}"));
        page.field("head", &head);
        ui::summary::timeline(&mut page, &report);
        ui::gate::show(&mut page, &run);
        page.print();
    }
    if request.output {
        output(journal, id, "")?;
    }
    ui::summary::print(&report, request.format);
    Ok(())
}

fn files(journal: &Journal, id: &str, folder: &Path) -> Result<(), Failure> {
    let files = journal.find(id)?.folder().files.clone();
    if files.is_empty() {
        let fix = "a Runner keeps the regular files that its `keep` matches, and its memory";
        return Err(Failure::new(Code::NotFound, format!("run {id} has kept no files"), fix));
    }
    let differs = |file: &&KeptFile| {
        std::fs::read(folder.join(&file.path)).is_ok_and(|there| Digest::of(there) != file.hash)
    };
    if let Some(file) = files.iter().find(differs) {
        let message = format!("{} exists, with other content", folder.join(&file.path).display());
        return Err(Failure::new(
            Code::Unwritable,
            message,
            "name an empty folder; nothing was written",
        ));
    }
    std::fs::create_dir_all(folder).map_err(runbooks_store::Error::file("make", folder))?;
    for file in &files {
        runbooks_runtime::write_kept(folder, file, &journal.kept_file(id, file)?)?;
    }
    let mut page = Page::stderr();
    page.span(
        Tone::Plain,
        &format!("Wrote {} into {}.", ui::count(files.len(), "file"), folder.display()),
    )
    .end();
    page.print();
    Ok(())
}

/// For what is meant to be kept: half of it on a full disk must not look like success.
pub(super) fn print_whole(text: &str) -> Result<(), Failure> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(why) if why.kind() != ErrorKind::BrokenPipe => Err(Failure::new(
            Code::File,
            format!("cannot write the report: {why}"),
            "free some space",
        )),
        _ => Ok(()),
    }
}

/// `items` lead to the run, if it is a child.
fn output(journal: &Journal, id: &str, items: &str) -> Result<(), Failure> {
    let mut page = Page::stdout();
    // An agent's words come in many entries, and get one heading for each of its attempts.
    let mut speaker = None;
    let printed = journal.replay(id, |run, entry| {
        if let Some(said) = entry.event.said() {
            let attempt = run.steps().iter().rposition(|step| step.kind == "agent");
            if speaker.replace(attempt) != Some(attempt) {
                page.blank().span(Tone::Strong, "agent").span(Tone::Faint, "  what it said").end();
            }
            page.block(Tone::Plain, "  │ ", &said.to_string());
            page.print();
        }
        if let Event::Downloaded { downloads } = &entry.event {
            for Download { asked, bytes, hash, error } in downloads {
                let how = hash.map_or_else(
                    || error.clone().unwrap_or_default(),
                    |hash| format!("{bytes} bytes, {hash}"),
                );
                page.span(Tone::Faint, "download  ")
                    .span(Tone::Plain, &format!("{asked}: {how}"))
                    .end();
            }
            page.print();
        }
        let outputs = match &entry.event {
            Event::Finished { attempt, observation } => {
                let item =
                    attempt.item.map(|item| format!(", item {}", item + 1)).unwrap_or_default();
                let about = |name| format!("attempt {}{item}, {name}", attempt.number);
                let streams = [("stdout", &observation.stdout), ("stderr", &observation.stderr)];
                streams.map(|(name, kept)| (attempt.step.clone(), about(name), kept)).into()
            }

            _ => Vec::new(),
        };
        for (step, about, kept) in outputs.into_iter().filter(|(.., kept)| !kept.is_empty()) {
            page.blank()
                .span(Tone::Strong, &format!("{items}{step}"))
                .span(Tone::Faint, &format!("  {about}"))
                .end();
            page.block(Tone::Plain, "  │ ", &kept.to_string());
            page.print();
        }
    });
    printed?
        .run
        .children()
        .try_for_each(|child| output(journal, &child.run, &format!("{items}{}  ", child.item)))
}

pub(super) fn abort(
    place: &Place,
    id: &str,
    person: &Person,
    reason: Option<String>,
    format: Format,
) -> Result<Exit, Failure> {
    let journal = Journal::open(place)?;
    let run = journal.abort(id, person, reason)?;
    // Nobody else is there to begin its `auto_undo`, or that of a runbook which its agent started.
    let is_due = |run: &Run| run.is_undo_due() && run.wake_at().is_none();
    let mut called = run.agent_calls().iter().filter_map(|call| call.run.as_deref());
    let due = is_due(&run)
        .then_some(id)
        .or_else(|| called.rfind(|it| journal.find(it).is_ok_and(|it| is_due(&it))));
    if let (Journal::Direct(runs), Some(id)) = (&journal, due) {
        let undo = super::undo::drive(
            runs,
            id,
            person.name(),
            &[],
            &Following { pause: false, key: None, format },
        );
        let report = Report {
            undo: undo.as_ref().ok().cloned().map(Box::new),
            ..journal.find(id)?.report()
        };
        ui::summary::print(&report, format);
        return undo.map(|undo| Exit::of(&undo));
    }
    ui::summary::print(&run.report(), format);
    if run.state() != State::Ended {
        let message =
            "the abort is recorded, but the run's process has not yet stopped its command";
        return Err(Failure::new(
            Code::Run,
            message,
            "if that process is suspended, let it go on or kill it",
        ));
    }
    Ok(Exit::Success)
}
