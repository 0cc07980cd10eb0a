//! The commands that the operator names in a program's settings, and git's hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use runbooks_command::Knowledge;

use super::search::{self, Search, folder_of, is_program};

/// A kubeconfig for a large fleet runs to megabytes.
const MOST_BYTES: usize = 16 << 20;
const LONGEST_COMMAND: usize = 1000;

/// The programs that `file` gives as the values of `keys`, and the words that go with them.
pub(super) fn commands(
    file: &Path,
    keys: &[String],
    search: &Search,
    knowledge: &Knowledge,
) -> (Vec<PathBuf>, BTreeSet<String>) {
    let text =
        search.can_see(file).then(|| search::read(file, MOST_BYTES)).flatten().unwrap_or_default();
    let (mut programs, values) = (Vec::new(), BTreeSet::from_iter(values(&text, keys)));
    for value in &values {
        // Git marks a shell command so.
        let value = value.trim_start_matches('!');
        let trace = knowledge.trace(value);
        // It may be a path with spaces, and is then from the file's own folder.
        let beside = Some(folder_of(file).join(value))
            .filter(|path| value.contains('/') && is_program(path));
        let words = trace.starts.iter().map(String::as_str).chain(search::words(value).take(1));
        programs.extend(words.filter_map(|word| search.program(word)).chain(beside));
    }
    // A kubeconfig gives a command's words under `args`.
    let arguments = text
        .split("args")
        .skip(1)
        .flat_map(|rest| search::words(rest).filter(|word| !matches!(*word, ":" | "-")).take(2));
    let words = values.iter().flat_map(|value| search::words(value)).chain(arguments);
    (programs, words.map(String::from).collect())
}

/// It serves for INI, YAML, JSON and ssh's format alike: a key, a separator, and a value on the line.
fn values<'t>(text: &'t str, keys: &[String]) -> Vec<&'t str> {
    let lower = text.to_ascii_lowercase();
    let ends = keys
        .iter()
        .flat_map(|key| lower.match_indices(key.as_str()).map(|(at, key)| at + key.len()));
    let value = |end: usize| {
        let line = text[text[..end].rfind('\n').map_or(0, |at| at + 1)..end].trim_start();
        let rest = text[end..text.floor_char_boundary(end + LONGEST_COMMAND)].lines().next()?;
        let rest = rest.trim_start_matches('"').strip_prefix([':', '=', ' ', '\t'])?;
        let rest = rest.trim_start_matches(['=', ' ', '\t']).trim_end();
        let value = match rest.chars().next()? {
            _ if line.starts_with(['#', ';']) => return None,
            quote @ ('"' | '\'') => rest[1..].split(quote).next()?,
            _ if line.contains('{') => rest.split([',', '}']).next()?,
            _ => rest,
        };
        Some(value)
    };
    ends.filter_map(value).collect()
}

/// The git folders of the repositories at or above `places`, and of their remotes on this machine.
pub(super) fn repositories(
    places: impl IntoIterator<Item = PathBuf>,
    search: &Search,
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::from_iter(places.into_iter().filter_map(|place| git_folder(&place)));
    for repository in found.clone() {
        let urls = setting(&repository.join("config"), "url");
        let local =
            urls.iter().map(|url| folder_of(&repository).join(url.trim_start_matches("file://")));
        found.extend(local.filter(|path| path.is_dir()).filter_map(|path| git_folder(&path)));
    }
    found.retain(|repository| search.can_see(repository));
    found
}

fn git_folder(place: &Path) -> Option<PathBuf> {
    place.ancestors().find_map(|folder| {
        let dot = folder.join(".git");
        // In a submodule or a second working tree, files say where the rest is.
        let follow = |file: &Path| {
            let text = search::read(file, LONGEST_COMMAND)?;
            Some(folder_of(file).join(text.trim_start_matches("gitdir:").trim()))
        };
        let own = follow(&dot)
            .into_iter()
            .chain([dot.clone(), folder.into()])
            .find(|it| it.join("HEAD").is_file())?;
        Some(follow(&own.join("commondir")).unwrap_or(own))
    })
}

pub(super) fn hooks(repository: &Path, search: &Search) -> Vec<PathBuf> {
    let files = [
        repository.join("config"),
        search.file("~/.gitconfig"),
        search.file("~/.config/git/config"),
    ];
    let elsewhere = files.iter().flat_map(|file| setting(file, "hookspath"));
    let folders = elsewhere.map(|folder| match folder.starts_with('~') {
        true => search.file(&folder),
        false => folder_of(repository).join(folder),
    });
    let files =
        folders.chain([repository.join("hooks")]).flat_map(|folder| search.glob(&folder, "*"));
    files.filter(|file| file.extension().is_none() && is_program(file)).collect()
}

fn setting(file: &Path, key: &str) -> Vec<String> {
    let text = search::read(file, MOST_BYTES).unwrap_or_default();
    values(&text, &[key.into()]).into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_found_in_each_format() {
        for (text, found) in [
            ("exec:\n  command: aws\r\n  args: [eks]\n", vec!["aws"]),
            ("exec: {command: aws, args: [eks]}", vec!["aws"]),
            (
                r#"{"exec":{"command":"/opt/my tools/login","args":[]}}"#,
                vec!["/opt/my tools/login"],
            ),
            ("Host *\n\tProxyCommand nc -X 5 %h %p\n", vec!["nc -X 5 %h %p"]),
            ("[core]\n sshCommand = ssh -i key\n", vec!["ssh -i key"]),
            ("# command: old\ncommands: none\ncommand:\n", vec![]),
        ] {
            assert_eq!(values(text, &["command".into()]), found, "{text}");
        }
    }
}
