//! Following children as they work: their output by item, and under it a table that is redrawn.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use runbooks_record::text;
use runbooks_runtime::{Doing, ItemNews, Stream};
use runbooks_store::now;
use runbooks_supervisor::report::{ChildReport, StepOutcome};
use runbooks_supervisor::{ItemState, Run};

use super::items::{look, some_of};
use super::page::is_capable;
use super::{Page, Tone, span, step};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// A log cannot be redrawn, so it gets a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(30);
/// Of one attempt. The child's own report has more.
const SHOWN_BYTES: usize = 64 << 10;
const MOST_ROWS: usize = 24;
const WIDEST_ITEM: usize = 32;
const BAR: usize = 24;

pub(super) struct Table {
    can_redraw: bool,
    /// The lines of it that are on the screen.
    drawn: usize,
    drawn_at: Instant,
    /// The attempt and the wave that were last announced.
    announced: (usize, usize),
    /// By run, what each child at work is doing.
    doing: HashMap<String, (String, Doing)>,
    /// By item.
    printing: HashMap<String, Printing>,
    width: usize,
}

#[derive(Default)]
struct Printing {
    /// For each stream, a line whose end has not come yet.
    held: [Vec<u8>; 2],
    bytes: usize,
}

impl Table {
    pub(super) fn new() -> Self {
        let (doing, printing) = Default::default();
        Self {
            can_redraw: is_capable(&std::io::stderr()),
            drawn: 0,
            drawn_at: Instant::now(),
            announced: (0, 0),
            doing,
            printing,
            width: 0,
        }
    }

    /// True if `item` is the first of its wave in this attempt.
    pub(super) fn announce(&mut self, page: &mut Page, run: &Run, item: usize) -> bool {
        let wave = run.wave_of(item);
        let before = std::mem::replace(&mut self.announced, (run.steps().len(), wave));
        let is_undo = run.start().undoes.is_some();
        if before.0 != self.announced.0 {
            self.erase(page);
            let title =
                run.step().title.as_deref().filter(|_| !is_undo).map(|title| run.prose(title));
            step::title(
                page.blank(),
                &run.position(),
                run.step(),
                title.as_deref(),
                if is_undo { "undoing, the last wave first" } else { "" },
            );
            let total = run.items().count();
            let pace =
                if is_undo { String::new() } else { format!(", {}", run.step().pace(Some(total))) };
            page.block(Tone::Faint, "  ", &format!("{}{pace}", super::count(total, "item")));
            self.width =
                run.items().map(|(item, ..)| label(item).chars().count()).max().unwrap_or(0);
        }
        if before != self.announced && !run.step().waves.is_empty() {
            let items = Vec::from_iter(
                run.items().filter(|(_, own, _)| *own == wave).map(|(item, ..)| item),
            );
            self.erase(page);
            page.span(Tone::Strong, &format!("  wave {wave}"))
                .span(Tone::Faint, &format!("  {}", some_of(&items)))
                .end();
        }
        before != self.announced
    }

    pub(super) fn hear(
        &mut self,
        page: &mut Page,
        parent: &Run,
        run: &str,
        item: &str,
        news: &ItemNews,
    ) {
        match news {
            ItemNews::Doing(step, doing) => {
                drop(self.doing.insert(run.into(), (step.clone(), *doing)))
            }
            ItemNews::Output(stream, bytes) => self.output(page, run, item, *stream, bytes),
            ItemNews::Attempted(attempt) => {
                self.finish_output(page, item);
                // In a terminal, the table tells of what goes well.
                if attempt.kind != "end"
                    && attempt.kind != "steps"
                    && (attempt.outcome != StepOutcome::Success || !self.can_redraw)
                {
                    self.begin_line(page, item).span(Tone::Plain, &format!(" {}  ", attempt.id));
                    step::outcome(page, attempt);
                }
            }
            ItemNews::AtRest => {
                self.finish_output(page, item);
                // A child's own children are told of by their attempts.
                if let Some(child) = parent.child(run).filter(|child| child.item == item) {
                    self.doing.remove(run);
                    let (tone, word) = look(child.state);
                    self.begin_line(page, item).trusted(" ").span(tone, word);
                    page.span(Tone::Faint, &format!(" ({}, run {run})", time(child))).end();
                }
            }
        }
    }

    fn output(&mut self, page: &mut Page, run: &str, item: &str, stream: Stream, bytes: &[u8]) {
        let printing = self.printing.entry(item.into()).or_default();
        let room = SHOWN_BYTES.saturating_sub(printing.bytes);
        let held = &mut printing.held[stream as usize];
        held.extend(&bytes[..bytes.len().min(room)]);
        printing.bytes += bytes.len();
        let whole = held.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = Vec::from_iter(held.drain(..whole));
        self.lines(page, item, stream, &lines);
        if (1..=bytes.len()).contains(&room) {
            let rest = format!(
                " … 64 KiB has been shown; `runbooks report {run} --output` will have more"
            );
            self.begin_line(page, item).span(Tone::Faint, &rest).end();
        }
    }

    fn finish_output(&mut self, page: &mut Page, item: &str) {
        for (stream, rest) in [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .zip(self.printing.remove(item).unwrap_or_default().held)
        {
            self.lines(page, item, stream, &rest);
        }
    }

    fn lines(&mut self, page: &mut Page, item: &str, stream: Stream, bytes: &[u8]) {
        for line in String::from_utf8_lossy(bytes).lines() {
            self.begin_line(page, item)
                .styled(Tone::Faint, if stream == Stream::Stdout { " │ " } else { " ┆ " });
            page.trusted(&text::escape(line)).end();
        }
    }

    fn begin_line<'p>(&mut self, page: &'p mut Page, item: &str) -> &'p mut Page {
        self.erase(page);
        page.trusted("  ").span(Tone::Strong, &format!("{:1$}", label(item), self.width))
    }

    pub(super) fn erase(&mut self, page: &mut Page) {
        if self.drawn > 0 {
            page.trusted(&format!("\r\x1b[{}A\x1b[J", std::mem::take(&mut self.drawn)));
        }
    }

    /// False if it is too soon, and what the page holds should wait for the table that belongs under it.
    pub(super) fn draw(&mut self, page: &mut Page, run: &Run, note: &str) -> bool {
        let interval = if self.can_redraw { REDRAW_INTERVAL } else { LOG_INTERVAL };
        if self.drawn_at.elapsed() < interval || page.is_behind() {
            return !self.can_redraw;
        }
        self.drawn_at = Instant::now();
        if !self.can_redraw {
            page.span(Tone::Faint, &format!("  … {}{note}", progress(run).1)).end();
            return true;
        }
        // A line that wraps, or scrolls off the top, could not be erased.
        let size = rustix::termios::tcgetwinsize(std::io::stderr())
            .ok()
            .filter(|size| size.ws_col > 0 && size.ws_row > 0);
        let (columns, height) =
            size.map_or((80, 24), |size| (usize::from(size.ws_col), usize::from(size.ws_row)));
        let rows = rows(run, MOST_ROWS.min(height.saturating_sub(5)));
        let cells =
            Vec::from_iter(rows.iter().map(|(item, wave, child)| self.cells(item, *wave, *child)));
        let step_width =
            cells.iter().map(|(_, cells)| cells[2].len()).fold("STEP".len(), usize::max);
        let heading = (Tone::Faint, ["ITEM", "WAVE", "STEP", "STATE", "TIME"].map(String::from));
        let item_width = self.width.max("ITEM".len());
        let mut lines = vec![(Tone::Plain, String::new())];
        lines.extend([heading].into_iter().chain(cells).map(
            |(tone, [item, wave, step, state, time])| {
                (
                    tone,
                    format!(
                        "  {item:item_width$}  {wave:4}  {step:step_width$}  {state:16}  {time}"
                    ),
                )
            },
        ));
        let (share, words) = progress(run);
        lines.push((
            Tone::Strong,
            format!("  {}{} {words}{note}", "█".repeat(share), "░".repeat(BAR - share)),
        ));

        self.erase(page);
        self.drawn = lines.len();
        // Wrapping is turned off too, for characters that are wider than one column.
        page.trusted("\x1b[?7l");
        lines.iter().for_each(|(tone, line)| {
            page.span(*tone, String::from_iter(line.chars().take(columns - 1)).trim_end()).end()
        });
        page.trusted("\x1b[?7h");
        true
    }

    fn cells(&self, item: &str, wave: usize, child: Option<&ChildReport>) -> (Tone, [String; 5]) {
        let (mut tone, mut state) = look(child.map_or(ItemState::NotStarted, |child| child.state));
        let mut step =
            child.filter(|child| child.state != ItemState::Succeeded).map_or("", |child| &child.at);
        if let Some((at, doing)) = child.and_then(|child| self.doing.get(&child.run)) {
            step = at;
            (tone, state) = match doing {
                Doing::Running => (tone, state),
                Doing::Pausing => (tone, "… pausing"),
                Doing::Ready => (Tone::Caution, "… gate is next"),
                Doing::Waiting => (Tone::Caution, "… needs a person"),
            };
        }
        let step = child
            .and_then(|child| step.strip_prefix(&child.step)?.strip_prefix('/'))
            .unwrap_or(step);
        (
            tone,
            [
                label(item),
                wave.to_string(),
                step.into(),
                state.into(),
                child.map(time).unwrap_or_default(),
            ],
        )
    }
}

/// In their order. If not all fit: those at work, then those in trouble, then their neighbours.
fn rows(run: &Run, most: usize) -> Vec<(&str, usize, Option<&ChildReport>)> {
    let mut rows = Vec::from_iter(run.items().enumerate());
    let front = rows.iter().filter(|(_, (.., child))| child.is_some()).count();
    rows.sort_by_key(|(place, (.., child))| match child.map(|child| child.state) {
        Some(ItemState::Running) => (0, 0),
        Some(ItemState::Succeeded) | None => (2, place.abs_diff(front)),
        Some(_) => (1, 0),
    });
    rows.truncate(most);
    rows.sort_by_key(|(place, _)| *place);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// How much of the bar is filled, and the same in words.
fn progress(run: &Run) -> (usize, String) {
    let (mut total, mut succeeded, mut wrong, mut wave, mut waves) = (0, 0, 0, 1, 1);
    for (_, own, child) in run.items() {
        (total, waves, wave) = (total + 1, own, child.map_or(wave, |_| own));
        match child.map(|child| child.state) {
            None | Some(ItemState::Running) => {}
            Some(ItemState::Succeeded) => succeeded += 1,
            Some(_) => wrong += 1,
        }
    }
    let failed = if wrong > 0 { format!(", {wrong} failed") } else { String::new() };
    (
        BAR * (succeeded + wrong) / total.max(1),
        format!("{succeeded} of {total} done{failed}, wave {wave} of {waves}"),
    )
}

fn label(item: &str) -> String {
    text::escape_line(&text::excerpt_of(item, WIDEST_ITEM)).into()
}

fn time(child: &ChildReport) -> String {
    span(
        child
            .ended_at
            .unwrap_or(now().wall)
            .duration_since(child.started_at)
            .try_into()
            .unwrap_or_default(),
    )
}
