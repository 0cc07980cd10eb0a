//! `test`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use runbooks_catalog::Client;
use runbooks_catalog::source::{Folder, Selection};
use runbooks_record::rehearsal::{Rehearsal, Rehearsals};
use runbooks_record::{Checked, Code, Finding, Problem};
use runbooks_runtime::Runs;
use runbooks_store::{Entry, Ledger};
use runbooks_supervisor::Event;
use runbooks_supervisor::rehearse::{Stage, Transcript, Uncovered};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::{Format, Store};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Findings, Page, Tone};

#[derive(Serialize)]
struct Rehearsed {
    #[serde(rename = "ref")]
    reference: String,
    passed: usize,
    failed: usize,
    routes: usize,
    uncovered: Vec<Uncovered>,
}

pub(super) fn test(paths: &[PathBuf], must_cover: bool, format: Format) -> Result<Exit, Failure> {
    let (mut findings, mut all, mut is_sound) = (Findings::new(format), Vec::new(), true);
    for path in paths {
        let selection = Selection::of(path)?;
        let mut client = selection.client().taking_working_copies();
        for folder in &selection.folders {
            let file = if path.is_file() { path.clone() } else { folder.working_copy() };
            let rehearsed = rehearse(&mut client, folder, &file, &mut findings)?;
            is_sound &= rehearsed.as_ref().is_some_and(|one| {
                one.failed == 0 && (!must_cover || (one.uncovered.is_empty() && one.passed > 0))
            });
            all.extend(rehearsed);
        }
    }
    match format.json {
        true => ui::print_json(&json!({ "records": all, "findings": findings.into_json() })),
        false => all.iter().for_each(show),
    }
    Ok(if is_sound { Exit::Success } else { Exit::Failed })
}

/// Absent if the runbook is not valid.
fn rehearse(
    client: &mut Client,
    folder: &Folder,
    file: &Path,
    findings: &mut Findings,
) -> Result<Option<Rehearsed>, Problem> {
    let checked = client.read_file(file)?;
    let Some(entry) = &checked.value else {
        findings.add(file, &checked);
        return Ok(None);
    };
    let (runbook, mut stage) = (entry.record.runbook(), Stage::new(entry.record.clone()));
    let (mut passed, mut failed) = (0, 0);
    for (file, mut checked) in folder.rehearsals()? {
        failed += usize::from(checked.value.is_none());
        let own = checked.value.iter().filter(|file| file.is_for(&runbook.version));
        for rehearsal in own.flat_map(|file| &file.rehearsals) {
            match stage.play(rehearsal) {
                Ok(()) => passed += 1,
                Err(fault) => {
                    failed += 1;
                    let message = format!("in \"{}\", {}", rehearsal.name, fault.message);
                    checked.findings.push(Finding { message, ..fault });
                }
            }
        }
        findings.add::<Rehearsals>(&file, &Checked { value: None, ..checked });
    }
    let (routes, uncovered) = (stage.route_count(), stage.uncovered());
    Ok(Some(Rehearsed {
        reference: runbook.reference().to_string(),
        passed,
        failed,
        routes,
        uncovered,
    }))
}

fn show(rehearsed: &Rehearsed) {
    let Rehearsed { reference, passed, failed, routes, uncovered } = rehearsed;
    let mut page = Page::stdout();
    match (failed, passed, uncovered.len()) {
        (1.., ..) => page.span(Tone::Bad, "✗ "),
        (0, 1.., 0) => page.span(Tone::Good, "✓ "),
        _ => page.span(Tone::Caution, "! "),
    };
    let failed = if *failed > 0 { format!(", {failed} failed") } else { String::new() };
    let covered = routes - uncovered.len();
    page.span(Tone::Strong, reference);
    page.span(
        Tone::Plain,
        &format!("  {passed} passed{failed}, {covered} of {routes} routes covered"),
    )
    .end();
    for Uncovered { step, route, to } in uncovered {
        page.span(Tone::Plain, &format!("  never taken: {step}, {route} → {to}")).end();
    }
    page.print();
}

/// Prints the rehearsal of a real run.
pub(super) fn from_run(store: &Store, id: &str) -> Result<Exit, Failure> {
    let runs = super::open_runs(store)?;
    let ledger = runs.find(id)?;
    let transcript = transcript(&runs, &ledger)?;
    let rehearsal =
        transcript.finish().ok_or_else(|| Failure::new(Code::Run, "the run has no entries", ""))?;
    ui::print_raw(&as_yaml(&rehearsal));
    let played = Stage::new(ledger.run().start().record.clone()).play(&rehearsal);
    played.map(|()| Exit::Success).map_err(|fault| {
        let message = format!("as it stands, this rehearsal does not pass: {}", fault.message);
        Failure::new(
            Code::Rehearsal,
            message,
            "a run that was cut short, or is still going, needs its last cues written by hand",
        )
    })
}

fn transcript(runs: &Runs, ledger: &Ledger) -> Result<Transcript, Failure> {
    let (mut transcript, mut heard, mut included) =
        (Transcript::default(), Ok::<_, Failure>(()), HashSet::new());
    let mut hear = |entry: Entry| {
        let linked = match &entry.event {
            Event::ItemStarted { run, .. } | Event::UndoStarted { run, .. }
                if included.insert(run.clone()) =>
            {
                Some(run.clone())
            }
            _ => None,
        };
        transcript.hear(entry.at, entry.event)?;
        linked.into_iter().try_for_each(|run| {
            self::transcript(runs, &runs.find(&run)?).map(|it| transcript.include(it))
        })
    };
    ledger.entries(|entry| {
        heard = std::mem::replace(&mut heard, Ok(())).and_then(|()| hear(entry))
    })?;
    heard.map(|()| transcript)
}

fn as_yaml(rehearsal: &Rehearsal) -> String {
    let mut lines = vec![
        "schema: 1".into(),
        "rehearsals:".into(),
        format!("  - name: {}", scalar(&json!(rehearsal.name))),
    ];
    let params = rehearsal.params.iter().map(|(name, texts)| match &texts[..] {
        [text] => (name.clone(), json!(text)),
        texts => (name.clone(), json!(texts)),
    });
    if !rehearsal.params.is_empty() {
        lines.push(format!("    params: {}", scalar(&Value::Object(params.collect()))));
    }
    if !rehearsal.groups.is_empty() {
        lines.push(format!("    groups: {}", scalar(&json!(rehearsal.groups))));
    }
    lines.push(format!("    script:{}", if rehearsal.script.is_empty() { " []" } else { "" }));
    for cue in &rehearsal.script {
        let fields = json!(cue);
        let keys = ["step", "item", "gate", "choose", "exit", "stdout", "outcome", "set", "times"]
            .into_iter();
        let fields = keys.filter_map(|key| Some(format!("{key}: {}", scalar(fields.get(key)?))));
        lines.push(format!("      - {{{}}}", fields.collect::<Vec<_>>().join(", ")));
    }
    lines.push(format!("    outcome: {}", rehearsal.outcome));
    lines.extend(rehearsal.at.iter().map(|at| format!("    at: {at}")));
    lines.join("\n") + "\n"
}

/// On one line, quoted only where it must be, and with nothing that a terminal would act on.
fn scalar(value: &Value) -> String {
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
            && !text.ends_with(' ')
            && !text.eq_ignore_ascii_case("null")
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./ ".contains(c))
    };
    let escaped = |c: char| match c {
        c if c.is_control() || runbooks_record::text::is_deceptive(c) => {
            format!("\\U{:08X}", u32::from(c))
        }
        c => c.into(),
    };
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(scalar).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{key}: {}", scalar(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        value => value.to_string().chars().map(escaped).collect(),
    }
}
