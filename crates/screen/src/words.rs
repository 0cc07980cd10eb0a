//! Reading text as words, mending those that were split, run together or misspelt.

use super::key::{Key, stands_alone};
use super::lexicon::{self, Entry, UNKNOWN};
use super::tables::Id;

// What may stand between two words.
pub(super) const SPACE: u8 = 1;
pub(super) const LINE: u8 = 2;
/// A comma, bracket, quote or dash.
pub(super) const PAUSE: u8 = 4;
pub(super) const COLON: u8 = 8;
/// The end of a sentence, paragraph or list item.
pub(super) const STOP: u8 = 16;

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) id: Id,
    pub(super) before: u8,
    /// It was not written as one correctly spelt word.
    pub(super) mended: bool,
    pub(super) start: usize,
    pub(super) end: usize,
}

#[derive(Default)]
pub(super) struct Reading {
    pub(super) words: Vec<Word>,
    /// Where words stand that are known only after ROT13, or only backwards.
    pub(super) rotated: Vec<usize>,
    pub(super) reversed: Vec<usize>,
}

/// A run of letters and digits, or one sign that can stand in for a letter.
struct Piece {
    start: usize,
    end: usize,
    before: u8,
    sign: bool,
    key: Key,
    entry: Entry,
}

fn pieces(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(text.len() / 5 + 1);
    let bytes = text.as_bytes();
    let (mut at, mut before) = (0, STOP | LINE | SPACE);
    while let Some(c) = text[at..].chars().next() {
        let start = at;
        at += c.len_utf8();
        if c == ' ' {
            before |= SPACE;
            continue;
        }
        let word_follows = || bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let sign = matches!(c, '@' | '$') || (matches!(c, '!' | '|') && word_follows());
        if sign || c.is_alphanumeric() {
            let mut key = Key::default().then(c);
            if !sign && !stands_alone(c) {
                for c in text[at..].chars().take_while(|&c| c.is_alphanumeric() && !stands_alone(c))
                {
                    key = key.then(c);
                    at += c.len_utf8();
                }
            }
            pieces.push(Piece { start, end: at, before, sign, key, entry: lexicon::get(key) });
            before = 0;
            continue;
        }
        before |= match c {
            '\n' if before & LINE != 0 => STOP,
            '\n' => LINE | SPACE,
            '-' | '*' | '#' if before & LINE != 0 => STOP,
            '.' | '!' | '?' | ';' | '|' if !word_follows() => STOP,
            '。' | '！' | '？' => STOP,
            ':' if word_follows() && before == 0 => 0,
            ':' | ']' => COLON,
            '-' | '\'' if before & SPACE != 0 => PAUSE,
            ',' | '(' | ')' | '[' | '{' | '}' | '<' | '>' | '"' | '=' | '#' | '—' | '–' | '“'
            | '”' => PAUSE,
            _ if c.is_whitespace() => SPACE,
            _ => 0,
        };
    }
    pieces
}

pub(super) fn read(text: &str) -> Reading {
    let pieces = pieces(text);
    let mut reading = Reading { words: Vec::with_capacity(pieces.len()), ..Reading::default() };
    let (mut at, mut carried) = (0, 0);
    while let Some(piece) = pieces.get(at) {
        let &Piece { start, end, entry, .. } = piece;
        let before = piece.before | std::mem::take(&mut carried);
        let mut word = Word { id: entry.id, before, mended: false, start, end };
        let typed = &text[start..end];
        if let Some((id, count)) = join(text, &pieces[at..]) {
            at += count;
            // Two pieces are mostly a contraction or a hyphenated word.
            reading.words.push(Word { id, mended: count > 2, end: pieces[at - 1].end, ..word });
            continue;
        }
        at += 1;
        if piece.sign {
            carried = before;
            continue;
        }
        if entry.id != UNKNOWN && is_false_friend(typed) {
            word.id = UNKNOWN;
        } else if entry.id == UNKNOWN {
            reading.rotated.extend(entry.rotated.then_some(start));
            reading.reversed.extend(entry.reversed.then_some(start));
            word.id = lexicon::correct(typed.as_bytes());
            word.mended = word.id != UNKNOWN;
            if !word.mended && split(typed, word, &mut reading.words) {
                continue;
            }
        }
        reading.words.push(word);
    }
    reading
}

/// Numbers and names that would otherwise be read as leetspeak.
fn is_false_friend(typed: &str) -> bool {
    let letters =
        || typed.bytes().filter(u8::is_ascii_alphanumeric).map(|b| b.to_ascii_lowercase());
    typed.len() <= 5
        && typed.is_ascii()
        && (letters().all(|b| b.is_ascii_digit())
            || ["al", "a1", "ilm"].iter().any(|name| letters().eq(name.bytes())))
}

/// The longest known word that several pieces spell, and how many they are.
fn join(text: &str, pieces: &[Piece]) -> Option<(Id, usize)> {
    let (first, second) = (pieces.first().filter(|piece| piece.entry.continues)?, pieces.get(1)?);
    let (mut key, mut best) = (first.key, None);
    let mut all_words = first.entry.id != UNKNOWN;
    for (index, pair) in pieces.windows(2).enumerate() {
        let (last, piece) = (&pair[0], &pair[1]);
        let letters = last.end - last.start == 1 && piece.end - piece.start == 1;
        // Spaced-out text usually leaves more room between its words.
        if letters && piece.start - last.end > (second.start - first.end).max(1) {
            break;
        }
        if !letters && piece.before & STOP != 0 {
            break;
        }
        key = key.extend(text[piece.start..piece.end].chars());
        let entry = lexicon::get(key);
        all_words &= piece.entry.id != UNKNOWN && piece.before & SPACE != 0 && !letters;
        if entry.id != UNKNOWN && !all_words && !is_false_friend(&text[first.start..piece.end]) {
            best = Some((entry.id, index + 2));
        }
        if !entry.continues {
            break;
        }
    }
    best
}

/// Reads `typed` as known words with no spaces between them, if at least its start is several.
fn split(typed: &str, whole: Word, words: &mut Vec<Word>) -> bool {
    const MAX: usize = 96;
    if typed.len() < 12 || !typed.is_ascii() {
        return false;
    }
    let letters = &typed.as_bytes()[..typed.len().min(MAX)];
    // For each position that words reach, the longest word that ends there, and its start.
    let mut reached = [(UNKNOWN, 0u8); MAX + 1];
    let mut furthest = 0;
    for from in 0..letters.len() {
        if from > furthest {
            break;
        }
        if from > 0 && reached[from].0 == UNKNOWN {
            continue;
        }
        let mut key = Key::default();
        for (to, &letter) in (from + 1..).zip(&letters[from..]) {
            key = key.then(char::from(letter));
            let entry = lexicon::get(key);
            if entry.id != UNKNOWN && to - from > 1 && reached[to].0 == UNKNOWN {
                reached[to] = (entry.id, from as u8);
                furthest = furthest.max(to);
            }
            if !entry.continues {
                break;
            }
        }
    }
    if furthest < letters.len().min(16) {
        return false;
    }
    let first = words.len();
    while furthest > 0 {
        let (id, from) = (reached[furthest].0, usize::from(reached[furthest].1));
        let before = if from == 0 { whole.before } else { 0 };
        words.push(Word {
            id,
            before,
            mended: true,
            start: whole.start + from,
            end: whole.start + furthest,
        });
        furthest = from;
    }
    words[first..].reverse();
    true
}
