//! Typed values: parameters and captures.

use std::collections::HashSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Matcher, Pattern, Problem, limits, text};

crate::keywords! {
    Kind { String = "string", Integer = "integer", Boolean = "boolean", Enum = "enum", List = "list" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Boolean(bool),
    Integer(i64),
    String(String),
    List(Vec<String>),
}

/// A list is written as lines.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
            Self::List(items) => items.join("\n").fmt(f),
        }
    }
}

/// What a parameter or a capture may hold.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ValueSpec {
    /// A `list` is lines of text.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// A regular expression that the whole value, or each item of a list, must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
    /// The values of an `enum`, or the items that a `list` may hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    /// Stands in when the value is missing or empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// Shown when a person is asked for the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl ValueSpec {
    /// Whether the author has said which texts the value may be.
    pub fn is_constrained(&self) -> bool {
        self.pattern.is_some() || !self.values.is_empty()
    }

    /// Reads a value from text. A list is its lines.
    pub fn read(&self, typed: &str) -> Result<Value, Problem> {
        self.read_pieces(self.pieces(typed).map(Ok), true)
    }

    /// Reads a value from several texts, which only a list can have.
    pub fn read_all(&self, texts: &[impl AsRef<str>]) -> Result<Value, Problem> {
        self.read_pieces(texts.iter().flat_map(|text| self.pieces(text.as_ref())).map(Ok), true)
    }

    /// Reads what was given for a parameter. A list that is given with no items has none: its
    /// default may be every host there is.
    pub fn read_given(&self, texts: &[impl AsRef<str>]) -> Result<Value, Problem> {
        let is_empty = || texts.iter().all(|text| self.pieces(text.as_ref()).next().is_none());
        match self.kind {
            Kind::List if self.default.is_some() && is_empty() => Ok(Value::List(Vec::new())),
            Kind::List if texts.is_empty() => Ok(Value::List(Vec::new())),
            _ => self.read_all(texts),
        }
    }

    /// The parts of `typed` that are checked one by one.
    pub fn pieces<'a>(&self, typed: &'a str) -> Box<dyn Iterator<Item = &'a str> + 'a> {
        match self.kind {
            Kind::List => Box::new(typed.lines().filter(|line| !line.trim().is_empty())),
            // A phone's keyboard adds a space.
            Kind::Integer | Kind::Boolean => {
                Box::new(Some(typed.trim()).filter(|it| !it.is_empty()).into_iter())
            }
            _ => Box::new(Some(typed).filter(|typed| !typed.is_empty()).into_iter()),
        }
    }

    /// Builds a value from its pieces: the items of a list, or one text. None gives the default.
    pub fn read_pieces<'a>(
        &self,
        pieces: impl Iterator<Item = Result<&'a str, Problem>>,
        check_pattern: bool,
    ) -> Result<Value, Problem> {
        let pattern = self.pattern.as_ref().filter(|_| check_pattern);
        self.read_matching(pieces, pattern.map(Pattern::whole).transpose()?)
    }

    pub(crate) fn read_matching<'a>(
        &self,
        pieces: impl Iterator<Item = Result<&'a str, Problem>>,
        matcher: Option<Matcher>,
    ) -> Result<Value, Problem> {
        let values = self.values.iter().map(String::as_str).collect();
        let mut items = Vec::new();
        let mut size = 0;
        for piece in pieces {
            let piece = piece?;
            size += piece.len();
            check_size(size, items.len() + 1)?;
            self.check_piece(piece, &values, matcher.as_ref())?;
            items.push(piece.to_owned());
        }
        match (self.kind, &mut items[..]) {
            (_, []) => self.default.clone().ok_or_else(|| {
                Problem::new("the value is empty", "give one, or let the runbook set a `default`")
            }),
            (Kind::List, _) => Ok(Value::List(items)),
            (Kind::Integer, [text]) => integer(text).map(Value::Integer),
            (Kind::Boolean, [text]) => boolean(text).map(Value::Boolean),
            (Kind::String | Kind::Enum, [text]) => Ok(Value::String(std::mem::take(text))),
            _ => Err(Problem::new("there are several values where one is needed", "give one")),
        }
    }

    fn check_piece(
        &self,
        piece: &str,
        values: &HashSet<&str>,
        matcher: Option<&Matcher>,
    ) -> Result<(), Problem> {
        if piece.contains('\0') {
            return Err(Problem::new("the value holds a NUL byte", "values must be text"));
        }
        if !values.is_empty() && !values.contains(piece) {
            let values: Vec<&str> = self.values.iter().map(String::as_str).collect();
            return Err(Problem::not_among(piece, &values));
        }
        match self.pattern.as_ref().zip(matcher) {
            Some((pattern, matcher)) if !matcher.is_match(piece) => Err(Problem::new(
                format!("`{}` does not match `{pattern}`", text::excerpt(piece)),
                match self.kind {
                    Kind::List if piece.contains([',', ' ']) => {
                        "each item must match the pattern: give them one at a time, as lines, or as a JSON array"
                    }
                    _ => "the whole value must match the pattern",
                },
            )),
            _ => Ok(()),
        }
    }
}

/// JSON values as `--param` would give them: a list is its name once for each item.
pub fn assignments(
    params: serde_json::Map<String, serde_json::Value>,
) -> Result<Vec<(String, String)>, Problem> {
    use serde_json::Value as Json;
    let mut assignments = Vec::new();
    for (name, value) in params {
        let items = match value {
            Json::Array(items) if items.is_empty() => vec!["[]".into()],
            Json::Array(items) => items,
            single => vec![single],
        };
        for item in items {
            let text = match item {
                Json::String(text) => text,
                Json::Number(_) | Json::Bool(_) => item.to_string(),
                _ => {
                    let message = format!(
                        "`params.{}` is not text, a number, a boolean or a list of them",
                        text::excerpt(&name)
                    );
                    return Err(Problem::new(message, "give it as one of those, or leave it out"));
                }
            };
            assignments.push((name.clone(), text));
        }
    }
    Ok(assignments)
}

fn check_size(bytes: usize, items: usize) -> Result<(), Problem> {
    if bytes > limits::VALUE_BYTES {
        Err(Problem::new("the value is past the limit of 1 MiB", "pass it in a file under run.dir"))
    } else if items > limits::REPEATS {
        Err(Problem::new("the list is past the limit of 10,000 items", "work in smaller batches"))
    } else {
        Ok(())
    }
}

pub(crate) fn integer(typed: &str) -> Result<i64, Problem> {
    let range = -limits::INTEGER..=limits::INTEGER;
    typed.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        Problem::new(
            format!("`{}` is not an integer", text::excerpt(typed)),
            "write a whole number below 2^53, with no point or separators",
        )
    })
}

pub(crate) fn boolean(typed: &str) -> Result<bool, Problem> {
    match typed {
        "true" | "True" | "TRUE" => Ok(true),
        "false" | "False" | "FALSE" => Ok(false),
        _ => Err(Problem::new(
            format!("`{}` is not a boolean", text::excerpt(typed)),
            "write `true` or `false`",
        )),
    }
}
