//! A runbook's steps and routes, for reading before anything runs.

use runbooks_record::{Action, Record, Route, Runbook, Step, text};
use runbooks_supervisor::preflight::Preflight;

use super::{Page, Tone, step};

/// With a `preflight`, values are filled in where they are known.
pub(crate) fn steps(page: &mut Page, record: &Record, preflight: Option<&Preflight>) {
    let runbook = record.runbook();
    steps_under(page, "", runbook, preflight, false);
    if runbook.auto_undo || !runbook.outputs.is_empty() {
        page.blank();
    }
    runbook
        .outputs
        .iter()
        .for_each(|(name, template)| page.field("output", &format!("{name}={template}")));
    if runbook.auto_undo {
        page.field(
            "undo",
            "a run that does not succeed is undone at once, and a failure with no route ends it",
        );
    }
}

pub(crate) fn waves<'a>(step: &Step, items: &'a [String]) -> Vec<&'a [String]> {
    let (numbers, mut rest) = (Vec::from_iter(step.waves_of(items.len())), items);
    numbers.chunk_by(PartialEq::eq).filter_map(|wave| rest.split_off(..wave.len())).collect()
}

fn pace(page: &mut Page, step: &Step, items: Option<Vec<String>>) {
    page.block(Tone::Plain, "  ", &step.pace(items.as_ref().map(Vec::len)));
    match items {
        Some(items) if items.is_empty() => page.block(Tone::Plain, "  ", "the list is empty"),
        Some(items) if step.waves.is_empty() => {
            page.block(Tone::Plain, "  items ", &text::shell_line(&items))
        }
        Some(items) => (1..).zip(waves(step, &items)).for_each(|(n, wave)| {
            page.block(Tone::Plain, &format!("  wave {n}  "), &text::shell_line(wave))
        }),
        None => {}
    }
}

fn steps_under(
    page: &mut Page,
    prefix: &str,
    runbook: &Runbook,
    preflight: Option<&Preflight>,
    is_item: bool,
) {
    for (index, step) in runbook.steps.iter().enumerate() {
        let path = format!("{prefix}{}", step.id);
        let writes = Vec::from_iter(runbook.undone_by(step).map(|write| &*write.id));
        let note = if writes.is_empty() {
            String::new()
        } else {
            format!("only to undo {}", writes.join(", "))
        };
        step::title(page.blank(), &path, step, step.title.as_deref(), &note);
        step.body.iter().for_each(|body| page.block(Tone::Plain, "  # ", body));
        match (preflight.and_then(|it| it.preview(step)?.ok()), &step.action) {
            (Some(work), _) => step::work(page, &work),
            (_, Action::End(ending)) => page.block(Tone::Faint, "  ", &format!("ends: {ending}")),
            _ => as_written(page, step),
        }
        if step.has_child_runs() {
            pace(page, step, preflight.and_then(|it| it.items(step)));
        }
        if step.keeps_running {
            page.block(Tone::Faint, "  ", "its processes keep running");
        }
        if !step.capabilities.is_empty() {
            page.block(Tone::Faint, "  ", &format!("rights: {}", step::rights(&step.capabilities)));
        }
        if !step.recheck.is_empty() {
            page.block(
                Tone::Faint,
                "  ",
                &format!("after the yes, checks again: {}", step.recheck.join(", ")),
            );
        }
        for (when, to) in routes(runbook, index) {
            let nowhere = match (step.is_undo, runbook.is_block, &*when) {
                (true, ..) => "the undoing stops",
                (_, true, "success") => "the block succeeds",
                _ if is_item => "the item fails",
                _ => "the run stops",
            };
            let to = to.map_or(nowhere.into(), |id| format!("{prefix}{id}"));
            page.block(Tone::Faint, "  ", &format!("{when} → {to}"));
        }
        match &step.undo {
            Some(undo) => page.block(Tone::Faint, "  ", &format!("undo → {prefix}{undo}")),
            None if step.risk().needs_gate()
                && !step.is_undo
                && runbook.steps.iter().any(|step| step.is_undo) =>
            {
                page.block(
                    Tone::Caution,
                    "  ",
                    "no undo: once it is done, nothing before it can be undone",
                );
            }
            None => {}
        }
        step.inner().into_iter().for_each(|inner| {
            steps_under(page, &format!("{path}/"), inner, None, is_item || step.has_child_runs())
        });
    }
    for (name, text) in runbook.embedded.iter().filter(|_| !runbook.is_block) {
        page.blank().span(Tone::Strong, &format!("file {prefix}{name}")).end();
        page.block(Tone::Plain, "  │ ", text);
    }
}

/// A step whose values are not known until the run.
fn as_written(page: &mut Page, step: &Step) {
    match &step.action {
        Action::Run(argv) | Action::Script(argv) => {
            let words: Vec<&str> = argv.iter().map(|word| word.as_str()).collect();
            page.block(Tone::Plain, "  $ ", &text::shell_line(&words));
        }
        Action::Shell(script) => page.block(Tone::Plain, "  $ ", script),
        Action::Tool(tool) => {
            page.block(
                Tone::Plain,
                "  call ",
                &format!("{} {}", tool.name, serde_json::json!(tool.args)),
            );
        }
        Action::Manual(task) | Action::Agent(task) => page.block(Tone::Plain, "  ", task.as_str()),
        Action::Use(used) => {
            page.block(Tone::Plain, "  ", &format!("run {}", used.reference));
            for (name, given) in &used.params {
                let given: Vec<&str> = given.templates().iter().map(|text| text.as_str()).collect();
                page.block(Tone::Plain, "  ", &format!("{name}={}", text::shell_line(&given)));
            }
        }
        Action::Steps(_) | Action::Choose(_) | Action::End(_) => {}
    }
    for (name, value) in &step.env {
        page.block(Tone::Plain, "  env ", &format!("{name}={value}"));
    }
    let items = step
        .for_each
        .iter()
        .flat_map(|items| items.templates())
        .map(|item| ("  for each of ", item));
    let inputs = step
        .stdin
        .iter()
        .map(|stdin| ("  < ", stdin))
        .chain(step.cwd.iter().map(|cwd| ("  in ", cwd)))
        .chain(step.host.iter().map(|host| ("  on ", host)));
    for (label, template) in inputs.chain(items) {
        page.block(Tone::Plain, label, template.as_str());
    }
}

/// Each way out of a step, in words, with where it leads. Nowhere means that the run stops, or that its block is over.
pub(crate) fn routes(
    runbook: &Runbook,
    index: usize,
) -> impl Iterator<Item = (String, Option<&str>)> {
    let step = &runbook.steps[index];
    let named = runbook.routes(index).into_iter().map(move |(route, to)| {
        let when = match (route, &step.action) {
            (Route::Option(n), Action::Choose(options)) => match &options[n].when {
                Some(when) => format!("{} ({when})", options[n].label()),
                None => options[n].label().into(),
            },
            (Route::Unmet, _) => "unmet".into(),
            (Route::Failure, _) => "failure".into(),
            _ => "success".into(),
        };
        (when, Some(to))
    });
    let can_fail = !matches!(step.action, Action::Choose(_) | Action::End(_));
    let ends_item =
        can_fail && runbook.is_block && !step.is_undo && runbook.next_after(index).is_none();
    ends_item
        .then(|| ("success".into(), None))
        .into_iter()
        .chain(named)
        .chain((can_fail && step.on_failure.is_none()).then(|| ("failure".into(), None)))
}
