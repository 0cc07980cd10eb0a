//! `runner list`, `runner stop` and `runner start`.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use runbooks_catalog::registry::{self, Examined, Ready, Registry};
use runbooks_record::{Code, did_you_mean, text};
use runbooks_runtime::{Grounds, Runs};
use runbooks_store::{EVERY_RUNNER, Stop};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::journal::Journal;
use super::remote::escaped;
use crate::cli::{Format, Person, Place, Which};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

#[derive(Serialize, Deserialize)]
struct Listed {
    name: String,
    stopped: Option<Stop>,
    last_success_at: Option<Timestamp>,
    /// Its status, if it is declared, and what only a service knows.
    #[serde(flatten)]
    more: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Stopped {
    aborted: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Started {
    was_stopped: bool,
}

pub(super) fn list(catalog: &Path, place: &Place, format: Format) -> Result<Exit, Failure> {
    #[derive(Deserialize)]
    struct Reply {
        runners: Vec<Listed>,
        problem: Option<String>,
    }
    let Reply { runners, problem } = match Journal::open(place)? {
        Journal::Served(remote) => remote.get("/runners")?,
        Journal::Direct(runs) => Reply { runners: known(&runs, catalog)?, problem: None },
    };
    ui::warn(problem.as_slice());
    if format.json {
        ui::print_json(&runners)
    } else {
        table(&runners)
    }
    Ok(Exit::Success)
}

/// Those that `catalog` declares, and those that have run or been stopped.
fn known(runs: &Runs, catalog: &Path) -> Result<Vec<Listed>, Failure> {
    let grounds = Grounds::read(runs.home())?;
    let mut client = grounds.client(runs.home(), catalog)?;
    let mut tree = Registry::new(catalog, &mut client);
    let describe = |name: String| {
        let more = registry::kind_of(catalog, &name).map(|kind| {
            let Examined { mut status, ready, .. } = tree.examine(kind, &name);
            if let Some(Ready::Runner(runner)) = ready {
                status
                    .refusals
                    .extend(grounds.check_review(&runner.bundle, runner.entry.record.risk()).err());
            }
            let mut more = json!(status);
            more["kind"] = json!(kind);
            more["problem"] = json!(status.problem());
            more
        });
        let more = more.and_then(|more| more.as_object().cloned()).unwrap_or_default();
        let (stopped, last_success_at) =
            (runs.store().stop_of(&name)?, runs.store().last_success(&name)?);
        Ok(Listed { name, stopped, last_success_at, more })
    };
    names(runs, catalog)?.into_iter().map(describe).collect()
}

fn names(runs: &Runs, catalog: &Path) -> Result<BTreeSet<String>, Failure> {
    Ok(registry::names(catalog)?.into_keys().chain(runs.store().runner_names()?).collect())
}

fn name_of(which: &Which) -> Result<&str, Failure> {
    match which.slug.as_deref() {
        Some(EVERY_RUNNER) => Err(Failure::usage("a name is not a pattern", "write `--all`")),
        slug => Ok(slug.unwrap_or(EVERY_RUNNER)),
    }
}

/// A misspelt name must not pass for a stop.
fn check_known(runs: &Runs, catalog: &Path, slug: &str) -> Result<(), Failure> {
    let names = names(runs, catalog)?;
    if names.contains(slug) || slug == EVERY_RUNNER {
        return Ok(());
    }
    let (shown, catalog) = (text::excerpt(slug), catalog.display());
    let message = format!(
        "no Runner or trigger `{shown}` has run in this journal, and {catalog} declares none"
    );
    let fix = did_you_mean(slug, names.iter().map(String::as_str)).unwrap_or_else(|| {
        "give `--catalog` the tree that declares it, or `--server` the service that runs it".into()
    });
    Err(Failure::new(Code::NotFound, message, fix))
}

fn table(runners: &[Listed]) {
    let mut page = Page::stdout();
    if runners.is_empty() {
        return page.span(Tone::Plain, "There are no Runners, and no triggers.").blank().print();
    }
    let width = runners.iter().map(|runner| runner.name.len()).fold("NAME".len(), usize::max);
    let row = |[name, kind, risk, review, last]: [&str; 5]| {
        format!("{name:width$}  {kind:7}  {risk:12}  {review:9}  {last:19}  ")
    };
    page.span(Tone::Faint, &(row(["NAME", "KIND", "RISK", "REVIEW", "LAST SUCCESS"]) + "STATE"))
        .end();
    let time = |at| ui::local(at).strftime("%F %T").to_string();
    for runner in runners {
        let field = |name| runner.more.get(name).unwrap_or(&Value::Null);
        let next = field("next_fire_at").as_str().and_then(|at| at.parse().ok());
        let (tone, state) = match &runner.stopped {
            Some(Stop { by, reason, is_of_all, .. }) => {
                let why = reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
                (Tone::Bad, format!("{}stopped by {by}{why}", if *is_of_all { "all " } else { "" }))
            }
            None if let Some(why) = field("problem").as_str() => {
                (Tone::Bad, format!("cannot run: {why}"))
            }
            None if runner.more.is_empty() => (Tone::Faint, "not declared in this catalog".into()),
            None if field("overdue") == true => (Tone::Caution, "overdue".into()),
            None => {
                (Tone::Plain, next.map_or("enabled".into(), |at| format!("next at {}", time(at))))
            }
        };
        let last = runner.last_success_at.map_or("never".into(), time);
        let [kind, risk, review] =
            ["kind", "risk", "review"].map(|name| field(name).as_str().unwrap_or("unknown"));
        page.span(Tone::Plain, &row([&runner.name, kind, risk, review, &last]))
            .span(tone, &state)
            .end();
    }
    page.print();
}

pub(super) fn stop(
    which: &Which,
    catalog: &Path,
    place: &Place,
    person: &Person,
    reason: Option<&str>,
    format: Format,
) -> Result<Exit, Failure> {
    let (journal, slug) = (Journal::open(place)?, name_of(which)?);
    let stopped = match (&journal, journal.name(person)?) {
        (Journal::Served(remote), _) => {
            remote.post(&format!("/runners/{}/stop", escaped(slug)), &json!({"reason": reason}))?
        }
        (Journal::Direct(runs), name) => {
            check_known(runs, catalog, slug)?;
            Stopped { aborted: runs.store().stop_runner(slug, &name, reason)? }
        }
    };
    if format.json {
        ui::print_json(&stopped);
    } else {
        let mut page = Page::stdout();
        let aborted = ui::count(stopped.aborted.len(), "run");
        let (what, word) = if which.all {
            ("every Runner and trigger".into(), "--all")
        } else {
            (format!("`{slug}`"), slug)
        };
        page.span(Tone::Strong, "Stopped")
            .span(Tone::Plain, &format!(" {what}, and aborted {aborted}."))
            .end();
        page.field("next", &ui::at_service(&format!("runbooks runner start {word}")));
        page.print();
    }
    Ok(Exit::Success)
}

pub(super) fn start(
    which: &Which,
    catalog: &Path,
    place: &Place,
    format: Format,
) -> Result<Exit, Failure> {
    let slug = name_of(which)?;
    let started = match Journal::open(place)? {
        Journal::Served(remote) => {
            remote.post(&format!("/runners/{}/start", escaped(slug)), &json!({}))?
        }
        Journal::Direct(runs) => {
            check_known(&runs, catalog, slug)?;
            Started { was_stopped: runs.store().start_runner(slug)? }
        }
    };
    if format.json {
        ui::print_json(&started);
    } else {
        let news = match (which.all, started.was_stopped) {
            (true, true) => "Runners and triggers may run again, but for any that were stopped by name.".into(),
            (true, false) => "There was no stop of all. `runbooks runner list` shows those that were stopped by name.".into(),
            (false, true) => format!("`{slug}` may run again."),
            (false, false) => format!("`{slug}` was not stopped."),
        };
        Page::stdout().span(Tone::Plain, &news).blank().print();
    }
    Ok(Exit::Success)
}
