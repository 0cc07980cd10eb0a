//! `import --review`: a draft's open questions, one at a time. Each answer is saved at once.

use std::path::{Path, PathBuf};

use runbooks_authoring::import::{Answer, Question, Review, Topic};
use runbooks_catalog::source::{Folder, Selection};
use runbooks_catalog::{Client, files};
use runbooks_record::{Code, Digest, Problem, Record, Risk, text};

use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Signals, Tone, Tty};

const LINES_BEFORE: usize = 7;
const LINES_AFTER: usize = 4;

enum Reply {
    Answer(Answer),
    Edit,
    Skip,
    Quit,
}

/// A draft's file, a runbook's folder, or a catalog.
pub(super) fn drafts_in(path: &Path) -> Result<Vec<PathBuf>, Failure> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    Ok(Selection::of(path)?
        .folders
        .iter()
        .map(|folder| folder.working_copy())
        .filter(|file| file.is_file())
        .collect())
}

pub(super) fn terminal() -> Result<Tty, Failure> {
    Tty::open(&Signals::watch()?).filter(Tty::is_foreground).ok_or_else(|| {
        Failure::usage(
            "`--review` needs a terminal",
            "or settle each TODO in an editor, and remove `draft: true`",
        )
    })
}

pub(super) fn review(tty: &mut Tty, drafts: &[PathBuf]) -> Result<Exit, Failure> {
    let (mut seen, mut left) = (0, 0);
    for file in drafts {
        if !read(file)?.is_draft() {
            continue;
        }
        seen += 1;
        let has_quit = walk(tty, file)?;
        left += usize::from(finish(file)?);
        if has_quit {
            return Ok(Exit::Incomplete);
        }
    }
    if seen == 0 {
        Page::stderr().span(Tone::Plain, "There is no draft here.").blank().print();
    }
    Ok(if left == 0 { Exit::Success } else { Exit::Incomplete })
}

fn read(file: &Path) -> Result<Review, Failure> {
    Ok(Review::new(&text::decode(&files::read(file)?)?))
}

fn save(file: &Path, review: &Review) -> Result<(), Failure> {
    Ok(files::rewrite(file, &text::saved_as(&files::read(file)?, review.text()))?)
}

fn check(file: &Path, review: &Review) -> Result<Record, Problem> {
    let (_, mut client) =
        crate::commands::load::client(&Default::default()).map_err(|why| why.problem)?;
    let entry =
        client.read_edited(file, review.text().as_bytes())?.valid(&file.display().to_string())?;
    Ok(Record::clone(&entry.record))
}

/// Gives whether the person has quit.
fn walk(tty: &mut Tty, file: &Path) -> Result<bool, Failure> {
    let source = source_of(file, &check(file, &read(file)?)?);
    let (mut skipped, mut last_place) = (0, String::new());
    loop {
        let review = read(file)?;
        let questions = review.questions();
        let Some(question) = questions.get(skipped) else { return Ok(false) };
        show(file, question, questions.len() - skipped, source.as_deref());
        loop {
            let Some(typed) = tty.ask(&prompt(question.topic, &last_place)) else {
                return Ok(true);
            };
            let done = match hear(question.topic, typed.trim(), &last_place) {
                Ok(Reply::Quit) => return Ok(true),
                Ok(Reply::Skip) => {
                    skipped += 1;
                    Ok(())
                }
                Ok(Reply::Edit) => edit(file, question.line),
                Ok(Reply::Answer(answer)) => apply(file, &review, question, &answer).map(|()| {
                    if question.topic == Topic::Place && !typed.trim().is_empty() {
                        last_place = typed.trim().into();
                    }
                }),
                Err(why) => Err(why.into()),
            };
            match done {
                Ok(()) => break,
                Err(why) => ui::print_failure(&why),
            }
        }
    }
}

fn apply(
    file: &Path,
    review: &Review,
    question: &Question,
    answer: &Answer,
) -> Result<(), Failure> {
    // An editor elsewhere may have saved it while the question was open.
    if read(file)?.text() != review.text() {
        return Err(Failure::new(
            Code::Invalid,
            "the file has changed since it was shown",
            "quit, and review it again",
        ));
    }
    let answered = review.answered(question, answer, check(file, review)?.hashed())?;
    check(file, &answered)?;
    save(file, &answered)
}

/// The page, unless its lines may have moved.
fn source_of(file: &Path, record: &Record) -> Option<String> {
    let upstream = record.runbook().upstream.as_ref()?;
    let page = runbooks_catalog::read_upstream(&upstream.url, file.parent()?).ok().flatten();
    let page = page
        .and_then(|bytes| text::decode(&bytes).ok())
        .filter(|page| upstream.digest() == Some(Digest::of(page)));
    if page.is_none() {
        ui::warn(&[format!(
            "{} has changed or cannot be read, so its lines are not shown",
            upstream.url
        )]);
    }
    page
}

fn show(file: &Path, question: &Question, left: usize, source: Option<&str>) {
    let mut page = Page::stderr();
    page.blank().span(Tone::Strong, &format!("{}:{}", file.display(), question.line));
    page.span(Tone::Faint, &format!("  {} left", ui::count(left, "question"))).end();
    if let Some((source, at)) = source.zip(question.page_line) {
        page.blank().span(Tone::Faint, "The page:").end();
        let near = (1..).zip(source.lines()).filter(|(number, _)| {
            (at.saturating_sub(LINES_BEFORE)..=at + LINES_AFTER).contains(number)
        });
        for (number, line) in near {
            let (tone, mark) = if number == at { (Tone::Strong, '>') } else { (Tone::Plain, ' ') };
            page.block(tone, &format!("{mark}{number:4} │ "), line);
        }
    }
    page.blank().span(Tone::Faint, "The draft:").end();
    page.block(Tone::Plain, "      │", &question.item);
    page.blank().block(Tone::Caution, "", &question.text);
    page.print();
}

fn prompt(topic: Topic, last_place: &str) -> String {
    let own = match (topic, last_place) {
        (Topic::Place, "") => "\"here\", a host, ".into(),
        (Topic::Place, last) => format!("\"here\", a host, Enter for {last}, "),
        (Topic::Risk, _) => "read-only, reversible, destructive, irreversible, ".into(),
        (Topic::Default, _) => "\"none\", another default, ".into(),
        (Topic::Check, _) => "a command that fails unless it has, ".into(),
        (Topic::Whole | Topic::Other, _) => String::new(),
    };
    format!("Type {own}\"keep\", \"edit\", \"skip\" or \"quit\":")
}

fn hear(topic: Topic, typed: &str, last_place: &str) -> Result<Reply, Problem> {
    Ok(Reply::Answer(match (topic, typed) {
        (_, "edit" | "e") => return Ok(Reply::Edit),
        (_, "skip" | "s") => return Ok(Reply::Skip),
        (_, "quit" | "q") => return Ok(Reply::Quit),
        (_, "keep" | "k") => Answer::Keep,
        (Topic::Place, "") if !last_place.is_empty() => return hear(topic, last_place, ""),
        // These must not be taken for a host, a default or a command.
        (_, "" | "y" | "yes" | "n" | "no" | "ok" | "?") | (Topic::Whole | Topic::Other, _) => {
            return Err(Problem::new(
                "that is not one of the answers",
                "\"keep\" says that it is right as it stands",
            ));
        }
        (Topic::Place, "here" | "local" | "localhost") => Answer::Host(None),
        (Topic::Place, host) => Answer::Host(Some(host.into())),
        (Topic::Risk, risk) => Answer::Risk(risk.parse::<Risk>()?),
        (Topic::Default, "none") => Answer::Default(None),
        (Topic::Default, value) => Answer::Default(Some(value.into())),
        (Topic::Check, command) => Answer::Check(command.into()),
    }))
}

fn edit(file: &Path, line: usize) -> Result<(), Failure> {
    // The shell splits the variable, as it does for git.
    let mut editor = std::process::Command::new("sh");
    editor
        .args(["-c", r#"exec ${VISUAL:-${EDITOR:-vi}} "$@""#, "sh", &format!("+{line}")])
        .arg(file);
    match editor.status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(Failure::new(
            Code::Usage,
            "the editor failed",
            "set EDITOR, or edit the file in another terminal",
        )),
    }
}

/// Gives whether it is still a draft.
fn finish(file: &Path) -> Result<bool, Failure> {
    let review = read(file)?;
    let (left, shown) =
        (review.questions().len(), text::shell_word(&file.to_string_lossy()).into_owned());
    let mut page = Page::stderr();
    if left == 0 {
        let finished = review.finished();
        check(file, &finished)?;
        save(file, &finished)?;
        // So that its first run does not warn of a page that has just been read. `upstream` reports any trouble.
        if let Some(folder) = Folder::holding(file).filter(|it| it.catalog_root().is_some()) {
            let _ = runbooks_catalog::refresh(
                &folder,
                &mut Client::for_author(None),
                runbooks_store::now().wall,
            );
        }
        page.blank()
            .span(Tone::Good, "No longer a draft:")
            .span(Tone::Plain, &format!(" {shown}"))
            .end();
        page.field("next", &format!("runbooks plan {shown}"));
    } else {
        page.blank()
            .span(Tone::Caution, "Still a draft,")
            .span(Tone::Plain, &format!(" with {} open.", ui::count(left, "question")))
            .end();
        page.field("next", &format!("runbooks import --review {shown}"));
    }
    page.print();
    Ok(left > 0)
}
