//! A parameter's value as a trigger writes it, with places for what a sender sent.

use std::fmt;

use serde_json::Value;

use crate::alert::Alert;
use crate::{Problem, Template, text};

/// What came with a request for a run.
#[derive(Clone, Copy)]
pub enum Sent<'a> {
    Nothing,
    Alert(&'a Alert),
    Payload(&'a Value),
}

#[derive(Clone, Debug)]
pub struct Text {
    written: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Literal(String),
    Label(String),
    Annotation(String),
    /// Keys and indexes, with dots between them.
    Payload(String),
}

impl Text {
    /// `has` says whether the trigger has a key, such as `alert`.
    pub(super) fn read(typed: &str, has: impl Fn(&str) -> bool) -> Result<Self, Problem> {
        if typed.contains("{{") && ["$labels", ".Labels"].iter().any(|it| typed.contains(it)) {
            return Err(Problem::new(
                "that is a template for Prometheus or Alertmanager",
                "write `${{ alert.labels.NAME }}`",
            ));
        }
        let (mut parts, mut rest) = (Vec::new(), typed);
        while let Some((before, opened)) = rest.split_once(Template::OPEN) {
            let unclosed = || Problem::new("`${{` is never closed", "end it with `}}`");
            let (name, after) = opened.split_once("}}").ok_or_else(unclosed)?;
            let named = |prefix, key| {
                name.trim()
                    .strip_prefix(prefix)
                    .filter(|it| has(key) && !it.is_empty())
                    .map(String::from)
            };
            let part = (named("alert.labels.", "alert").map(Part::Label))
                .or_else(|| named("alert.annotations.", "alert").map(Part::Annotation))
                .or_else(|| named("payload.", "webhook").map(Part::Payload));
            let part = part.ok_or_else(|| {
                let fix = match (has("alert"), has("webhook")) {
                    (true, _) => {
                        "write `${{ alert.labels.NAME }}` or `${{ alert.annotations.NAME }}`"
                    }
                    (_, true) => {
                        "write `${{ payload.KEY }}`, with a dot before each inner key or index"
                    }
                    _ => "write the value out, since a schedule sends nothing",
                };
                Problem::new(
                    format!(
                        "`{}` names nothing that this trigger is sent",
                        text::excerpt(name.trim())
                    ),
                    fix,
                )
            })?;
            parts.extend((!before.is_empty()).then(|| Part::Literal(before.into())));
            parts.push(part);
            rest = after;
        }
        parts.extend((!rest.is_empty()).then(|| Part::Literal(rest.into())));
        Ok(Self { written: typed.into(), parts })
    }

    pub fn literal(&self) -> Option<&str> {
        self.parts.iter().all(|part| matches!(part, Part::Literal(_))).then_some(&self.written)
    }

    /// One value, or one for each item of a payload's list that stands alone.
    pub(super) fn fill(&self, sent: Sent<'_>) -> Result<Vec<String>, Problem> {
        let values = match &self.parts[..] {
            _ if let Some(literal) = self.literal() => return Ok(vec![literal.into()]),
            [part]
                if let Value::Array(items) = part.find(sent)
                    && !items.is_empty() =>
            {
                items.into_iter().map(|item| part.text_of(item)).collect::<Result<_, _>>()?
            }
            parts => vec![
                parts
                    .iter()
                    .map(|part| part.text_of(part.find(sent)))
                    .collect::<Result<String, _>>()?,
            ],
        };
        // No pattern is trusted to have thought of these.
        let may_start = |value: &str| {
            matches!(self.parts[0], Part::Literal(_))
                || value.parse::<i64>().is_ok()
                || !value.trim_start().starts_with(['-', '['])
        };
        match values.iter().find(|value| !may_start(value)) {
            None => Ok(values),
            Some(value) => Err(Problem::new(
                format!("`{}` could pass for an option or a list", text::excerpt(value)),
                "a value that is sent may not start with `-` or `[`",
            )),
        }
    }
}

impl Part {
    fn find(&self, sent: Sent<'_>) -> Value {
        match (self, sent) {
            (Self::Literal(text), _) => text.as_str().into(),
            (Self::Label(name), Sent::Alert(alert)) => alert.labels.get(name).cloned().into(),
            (Self::Annotation(name), Sent::Alert(alert)) => {
                alert.annotations.get(name).cloned().into()
            }
            (Self::Payload(path), Sent::Payload(payload)) => {
                let inner = |within: &'_ Value, key: &str| match key.parse::<usize>() {
                    Ok(index) if within.is_array() => within[index].clone(),
                    _ => within[key].clone(),
                };
                let (first, rest) = path.split_once('.').unwrap_or((path, ""));
                rest.split_terminator('.')
                    .fold(inner(payload, first), |within, key| inner(&within, key))
            }
            _ => Value::Null,
        }
    }

    /// What is missing is an error: the parameter's default may be another target altogether.
    fn text_of(&self, found: Value) -> Result<String, Problem> {
        let why = match found {
            Value::String(text) if matches!(self, Self::Literal(_)) => return Ok(text),
            Value::String(text) if text.contains(char::is_control) => {
                "holds a line break, or another control character"
            }
            Value::String(text) if text.contains("***") => "held a password, which is never stored",
            Value::String(text) if !text.trim().is_empty() => return Ok(text),
            Value::Number(_) | Value::Bool(_) => return Ok(found.to_string()),
            Value::Array(items) if !items.is_empty() => "is a list where one value is needed",
            Value::Object(_) => "is an object where one value is needed",
            _ => "is missing or empty",
        };
        Err(Problem::new(format!("{self} {why}"), "mend what is sent, or the trigger's `params`"))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(text) => f.write_str(text),
            Self::Label(name) => write!(f, "the alert's label `{name}`"),
            Self::Annotation(name) => write!(f, "the alert's annotation `{name}`"),
            Self::Payload(path) => write!(f, "the payload's `{path}`"),
        }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl serde::Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
