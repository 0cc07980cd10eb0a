//! A runbook's flow as an SVG picture.
//!
//! Steps stand in one column. A route to the box below is a straight arrow, a route to a terminal
//! is a tag on the right, and any other runs down a lane on the left. Each has a row to itself, so
//! labels cannot overlap. It needs only a runbook and `site.css`, and every box and tag names its
//! step in `data-step`, for a view of a run to mark.

mod lanes;
mod measure;

use std::collections::{BTreeMap, HashMap};

use askama::Template;
use lanes::Lane;
use runbooks_record::{Action, Ending, Runbook, Step};

use super::routes::{Way, places, ways_out};

const BOX: i32 = 236;
const PADDING: i32 = 12;
const GATE: i32 = 24;
const LINE: i32 = 17;
const ROW: i32 = 28;
const GAP: i32 = 32;
const MARGIN: i32 = 4;
const FRAME: i32 = 6;
const LONGEST_LABEL: i32 = 130;
/// What a route needs besides its label: the arrowhead, and some air.
const LABEL_ROOM: i32 = 24;

#[derive(Template)]
#[template(path = "flow.svg")]
pub struct Flow<'a> {
    nodes: Vec<Node<'a>>,
    lanes: Vec<Lane>,
    /// The column's left edge is x = 0, so this is negative.
    left: i32,
    width: i32,
    height: i32,
    tags_at: i32,
    tag_width: i32,
    marks: HashMap<String, Mark>,
}

/// What a run has made of a step.
#[derive(Clone, Copy)]
pub struct Mark {
    pub word: &'static str,
    /// Says the same as the colour.
    pub sign: char,
}

struct Node<'a> {
    step: &'a Step,
    path: String,
    top: i32,
    height: i32,
    /// The title's lines, each with its baseline.
    lines: Vec<(i32, String)>,
    caption: (i32, String),
    down: Option<Arrow<'a>>,
    tags: Vec<(Arrow<'a>, Tag)>,
    jumps: Vec<Arrow<'a>>,
}

struct Arrow<'a> {
    way: Way<'a>,
    label: String,
    y: i32,
}

struct Tag {
    ending: Ending,
    text: String,
}

fn ending(step: &Step) -> Option<Ending> {
    if let Action::End(ending) = step.action { Some(ending) } else { None }
}

impl<'a> Flow<'a> {
    pub fn of(runbook: &'a Runbook) -> Self {
        let steps = runbook.written_steps();
        let endings: HashMap<&str, Ending> =
            steps.iter().filter_map(|(path, step)| Some((path.as_str(), ending(step)?))).collect();
        let mut column: Vec<(&Step, String, Vec<Way<'_>>)> = Vec::new();
        for (among, prefix, index) in places(runbook) {
            let step = &among.steps[index];
            let path = format!("{prefix}{}", step.id);
            let follows = column.last().is_none_or(|(.., ways)| way_down(ways, &path).is_some());
            if follows || ending(step).is_none() {
                column.push((step, path, ways_out(among, &prefix, index)));
            }
        }

        let (mut nodes, mut top) = (Vec::new(), MARGIN);
        let mut column = column.into_iter().peekable();
        while let Some((step, path, mut ways)) = column.next() {
            let down = column.peek().and_then(|(_, below, _)| way_down(&ways, below));
            let down = down.map(|at| ways.remove(at));
            let node = Node::at(top, step, path, down, ways, &endings);
            top += node.height + GAP;
            nodes.push(node);
        }

        let tags = || nodes.iter().flat_map(|node| &node.tags);
        let jumps = || nodes.iter().flat_map(|node| &node.jumps);
        let room = |arrow: &Arrow<'_>| measure::width(&arrow.label) + LABEL_ROOM;
        let tags_at = BOX + tags().map(|(arrow, _)| room(arrow)).max().unwrap_or(0);
        let tag_width = tags().map(|(_, tag)| measure::width(&tag.text) + 20).max().unwrap_or(0);

        let mut departures: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for jump in jumps() {
            departures.entry(&jump.way.to).or_default().push((jump.y, jump.way.kind));
        }
        let arrivals = nodes.iter().filter_map(|node| {
            Some((node.body_top() + ROW / 2, departures.remove(node.path.as_str())?))
        });
        let lanes = lanes::assign(arrivals, -jumps().map(room).max().unwrap_or(0));
        let left = lanes.iter().map(|lane| lane.x).min().unwrap_or(-FRAME) - MARGIN;
        let (width, height) = (tags_at + tag_width + MARGIN - left, top - GAP + FRAME + MARGIN);
        Self { nodes, lanes, left, width, height, tags_at, tag_width, marks: HashMap::new() }
    }

    /// `marks` are by the steps' paths.
    pub fn marked(self, marks: HashMap<String, Mark>) -> Self {
        Self { marks, ..self }
    }

    /// The top and the height of a frame around each block's steps.
    fn blocks(&self) -> impl Iterator<Item = (i32, i32)> {
        self.nodes.iter().filter_map(|block| {
            let mut inside = self.nodes.iter().filter(|node| {
                node.path.strip_prefix(&block.path).is_some_and(|rest| rest.starts_with('/'))
            });
            let first = inside.next()?;
            let last = inside.next_back().unwrap_or(first);
            Some((first.top - FRAME, last.top + last.height - first.top + 2 * FRAME))
        })
    }

    fn mark(&self, step: &str) -> Option<Mark> {
        self.marks.get(step).copied()
    }
}

fn way_down(ways: &[Way<'_>], below: &str) -> Option<usize> {
    ways.iter().position(|way| !way.is_mishap() && way.to == below)
}

impl<'a> Node<'a> {
    fn at(
        top: i32,
        step: &'a Step,
        path: String,
        down: Option<Way<'a>>,
        aside: Vec<Way<'a>>,
        endings: &HashMap<&str, Ending>,
    ) -> Self {
        let body = top + if step.is_gated() { GATE } else { 0 };
        let title = measure::wrap(step.title.as_deref().unwrap_or(&step.id), BOX - 2 * PADDING, 2);
        let mut baseline = body + 4;
        let mut next_line = |text| {
            baseline += LINE;
            (baseline, text)
        };
        let lines = title.into_iter().map(&mut next_line).collect();
        let caption = next_line(measure::clip(&caption(step), BOX - PADDING));

        // The first row on the left is kept for routes that arrive.
        let (mut tags, mut jumps, mut right, mut left) = (Vec::new(), Vec::new(), body, body + ROW);
        let arrow =
            |way: Way<'a>, y| Arrow { label: measure::clip(way.label, LONGEST_LABEL), way, y };
        for way in aside {
            if let Some(&ending) = endings.get(&*way.to) {
                let text = format!(
                    "{} {}",
                    sign(ending),
                    measure::clip(runbooks_record::file_name(&way.to), LONGEST_LABEL)
                );
                tags.push((arrow(way, right + ROW / 2 + 2), Tag { ending, text }));
                right += ROW;
            } else {
                jumps.push(arrow(way, left + ROW / 2 + 2));
                left += ROW;
            }
        }
        let bottom = (caption.0 + PADDING).max(right + 4).max(left);
        let down = down.map(|way| arrow(way, bottom));
        Self { step, path, top, height: bottom - top, lines, caption, down, tags, jumps }
    }

    fn body_top(&self) -> i32 {
        self.top + if self.step.is_gated() { GATE } else { 0 }
    }

    fn class(&self) -> &'static str {
        match ending(self.step) {
            Some(ending) => ending.word(),
            None if self.step.is_gated() => "gated",
            None if self.step.is_undo => "plain undoing",
            None => "plain",
        }
    }
}

fn sign(ending: Ending) -> char {
    match ending {
        Ending::Success => '✓',
        Ending::Failed => '✕',
        Ending::Escalated => '↑',
    }
}

fn caption(step: &Step) -> String {
    let what = match (&step.action, step.risk) {
        (Action::End(ending), _) => format!("{} {ending}", sign(*ending)),
        (Action::Run(_) | Action::Shell(_) | Action::Script(_) | Action::Tool(_), Some(risk)) => {
            risk.to_string()
        }
        (Action::Steps(_), _) if step.for_each.is_some() => {
            format!("for each, {}", step.highest_risk())
        }
        (Action::Steps(_), _) => format!("steps, {}", step.highest_risk()),
        (Action::Use(used), _) => format!("use, {}", used.record.risk()),
        (action, Some(risk)) => format!("{}, {risk}", action.key()),
        (action, None) => action.key().into(),
    };
    let what = if step.is_undo { format!("undo, {what}") } else { what };
    if step.title.is_some() { format!("{what} · {}", step.id) } else { what }
}
