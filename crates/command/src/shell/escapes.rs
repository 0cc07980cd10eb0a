//! Backslash escapes, in `$'…'` and in what `echo -e` and `printf` print.

use crate::word::{COMPUTED, take};

/// The text of a `$'…'`. Only bash reads these, so the ASCII that they spell by number is known.
pub(super) fn dollar_quoted(mut source: &str) -> String {
    let mut plainer = String::new();
    while let Some(c) = take(&mut source) {
        match if c == '\\' { spelt(&mut source) } else { Some(c) } {
            Some('\\') => plainer.push_str(r"\\"),
            Some(c) => plainer.push(c),
            None => plainer.extend([c].into_iter().chain(take(&mut source))),
        }
    }
    unescape(&plainer)
}

/// Takes an escape, whose backslash has been read, if it spells an ASCII character other than NUL.
fn spelt(source: &mut &str) -> Option<char> {
    const LETTERS: [(u8, char); 7] = [
        (b'a', '\x07'),
        (b'b', '\x08'),
        (b'e', '\x1b'),
        (b'E', '\x1b'),
        (b'f', '\x0c'),
        (b'v', '\x0b'),
        (b'?', '?'),
    ];
    let (digits, radix, most) = match source.bytes().next()? {
        b'0'..=b'7' => (*source, 8, 3),
        b'x' => (&source[1..], 16, 2),
        b'u' => (&source[1..], 16, 4),
        b'U' => (&source[1..], 16, 8),
        letter => {
            let (_, c) = LETTERS.iter().find(|(known, _)| *known == letter)?;
            return take(source).and(Some(*c));
        }
    };
    let count = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    let code =
        u8::from_str_radix(&digits[..count], radix).ok().filter(|n| (1..0x80).contains(n))?;
    *source = &digits[count..];
    Some(code.into())
}

/// An escape that spells a character by number is not followed, since shells differ over those.
pub(super) fn unescape(mut source: &str) -> String {
    let mut text = String::new();
    while let Some(c) = take(&mut source) {
        match if c == '\\' { take(&mut source) } else { None } {
            None => text.push(c),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some(c @ ('\\' | '\'' | '"')) => text.push(c),
            Some('0'..='7' | 'x' | 'u' | 'U' | 'c') if text.is_empty() => {
                text.extend(['-', COMPUTED])
            }
            Some('0'..='7' | 'x' | 'u' | 'U' | 'c') => text.push(COMPUTED),
            Some(other) => text.extend([c, other]),
        }
    }
    text
}
