//! One run, as it happens.

use std::collections::{HashMap, HashSet};

use askama::Template;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use runbooks_authoring::site::{Flow, Mark};
use runbooks_record::{Digest, text};
use runbooks_store::{Error, Filter, Ledger, LiveOutput, Status, now};
use runbooks_supervisor::report::{CallReport, DecidedBy, Report, StepOutcome, StepReport};
use runbooks_supervisor::{Event, Run, State};

use super::card::Card;
use super::form::LONGEST_REASON;
use super::frame::Frame;
use super::grid::Grid;
use super::reply::{self, Reply};
use super::visit::Visit;
use super::words;

const LATEST: usize = 100;
const LINES_OF_A_COMMAND: usize = 12;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'a> {
    frame: &'a Frame<'a>,
    run: &'a Run,
    report: &'a Report,
    standing: &'static str,
    /// Changes whenever the page would.
    version: String,
    card: Option<Card<'a>>,
    flow: Flow<'a>,
    grids: Vec<Grid<'a>>,
    no_node: Option<String>,
    /// Those that its agent has started.
    runs: Vec<Status>,
    attempts: Vec<Attempt<'a>>,
    calls: &'a [CallReport],
    decisions: Vec<Decided<'a>>,
}

impl Page<'_> {
    /// A run that has only stopped is ended first.
    fn offers_undo(&self) -> bool {
        let is_at_rest = self.run.state() == State::Ended
            || (self.run.state() == State::Interrupted && self.report.undoes.is_none());
        is_at_rest && self.run.check_undo().is_ok()
    }

    /// An agent's last words are recorded just after the end.
    fn has_just_ended(&self) -> bool {
        self.report.ended_at.is_some_and(|at| now().wall.duration_since(at).as_secs() < 3)
            && self.report.runner.is_some()
    }
}

struct Attempt<'a> {
    /// Its place in the run's history.
    number: usize,
    report: &'a StepReport,
    /// Of its step. The picture links to this one.
    is_latest: bool,
    output: String,
}

struct Decided<'a> {
    who: &'a DecidedBy,
    what: &'a str,
    tone: &'static str,
    reason: Option<&'a str>,
    void: Option<&'a str>,
    values: Vec<(&'a String, &'a String)>,
}

pub(super) fn show(visit: &Visit<'_>) -> Reply {
    let runs = &visit.service.runs;
    let status = runs.store().find(visit.name)?;
    let LiveOutput { step, output } = runs.store().live_output(&status.run)?.unwrap_or_default();
    let children = runs.store().list(Filter { parent: Some(&status.run), ..Filter::default() })?;
    let called = runs.store().list(Filter { caller: Some(&status.run), ..Filter::default() })?;
    let has_node = status.state == State::Ended || runs.store().is_placed(&status.run)?;
    let entries = children.iter().chain(&called).chain([&status]).map(|it| it.entries).sum::<u64>();
    let version = Digest::of(format!(
        "{entries} {has_node} {output} {:?} {}",
        visit.browser.policy_problem, visit.session.form_token
    ))
    .hex();
    if visit.fields.get("seen") == version {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }

    let (ledger, frame) = (runs.find(&status.run)?, &Frame::new(visit, "")?);
    let (run, report) = (ledger.run(), &ledger.run().report());
    let mut attempts = attempts(&ledger)?;
    let is_in_flight = |last: &&mut Attempt<'_>| {
        last.report.outcome == StepOutcome::Running && last.report.id == step
    };
    if let Some(last) = attempts.last_mut().filter(is_in_flight) {
        last.output = output;
    }
    reply::page(&Page {
        frame,
        run,
        report,
        standing: runs.store().find(&status.run)?.standing(),
        version,
        card: Card::of(frame, run),
        flow: Flow::of(run.start().record.runbook()).marked(marks(run)),
        grids: Grid::all(runs, run, &children)?,
        no_node: runs.no_node(run)?,
        runs: called,
        attempts,
        calls: &report.calls[report.calls.len().saturating_sub(LATEST)..],
        decisions: decisions(report),
    })
}

/// The latest attempts, with the end of what each printed.
fn attempts<'a>(ledger: &'a Ledger) -> Result<Vec<Attempt<'a>>, Error> {
    let mut seen = HashSet::new();
    let newest = ledger.run().steps().iter().enumerate().rev().take(LATEST);
    let mut attempts = Vec::from_iter(newest.map(|(number, report)| Attempt {
        number,
        report,
        is_latest: seen.insert(&report.id),
        output: String::new(),
    }));
    attempts.reverse();
    ledger.entries(|entry| {
        let (id, printed) = match &entry.event {
            Event::Finished { attempt, observation: seen } => {
                (Some(&attempt.step), vec![&seen.stdout, &seen.stderr])
            }
            event if let Some(said) = event.said() => (None, vec![said]),
            _ => return,
        };
        let at = entry.at.wall;
        let was_under_way = |Attempt { report, .. }: &&mut Attempt<'_>| {
            id.map_or(report.kind == "agent", |id| *id == report.id)
                && report.started_at <= at
                && (id.is_none() || report.ended_at.is_none_or(|end| at <= end))
        };
        // An agent's last words are recorded just after its attempt ends.
        let mut candidates = attempts.iter_mut().filter(was_under_way);
        if let Some(attempt) = if id.is_some() { candidates.next() } else { candidates.last() } {
            attempt.output.extend(printed.iter().map(ToString::to_string));
            attempt.output = words::tail(&attempt.output).into();
        }
    })?;
    Ok(attempts)
}

pub(super) fn marks(run: &Run) -> HashMap<String, Mark> {
    let mark = |outcome: StepOutcome| {
        let sign = match outcome {
            StepOutcome::Running => '›',
            StepOutcome::Success => '✓',
            StepOutcome::Failed => '✕',
            StepOutcome::Escalated => '↑',
            StepOutcome::InDoubt => '?',
            StepOutcome::Unmet | StepOutcome::Interrupted => '!',
        };
        Mark { word: outcome.word(), sign }
    };
    let history = run.steps().iter().map(|step| (step.id.clone(), mark(step.outcome)));
    let mut marks = HashMap::from_iter(history);
    // The steps around the current one stand as it does. Of a used runbook, the picture has only those.
    let position = run.position();
    let around = position.match_indices('/').map(|(end, _)| &position[..end]);
    for path in around.chain([&*position]) {
        let here = match run.state() {
            State::Running => mark(StepOutcome::Running),
            State::Waiting => Mark { word: "waiting", sign: '…' },
            State::InDoubt => mark(StepOutcome::InDoubt),
            _ => marks
                .get(path)
                .or(marks.get(&position))
                .copied()
                .unwrap_or(mark(StepOutcome::Interrupted)),
        };
        marks.insert(path.into(), here);
    }
    marks
}

fn decisions(report: &Report) -> Vec<Decided<'_>> {
    let approvals = report.approvals.iter().map(|approval| Decided {
        who: &approval.who,
        what: approval.decision.word(),
        tone: approval.decision.word(),
        reason: approval.reason.as_deref(),
        void: approval.void.as_deref(),
        values: Vec::new(),
    });
    let resolutions = report.resolutions.iter().map(|resolution| Decided {
        who: &resolution.who,
        what: &resolution.outcome,
        tone: "",
        reason: resolution.reason.as_deref(),
        void: None,
        values: resolution.values.iter().collect(),
    });
    let mut decisions = Vec::from_iter(approvals.chain(resolutions));
    decisions.sort_by_key(|decision| decision.who.at);
    decisions
}
