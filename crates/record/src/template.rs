//! `${{ … }}`, the only template syntax.

use std::fmt;
use std::str::FromStr;

use crate::{Problem, text};

/// Something that a template or a condition can name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Param(String),
    Captured { step: String, name: String },
    Group(String),
    Item,
    RunId,
    RunDir,
    RunFiles,
    LastSuccessAt,
    Secret(String),
}

impl Name {
    pub fn group(&self) -> Option<&str> {
        if let Self::Group(name) = self { Some(name) } else { None }
    }
}

impl FromStr for Name {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let words: Vec<&str> = typed.splitn(4, '.').collect();
        let well_formed = words.iter().all(|word| is_identifier(word));
        match words[..] {
            ["params", name] if well_formed => Ok(Self::Param(name.into())),
            ["steps", step, name] if well_formed => {
                Ok(Self::Captured { step: step.into(), name: name.into() })
            }
            ["secrets", name] if well_formed => Ok(Self::Secret(name.into())),
            ["groups", name] if well_formed => Ok(Self::Group(name.into())),
            ["item"] => Ok(Self::Item),
            ["run", "id"] => Ok(Self::RunId),
            ["run", "dir"] => Ok(Self::RunDir),
            ["run", "files"] => Ok(Self::RunFiles),
            ["run", "last_success_at"] => Ok(Self::LastSuccessAt),
            _ => Err(Problem::new(
                format!("`{}` does not name a value", text::excerpt(typed)),
                "write params.NAME, steps.ID.NAME, groups.NAME, secrets.NAME, item, run.id, run.dir, run.files or run.last_success_at",
            )),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Param(name) => write!(f, "params.{name}"),
            Self::Captured { step, name } => write!(f, "steps.{step}.{name}"),
            Self::Secret(name) => write!(f, "secrets.{name}"),
            Self::Group(name) => write!(f, "groups.{name}"),
            Self::Item => f.write_str("item"),
            Self::RunId => f.write_str("run.id"),
            Self::RunDir => f.write_str("run.dir"),
            Self::RunFiles => f.write_str("run.files"),
            Self::LastSuccessAt => f.write_str("run.last_success_at"),
        }
    }
}

fn is_identifier(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_')
}

/// Reads a step id or a value's name.
pub(crate) fn identifier(typed: &str) -> Result<String, Problem> {
    if is_identifier(typed) {
        return Ok(typed.into());
    }
    let mended = typed.to_lowercase().replace(['-', ' '], "_");
    let fix = if is_identifier(&mended) {
        format!("write `{mended}`")
    } else {
        "start with a lower-case letter, then use up to 100 letters, digits and `_`".into()
    };
    Err(Problem::new(format!("`{}` is not a valid name", text::excerpt(typed)), fix))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    Value(Name),
}

/// Text with places for values. It is split once, here, so a value is never expanded again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    text: String,
    parts: Vec<Part>,
}

impl Template {
    pub const OPEN: &str = "${{";

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.parts.iter().filter_map(|part| match part {
            Part::Value(name) => Some(name),
            Part::Text(_) => None,
        })
    }

    /// The name, if the template is one value and nothing else.
    pub fn sole_name(&self) -> Option<&Name> {
        match &self.parts[..] {
            [Part::Value(name)] => Some(name),
            _ => None,
        }
    }

    /// The text, if the template holds no value.
    pub fn literal(&self) -> Option<&str> {
        self.names().next().is_none().then_some(&self.text)
    }

    /// Expands with the same stand-in for every value, to judge the text around them.
    pub fn with_stand_in(&self, stand_in: &str) -> String {
        let pieces = self.parts.iter().map(|part| match part {
            Part::Text(text) => text.as_str(),
            Part::Value(_) => stand_in,
        });
        pieces.collect()
    }
}

impl FromStr for Template {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let mut parts = Vec::new();
        let mut rest = typed;
        while let Some((before, opened)) = rest.split_once(Self::OPEN) {
            let (name, after) = opened
                .split_once("}}")
                .ok_or_else(|| Problem::new("`${{` is never closed", "end it with `}}`"))?;
            if !before.is_empty() {
                parts.push(Part::Text(before.into()));
            }
            parts.push(Part::Value(name.trim().parse()?));
            rest = after;
        }
        if !rest.is_empty() {
            parts.push(Part::Text(rest.into()));
        }
        Ok(Self { text: typed.into(), parts })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

crate::serde_as_text!(Template);

/// Reads the name of an environment variable.
pub(crate) fn variable(typed: &str) -> Result<String, Problem> {
    let well_formed = typed.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && typed.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    if well_formed {
        return Ok(typed.into());
    }
    Err(Problem::new(
        format!("`{}` is not the name of an environment variable", text::excerpt(typed)),
        "use letters, digits and `_`, and do not start with a digit",
    ))
}
