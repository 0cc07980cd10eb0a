//! Text as people save it, and text as it may safely be shown.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
pub use runbooks_screen::shown::{escape, escape_line, excerpt, excerpt_of, is_deceptive};

use crate::Problem;

/// Decodes UTF-8, or UTF-16 that has its byte-order mark, and makes every line end in LF.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let (text, _, is_damaged) = UTF_8.decode(bytes);
    if is_damaged {
        let line = 1 + text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count();
        return Err(undecodable(&format!("is not UTF-8 or UTF-16 text (line {line})")));
    }
    if text.contains('\0') {
        return Err(undecodable("holds a NUL byte, so it is not text"));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
}

/// The characters alone, with U+FFFD for whatever is not one.
pub fn characters(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The reverse of [`decode`]: `text` with the line ends and the encoding that `original` has.
pub fn saved_as(original: &[u8], text: String) -> Vec<u8> {
    let has_crlf = characters(original).contains("\r\n");
    let text = if has_crlf { text.replace('\n', "\r\n") } else { text };
    let Some((encoding, _)) = Encoding::for_bom(original) else { return text.into_bytes() };
    let text = format!("\u{FEFF}{text}");
    // The library writes no UTF-16.
    let unit = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    if encoding == UTF_8 { text.into_bytes() } else { text.encode_utf16().flat_map(unit).collect() }
}

fn undecodable(why: &str) -> Problem {
    Problem::new(format!("the file {why}"), "save it as UTF-8 text")
}

/// One word as bash would read it back, on one line and with nothing hidden.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        Cow::Borrowed(word)
    } else if word.chars().any(is_deceptive) {
        format!("$'{}'", escape_line(&word.replace('\\', "\\\\").replace('\'', "\\'"))).into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

pub fn shell_line<S: AsRef<str>>(words: &[S]) -> String {
    words.iter().map(|word| shell_word(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Whether `text` fits a pattern with `*` and `?`, byte by byte. Only the latest `*` is ever retried,
/// which is enough, and keeps a pattern of many stars from taking exponential time.
pub(crate) fn glob(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.as_bytes(), text.as_bytes());
    let mut retry = None;
    loop {
        (pattern, text) = match (pattern, text) {
            ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                retry = Some((rest, text));
                (rest, text)
            }
            ([want, rest @ ..], [got, tail @ ..]) if want == got || *want == b'?' => (rest, tail),
            _ => {
                let Some((rest, [_, tail @ ..])) = retry else { return false };
                retry = Some((rest, tail));
                (rest, tail)
            }
        };
    }
}

/// The last part of a program's path, or else its name.
pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_could_repaint_a_terminal() {
        assert_eq!(escape("a\x1b[2K\rb\u{202E}\n\t\u{9b}"), "a\\x1b[2K\\rb\\u202e\n\t\\u009b");
        assert_eq!(escape_line("a\nb"), "a\\nb");
    }

    #[test]
    fn quotes_words_so_that_their_borders_show() {
        let line = shell_line(&["rm", "a b", "", "it's", "x\n'y\\"]);
        assert_eq!(line, r"rm 'a b' '' 'it'\''s' $'x\n\'y\\'");
    }

    #[test]
    fn names_why_a_file_is_not_text() {
        let why = |bytes: &[u8]| decode(bytes).unwrap_err().message;
        assert_eq!(why(b"a\nb\xE9"), "the file is not UTF-8 or UTF-16 text (line 2)");
        assert_eq!(why(b"ab\0c"), "the file holds a NUL byte, so it is not text");
    }
}
