//! One line of `allowed_signers`: `PRINCIPALS [OPTIONS] TYPE BASE64 [COMMENT]`.

use super::Signer;
use super::key::{self, KeyError};
use super::pattern::PatternList;
use super::validity::{self, Validity};

const BLANK: [char; 2] = [' ', '\t'];

/// A line that cannot be read. The message leaves the file and line for the caller to name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct SignersError {
    /// Counted from 1.
    pub line: usize,
    problem: Flaw,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Flaw {
    #[error("the key has no name before it")]
    NoName,
    #[error("a double quote is unclosed or out of place")]
    StrayQuote,
    #[error("a comma-separated list has an empty entry")]
    EmptyEntry,
    #[error("unknown option `{}`", .0.escape_debug())]
    UnknownOption(String),
    #[error("`{0}` is given twice")]
    Repeated(String),
    #[error("`{0}` needs a value in double quotes")]
    Unquoted(String),
    #[error("`{}` is not a time", .0.escape_debug())]
    Time(String),
    #[error("`valid-after` and `valid-before` leave no time in which the key is valid")]
    NeverValid,
    #[error(transparent)]
    Key(#[from] KeyError),
}

impl SignersError {
    pub fn fix(&self) -> String {
        match &self.problem {
            Flaw::NoName => "start the line with its owner: `alice ssh-ed25519 AAAA…`".into(),
            Flaw::StrayQuote => {
                "quote the whole list of names or a whole option value, with no `\\` inside".into()
            }
            Flaw::EmptyEntry => "remove the extra comma, or the space after it".into(),
            Flaw::UnknownOption(_) => "the options are `namespaces`, `valid-after` and \
                `valid-before`; join several names with commas and no spaces"
                .into(),
            Flaw::Repeated(option) => format!("keep one `{option}`"),
            Flaw::Unquoted(option) => format!("write `{option}=\"…\"`"),
            Flaw::Time(_) => "write `YYYYMMDDZ` or `YYYYMMDDHHMM[SS]Z`, in UTC".into(),
            Flaw::NeverValid => "put the earlier time in `valid-after`, and end both with `Z`: \
                a time without it counts only while it holds in every zone"
                .into(),
            Flaw::Key(error) => error.fix(),
        }
    }
}

/// `None` for a blank line or a comment.
pub(super) fn parse(number: usize, line: &str) -> Result<Option<Signer>, SignersError> {
    let line = line.trim_matches(BLANK);
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    signer(line).map(Some).map_err(|problem| SignersError { line: number, problem })
}

fn signer(line: &str) -> Result<Signer, Flaw> {
    if key::is_private(line) {
        return Err(KeyError::Private.into());
    }
    if key::parse(line).is_ok() {
        return Err(Flaw::NoName);
    }
    let (principals, rest) = field(line)?;
    let principals = patterns(unquote(principals).unwrap_or(principals))?;
    let (options, rest) = if key::starts_with_type(rest) { ("", rest) } else { field(rest)? };
    let (namespaces, validity) = restrictions(options)?;
    Ok(Signer { principals, namespaces, validity, key: key::parse(rest)? })
}

/// An option we do not know may be a restriction, so it is never skipped.
fn restrictions(mut options: &str) -> Result<(Option<PatternList>, Validity), Flaw> {
    let mut namespaces = None;
    let mut validity = Validity::default();
    if options.ends_with(',') {
        return Err(Flaw::EmptyEntry);
    }
    while !options.is_empty() {
        let (option, rest) = split_outside_quotes(options, &[','])?;
        options = rest;
        let (written, value) = option.split_once('=').unwrap_or((option, ""));
        let name = written.to_ascii_lowercase();
        let value = unquote(value).ok_or_else(|| Flaw::Unquoted(name.clone()));
        let time = |parse: fn(&str) -> Option<_>, text: &str| {
            parse(text).ok_or_else(|| Flaw::Time(text.to_owned()))
        };
        let repeated = match name.as_str() {
            "namespaces" => namespaces.replace(patterns(value?)?).is_some(),
            "valid-after" => validity.start.replace(time(validity::parse_start, value?)?).is_some(),
            "valid-before" => validity.end.replace(time(validity::parse_end, value?)?).is_some(),
            "cert-authority" => return Err(KeyError::Certificate.into()),
            "" => return Err(Flaw::EmptyEntry),
            _ => return Err(Flaw::UnknownOption(written.to_owned())),
        };
        if repeated {
            return Err(Flaw::Repeated(name));
        }
    }
    if validity.is_empty() {
        return Err(Flaw::NeverValid);
    }
    Ok((namespaces, validity))
}

fn patterns(list: &str) -> Result<PatternList, Flaw> {
    if list.contains('"') {
        return Err(Flaw::StrayQuote);
    }
    PatternList::new(list).ok_or(Flaw::EmptyEntry)
}

fn field(text: &str) -> Result<(&str, &str), Flaw> {
    let (field, rest) = split_outside_quotes(text, &BLANK)?;
    // OpenSSH takes `\"` for an escape in options but not in names. Neither has a use for it.
    if field.contains("\\\"") {
        return Err(Flaw::StrayQuote);
    }
    Ok((field, rest.trim_start_matches(BLANK)))
}

fn split_outside_quotes<'a>(
    text: &'a str,
    separators: &[char],
) -> Result<(&'a str, &'a str), Flaw> {
    let mut quoted = false;
    let split = text.split_once(|c| {
        quoted ^= c == '"';
        !quoted && separators.contains(&c)
    });
    if quoted { Err(Flaw::StrayQuote) } else { Ok(split.unwrap_or((text, ""))) }
}

fn unquote(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}
