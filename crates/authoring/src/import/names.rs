//! Names made from a page's words.

use super::cues::among;

/// The lower-case ASCII words of a name, however it is spelled.
pub(super) fn name_words(name: &str) -> Vec<String> {
    let chars: Vec<char> = name.chars().take(200).collect();
    let mut spaced = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |at| chars[at]);
        let starts_word =
            chars.get(at + 1..at + 3).is_some_and(|next| next.iter().all(char::is_ascii_lowercase));
        if c.is_ascii_uppercase() && (before.is_ascii_lowercase() || starts_word) {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// `words` joined, and cut to `most` bytes between two of them where that can be done.
pub(super) fn joined(words: Vec<String>, glue: &str, most: usize) -> String {
    let mut name = words.join(glue);
    if name.len() > most {
        name.truncate(name[..=most].rfind(glue).unwrap_or(most));
    }
    name
}

/// One name for `<my-namespace>`, `$NAMESPACE` and `<NS>`, or for `<pod>` and `<name of pod>`.
pub(super) fn name_of(spelling: &str) -> String {
    let mut words = name_words(spelling);
    words.retain(|word| !among("my your the of here insert example some", word));
    if words.len() > 1 {
        words.retain(|word| word != "name");
    }
    for word in &mut words {
        match word.as_str() {
            "ns" => *word = "namespace".into(),
            "podname" | "nodename" | "clustername" => word.truncate(word.len() - "name".len()),
            _ => {}
        }
    }
    identifier(words, "value")
}

/// Whether a value of this name stands for a machine.
pub(super) fn is_for_a_host(name: &str) -> bool {
    name.split('_').any(|word| among("host server machine", word))
}

pub(super) fn identifier(mut words: Vec<String>, otherwise: &str) -> String {
    if !words.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_lowercase())) {
        words.insert(0, otherwise.into());
    }
    let name = joined(words, "_", 36);
    // YAML would read these as something other than a name, and a gate would as an answer.
    if among("y yes n no deny null true false on off", &name) {
        format!("{otherwise}_{name}")
    } else {
        name
    }
}

/// The names of alerts: a title such as `KubePodCrashLooping`, and what the text calls one.
pub(super) fn alerts(title: &str, text: &str) -> Vec<String> {
    let words = |text| {
        str::split(text, |c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
    };
    let humps = |word: &str| {
        let starts = word
            .as_bytes()
            .windows(2)
            .filter(|two| two[0].is_ascii_uppercase() != two[1].is_ascii_uppercase());
        if word.starts_with(char::is_alphabetic) && !word.starts_with("http") {
            starts.count().div_ceil(2)
        } else {
            0
        }
    };
    let in_title = words(title)
        .filter(|word| humps(word) > 2 || (humps(word) == 2 && *word == title.trim_matches('`')));
    let all: Vec<&str> = words(text).collect();
    let in_text =
        all.windows(2).filter_map(|two| match [two[0].to_lowercase(), two[1].to_lowercase()] {
            [first, _] if first == "alertname" && humps(two[1]) > 1 => Some(two[1]),
            [first, _] if first == "alert" && humps(two[1]) > 2 => Some(two[1]),
            [_, second] if second == "alert" && humps(two[0]) > 2 => Some(two[0]),
            _ => None,
        });
    let mut seen = std::collections::BTreeSet::new();
    in_title
        .chain(in_text)
        .filter(|name| name.len() < 100 && seen.insert(*name))
        .take(16)
        .map(String::from)
        .collect()
}
