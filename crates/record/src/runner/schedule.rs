//! When a scheduled Runner is due.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::required;
use crate::document::{Node, Reader};
use crate::{Problem, did_you_mean, text};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    /// Minute, hour, day of the month, month and day of the week, as in `0 9 * * MON`.
    pub cron: String,
    /// An IANA time zone, such as `Europe/Berlin`.
    #[serde(default = "utc")]
    pub timezone: String,
}

impl Schedule {
    pub(crate) fn read(reader: &mut Reader, node: &Node) -> Option<Self> {
        if let Some(cron) = node.text() {
            let fix = format!("write `\"schedule\": {}`", serde_json::json!({"cron": cron}));
            reader.error(
                "invalid-value",
                node,
                "`schedule` is an object, with `cron` and `timezone`",
                fix,
            );
            return None;
        }
        let mut fields = reader.fields(node, "`schedule`", &["cron", "timezone"])?;
        let cron = required(&mut fields, "cron", r#""0 9 * * MON""#, |reader, node| {
            reader.parse(node, |typed| ever_due(typed).map(|()| typed.to_owned()))
        });
        let timezone = fields.optional("timezone", |reader, node| {
            reader.parse(node, |typed| zone(typed).map(|_| typed.to_owned()))
        });
        Some(Self { cron: cron?, timezone: timezone.unwrap_or_else(utc) })
    }

    /// The first time after `last` at which it is due.
    ///
    /// A time of day fires once, whatever the clocks do: when they skip it, as soon as they have,
    /// and when they repeat it, the first time. A pattern for every hour keeps its pace instead.
    pub fn next_after(&self, last: Timestamp) -> Option<Timestamp> {
        let last = Timestamp::from_second(last.as_second()).ok()?;
        let last = last.to_zoned_datetime(zone(&self.timezone).ok()?);
        let next = cron(&self.cron).ok()?.find_next_occurrence(&last, false).ok()?;
        Some(next.timestamp())
    }
}

fn utc() -> String {
    "UTC".into()
}

fn cron(typed: &str) -> Result<Cron, Problem> {
    const LONGEST: usize = 512;
    let invalid = |why: String| {
        let message = format!("`{}` is not a cron pattern: {why}", text::excerpt(typed));
        Problem::new(message, "write minute, hour, day, month and weekday, as in `0 9 * * MON`")
    };
    if typed.len() > LONGEST {
        return Err(invalid(format!("it is past the limit of {LONGEST} bytes")));
    }
    let is_hourly = typed == "@hourly" || typed.split_whitespace().nth(1) == Some("*");
    let rule = if is_hourly { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
    let parsed = parser.fixed_time_rule(rule).build().parse(typed);
    parsed.map_err(|why| invalid(text::excerpt(&why.to_string())))
}

fn ever_due(typed: &str) -> Result<(), Problem> {
    let start = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
    cron(typed)?.find_next_occurrence(&start, true).map(drop).map_err(|_| {
        Problem::new(format!("`{}` never fires", text::excerpt(typed)), "name a date that exists")
    })
}

fn zone(typed: &str) -> Result<TimeZone, Problem> {
    TimeZone::get(typed).map_err(|_| {
        let known: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
        let fix = did_you_mean(typed, known.iter().map(String::as_str));
        let fix = fix.unwrap_or_else(|| "write an IANA name, such as `Europe/Berlin`".into());
        Problem::new(format!("`{}` is not a time zone", text::excerpt(typed)), fix)
    })
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    /// Berlin's clocks go from 02:00 to 03:00 on 29 March 2026, and back on 25 October.
    #[test]
    fn a_time_of_day_fires_once_when_the_clocks_change() {
        for (cron, after, due) in [
            ("30 2 * * *", "03-28T00:00", ["03-28T01:30", "03-29T01:00", "03-30T00:30"]),
            ("30 2 * * *", "10-24T00:00", ["10-24T00:30", "10-25T00:30", "10-26T01:30"]),
            ("30 2,14 * * *", "03-29T00:00", ["03-29T01:00", "03-29T12:30", "03-30T00:30"]),
            ("*/30 2 * * *", "10-24T12:00", ["10-25T00:00", "10-25T00:30", "10-26T01:00"]),
            // Asked during the repeated hour, it does not fire for that day again.
            ("30 2 * * *", "10-25T01:10", ["10-26T01:30", "10-27T01:30", "10-28T01:30"]),
            ("30 * * * *", "10-25T00:00", ["10-25T00:30", "10-25T01:30", "10-25T02:30"]),
            ("30 * * * *", "03-29T00:00", ["03-29T00:30", "03-29T01:30", "03-29T02:30"]),
        ] {
            let schedule = Schedule { cron: cron.into(), timezone: "Europe/Berlin".into() };
            let mut last = format!("2026-{after}:00.5Z").parse().unwrap();
            for time in due {
                last = schedule.next_after(last).unwrap();
                assert_eq!(last.to_string(), format!("2026-{time}:00Z"), "{cron} after {after}");
            }
        }
    }
}
