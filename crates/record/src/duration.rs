//! Lengths of time, such as `90s` or `1h30m`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Problem, limits, text};

/// A duration that keeps its spelling, so that a record's hash does not depend on our formatting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Period {
    text: String,
    length: Duration,
}

impl Period {
    pub fn length(&self) -> Duration {
        self.length
    }

    /// Reads a period that something is given to finish in.
    pub fn timeout(text: &str) -> Result<Self, Problem> {
        let period: Self = text.parse()?;
        if period.length < Duration::from_millis(1) {
            return Err(Problem::new("a timeout cannot be zero", "write one such as `30s`"));
        }
        Ok(period)
    }

    /// Reads how long a gate stays open.
    pub fn approval_timeout(text: &str) -> Result<Self, Problem> {
        let period = Self::timeout(text)?;
        if period.length > limits::GATE_OPEN {
            let message = format!("`{period}` is past the limit of 30 days for an open gate");
            return Err(Problem::new(message, "write `30d` or less"));
        }
        Ok(period)
    }
}

/// Two units at most: `40ms`, `3.2s`, `4m 10s`.
pub fn span(length: Duration) -> String {
    let pair = |large, unit, small, subunit| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit} {small}{subunit}"),
    };
    match (length + Duration::from_millis(500)).as_secs() {
        _ if length.as_millis() < 1000 => format!("{}ms", length.as_millis()),
        0..10 if length.subsec_millis() >= 100 => format!("{:.1}s", length.as_secs_f64()),
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => pair(s / 60, "m", s % 60, "s"),
        s @ 3600..86400 => pair(s / 3600, "h", s % 3600 / 60, "m"),
        s => pair(s / 86400, "d", s % 86400 / 3600, "h"),
    }
}

impl FromStr for Period {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let parsed = match typed {
            "0" => Some(Duration::ZERO),
            _ => typed
                .parse::<jiff::Span>()
                .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()))
                .and_then(Duration::try_from)
                .ok(),
        };
        let shown = text::excerpt(typed);
        match parsed {
            Some(length) if length <= limits::PERIOD => Ok(Self { text: typed.into(), length }),
            Some(_) => Err(Problem::new(
                format!("`{shown}` is past the limit of 366 days"),
                "write a shorter time",
            )),
            None if typed.parse::<u32>().is_ok() => Err(Problem::new(
                format!("`{shown}` has no unit"),
                format!("write `{shown}s` for seconds or `{shown}m` for minutes"),
            )),
            None => Err(Problem::new(
                format!("`{shown}` is not a length of time"),
                "write one such as `500ms`, `30s`, `10m`, `1h30m` or `2d`",
            )),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

crate::serde_as_text!(Period);
