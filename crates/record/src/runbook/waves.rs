//! How a list is cut into waves, and how many of its items may fail.

use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use crate::{Action, Problem, Step, limits, text};

const DEFAULT_PARALLEL: usize = 16;

/// A number of items, or a percentage of the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Count(usize),
    Percent(usize),
}

impl Share {
    /// Rounded down, so that no more is at stake than the author wrote.
    fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => total * percent / 100,
        }
    }

    pub(crate) fn wave(typed: &str) -> Result<Self, Problem> {
        match typed.parse()? {
            Self::Count(0) | Self::Percent(0) => Err(Problem::new(
                "a wave of no size would never end",
                "write `1` or more, or `1%` or more",
            )),
            share => Ok(share),
        }
    }
}

impl Step {
    /// Whether each of its items is a run of its own.
    pub fn has_child_runs(&self) -> bool {
        let is_paced =
            !self.waves.is_empty() || self.max_failures.is_some() || self.max_parallel.is_some();
        self.for_each.is_some()
            && (is_paced || matches!(self.action, Action::Use(_) | Action::Steps(_)))
    }

    /// The wave of each of `total` items, counted from 1.
    pub fn waves_of(&self, total: usize) -> impl Iterator<Item = usize> {
        let last = self.waves.last().copied().unwrap_or(Share::Count(1));
        let sizes = self.waves.iter().copied().chain(std::iter::repeat(last));
        let waves = sizes
            .zip(1..)
            .flat_map(move |(size, wave)| std::iter::repeat_n(wave, size.of(total).max(1)));
        waves.take(total)
    }

    pub fn failures_allowed(&self, total: usize) -> usize {
        self.max_failures.map_or(0, |share| share.of(total))
    }

    pub fn items_at_once(&self) -> usize {
        self.max_parallel.map_or(DEFAULT_PARALLEL, |most| most as usize)
    }

    /// Its waves and limits in words, with the real sizes if the length of the list is known.
    pub fn pace(&self, total: Option<usize>) -> String {
        let mut sizes = Vec::new();
        match total {
            Some(total) => {
                let waves = Vec::from_iter(self.waves_of(total));
                let lengths = Vec::from_iter(waves.chunk_by(PartialEq::eq).map(<[_]>::len));
                sizes.extend(lengths.chunk_by(PartialEq::eq).map(|alike| match alike.len() {
                    ..=3 => Vec::from_iter(alike.iter().map(usize::to_string)).join(", "),
                    times => format!("{} ({times} times)", alike[0]),
                }));
            }
            None => sizes.extend(self.waves.iter().map(Share::to_string).chain(["…".into()])),
        }
        let waves = match self.waves.iter().all(|size| *size == Share::Count(1)) {
            true => "one at a time".into(),
            false => format!(
                "in waves of {}; at most {} at once",
                sizes.join(", "),
                self.items_at_once()
            ),
        };
        let waves =
            self.delay.iter().fold(waves, |waves, delay| format!("{waves}; {delay} between waves"));
        let allowed =
            total.map(|total| Share::Count(self.failures_allowed(total))).or(self.max_failures);
        match allowed {
            None | Some(Share::Count(0) | Share::Percent(0)) => format!("{waves}; none may fail"),
            Some(allowed) => format!("{waves}; {allowed} may fail"),
        }
    }
}

impl FromStr for Share {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let up_to =
            |digits: &str, most| digits.trim().parse().ok().filter(|number| *number <= most);
        let share = match typed.strip_suffix('%') {
            Some(digits) => up_to(digits, 100).map(Self::Percent),
            None => up_to(typed, limits::REPEATS).map(Self::Count),
        };
        share.ok_or_else(|| {
            let message = format!("`{}` is not a count or a percentage", text::excerpt(typed));
            Problem::new(message, "write a whole number up to 10000, or one such as `25%`")
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

impl Serialize for Share {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Count(count) => count.serialize(serializer),
            Self::Percent(_) => serializer.collect_str(self),
        }
    }
}

impl JsonSchema for Share {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Share".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["integer", "string"], "minimum": 0, "pattern": "^ *[+]?[0-9]+ *%?$" })
    }
}
