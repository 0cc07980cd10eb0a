//! A random runbook with one rollout in it.

use crate::support;
use fastrand::Rng;
use runbooks_record::Record;
use std::sync::Arc;

pub(super) struct Plan {
    /// Absent for the rollout.
    pub(super) outer: Vec<Option<Step>>,
    pub(super) block: Vec<Step>,
    pub(super) items: usize,
    pub(super) waves: Vec<Size>,
    pub(super) max_failures: Size,
    pub(super) max_parallel: usize,
}

pub(super) struct Step {
    pub(super) id: String,
    pub(super) writes: bool,
    /// Irreversible, and so gated.
    pub(super) is_grave: bool,
    pub(super) has_undo: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Size {
    Count(usize),
    Percent(usize),
}

impl Plan {
    pub(super) fn random(rng: &mut Rng) -> (Self, Arc<Record>) {
        let mut steps = |name: &str, least, most| {
            let step = |n| {
                let writes = rng.u8(..5) > 0;
                Step {
                    id: format!("{name}{n}"),
                    writes,
                    is_grave: writes && rng.u8(..4) == 0,
                    has_undo: writes && rng.u8(..3) > 0,
                }
            };
            let mut all = Vec::from_iter((0..most).map(step));
            all.truncate(rng.usize(least..=most));
            all
        };
        let (before, block, after) =
            (steps("before", 0, 2), steps("inside", 1, 3), steps("after", 0, 1));
        let size = |rng: &mut Rng, least| {
            if rng.bool() {
                Size::Count(rng.usize(least..=3))
            } else {
                Size::Percent(rng.usize(least..=100))
            }
        };
        let plan = Self {
            outer: before
                .into_iter()
                .map(Some)
                .chain([None])
                .chain(after.into_iter().map(Some))
                .collect(),
            block,
            items: rng.usize(1..=7),
            waves: (0..rng.usize(1..=3)).map(|_| size(rng, 1)).collect(),
            max_failures: if rng.bool() { Size::Count(0) } else { size(rng, 0) },
            max_parallel: rng.usize(1..=4),
        };
        let record = support::record(&plan.text());
        (plan, record)
    }

    pub(super) fn text(&self) -> String {
        let size = |size: &Size| match size {
            Size::Count(count) => count.to_string(),
            Size::Percent(percent) => format!("{percent}%"),
        };
        let roll = format!(
            "{{id: roll, for_each: {:?}, waves: [{}], max_failures: {}, max_parallel: {}, steps: [\n    {}]}}",
            Vec::from_iter((0..self.items).map(|item| item.to_string())),
            Vec::from_iter(self.waves.iter().map(size)).join(", "),
            size(&self.max_failures),
            self.max_parallel,
            Vec::from_iter(
                self.block.iter().map(Step::text).chain(self.block.iter().filter_map(Step::undo))
            )
            .join(",\n    "),
        );
        let routed = self.outer.iter().map(|step| step.as_ref().map_or(roll.clone(), Step::text));
        let all = routed
            .chain(["{id: done, end: success}".into()])
            .chain(self.outer.iter().flatten().filter_map(Step::undo));
        format!("steps:\n{}", String::from_iter(all.map(|step| format!("  - {step}\n"))))
    }
}

impl Step {
    fn text(&self) -> String {
        let does = match (self.writes, self.is_grave) {
            (false, _) => "READ, run: [echo]",
            (true, false) => "WRITE, run: [mkdir, it]",
            (true, true) => "GATED, run: [rm, it]",
        };
        let undo = if self.has_undo { format!(", undo: un{}", self.id) } else { String::new() };
        format!("{{id: {}, {does}{undo}}}", self.id)
    }

    fn undo(&self) -> Option<String> {
        self.has_undo.then(|| format!("{{id: un{}, WRITE, run: [mkdir, back]}}", self.id))
    }
}
