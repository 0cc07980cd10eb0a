//! Writing the line that enrols one person's key.

use super::key::{self, KeyError};

/// Why a key cannot be enrolled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnrolError {
    #[error("`{}` is not a plain name", .0.escape_debug())]
    Name(String),
    #[error("the file holds several keys")]
    SeveralKeys,
    #[error(transparent)]
    Key(#[from] KeyError),
}

impl EnrolError {
    pub fn fix(&self) -> String {
        match self {
            Self::Name(_) => "use a name such as `alice` or `alice@example.com`, without spaces, \
                commas, quotes or any of `*?!#`"
                .into(),
            Self::SeveralKeys => "enrol them one at a time, each from its own `.pub` file".into(),
            Self::Key(error) => error.fix(),
        }
    }
}

/// The `allowed_signers` line, without a newline, that lets `name` and nobody else sign with
/// `public_key`, the text of a `.pub` file.
pub fn enrolment_line(name: &str, public_key: &str) -> Result<String, EnrolError> {
    let is_special = |c: char| c.is_whitespace() || c.is_control() || ",\"'*?!#".contains(c);
    if name.is_empty() || name.contains(is_special) {
        return Err(EnrolError::Name(name.to_owned()));
    }
    if key::is_private(public_key) {
        return Err(KeyError::Private.into());
    }

    let mut lines =
        public_key.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let line = lines.next().ok_or(KeyError::Malformed)?;
    key::parse(line)?;
    // `cat` puts two keys on one line when the first file lacks its final newline.
    let mut comment = line.split_ascii_whitespace().skip(2);
    if lines.next().is_some() || comment.any(|word| word.starts_with("AAAA")) {
        return Err(EnrolError::SeveralKeys);
    }

    // The comment tells one person's keys apart, but the file will be shown on terminals.
    let words = line.split_ascii_whitespace().filter(|word| !word.contains(char::is_control));
    Ok(format!("{name} {}", words.collect::<Vec<_>>().join(" ")))
}
