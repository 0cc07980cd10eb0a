//! Cutting text into words. The site's `match.js` does the same to a query.
use std::collections::HashSet;
use std::sync::LazyLock;

/// They say nothing of which runbook is meant. The last few are a notification's own.
pub(super) const COMMON: &str = "a about after again all also am an and any are as at be because been before being \
    but by can cannot could did do does for from get gets got had has have how i if in into is it its just keep keeps \
    may me more my no not now of on once one only or our out over please should since so some still than that the \
    their them then there these they this those to too up us very was we were what when where whether which while \
    who why will with would you your alert alerts critical firing resolved runbook severity warning";

/// In lower case. A word ends at anything but a letter or a digit, and where its case says so:
/// `KubeAPIDown` is three. Numbers are left out.
pub(crate) fn split(text: &str) -> Vec<String> {
    let (chars, mut spaced) = (Vec::from_iter(text.chars()), String::new());
    for (at, c) in chars.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| chars[at]), chars.get(at + 1));
        let begins_word = c.is_uppercase()
            && before.is_some_and(|before| {
                before.is_lowercase()
                    || (before.is_alphanumeric() && after.is_some_and(|it| it.is_lowercase()))
            });
        spaced.extend(begins_word.then_some(' '));
        spaced.push(*c);
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| is_telling(word)).collect()
}

/// Each run of text between spaces as one word, so that a name matches in any case style.
pub(super) fn joined(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    runs.map(|run| run.replace(['_', '-'], "").to_lowercase()).filter(|word| is_telling(word))
}

fn is_telling(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON.split(' ').collect());
    (2..=80).contains(&word.chars().count())
        && !word.chars().all(char::is_numeric)
        && !SET.contains(word)
}

#[test]
fn a_name_is_cut_where_its_case_changes() {
    assert_eq!(
        split("KubeAPIDown: the etcd_NOSPACE x509 k8sPod 42"),
        ["kube", "api", "down", "etcd", "nospace", "x509", "k8s", "pod"]
    );
    assert_eq!(Vec::from_iter(joined("[FIRING:1] HOST_OUT-of-disk")), ["hostoutofdisk"]);
}
