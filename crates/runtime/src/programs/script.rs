//! Reading a shell script, with the files that it sources, for the programs that it starts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use runbooks_command::{Analysis, Trace};
use runbooks_record::limits;

use super::search::{self, Search, folder_of, inode, is_program};

/// How far above a script its other files are looked for, as in `$HOME_OF_IT/libexec/tool`.
const FOLDERS_ABOVE: usize = 3;
/// A script that sources a whole folder of them is read this far.
const MOST_FILES: usize = 64;

#[derive(Default)]
pub(super) struct Script {
    pub(super) analysis: Analysis,
    pub(super) text: String,
    pub(super) starts: Vec<Started>,
    /// The first of its files that has CRLF line endings.
    pub(super) windows: Option<PathBuf>,
}

pub(super) struct Started {
    pub(super) path: PathBuf,
    pub(super) sureness: Sureness,
    /// The script gives its folder, and does not leave it to `PATH`.
    pub(super) is_by_path: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sureness {
    /// The script computes a command, and holds this word.
    Guessed,
    Written,
    /// It is started whatever happens.
    Always,
}

impl Script {
    pub(super) fn read(path: &Path, search: &Search, analyse: &dyn Fn(&str) -> Analysis) -> Self {
        let mut script = Self::default();
        let (mut files, mut seen) = (vec![path.to_owned()], BTreeSet::from([inode(path)]));
        let mut unread = files.clone();
        for _ in 0..=limits::SCRIPT_DEPTH {
            for file in &unread {
                script.add(file, search, analyse);
            }
            let places = Places::of(&files, &script.analysis.trace, search);
            let sourced =
                script.analysis.trace.scripts.iter().flat_map(|pattern| places.sourced(pattern));
            unread = sourced
                .filter(|file| seen.len() < MOST_FILES && seen.insert(inode(file)))
                .collect();
            if unread.is_empty() {
                break;
            }
            files.extend_from_slice(&unread);
        }
        script.starts = Places::of(&files, &script.analysis.trace, search).started();
        script
    }

    fn add(&mut self, file: &Path, search: &Search, analyse: &dyn Fn(&str) -> Analysis) {
        let read = search.can_see(file).then(|| search::read(file, limits::SCRIPT_BYTES));
        let whole = read.flatten().unwrap_or_default();
        // An installer or a jar may have its payload after the script.
        let text = whole
            .split_once('\0')
            .map_or(&*whole, |(text, _)| text.rsplit_once('\n').unwrap_or_default().0);
        if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
            self.windows.get_or_insert_with(|| file.into());
        }
        let analysis = analyse(text);
        match self.text.is_empty() {
            true => self.analysis = analysis,
            false => self.analysis.absorb(analysis),
        }
        self.text.extend([text, "\n"]);
    }
}

/// The programs that a script may start, by a search of its text: any word of a shell's, or the
/// first in each quoted text of another language.
pub(super) fn guess(path: &Path, is_shell: bool, search: &Search) -> Vec<PathBuf> {
    let text = search
        .can_see(path)
        .then(|| search::read(path, limits::SCRIPT_BYTES))
        .flatten()
        .unwrap_or_default();
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let ends_word = |c: char| !c.is_alphanumeric() && !"._+-".contains(c);
    let names = match is_shell {
        // The default in `${GREP-grep}` is a word too.
        true => BTreeSet::from_iter(
            code.flat_map(|line| line.split(ends_word))
                .flat_map(|word| [word, word.split_once('-').unwrap_or_default().1]),
        ),
        false => code
            .flat_map(|line| line.split(['"', '\'', '`']).skip(1))
            .filter_map(|quoted| quoted.split(ends_word).next())
            .collect(),
    };
    names.into_iter().filter_map(|name| search.programs(name).next()).collect()
}

/// Where the words of a script may lead. In a pattern, `*` stands for a part that it computes.
pub(super) struct Places<'a> {
    trace: &'a Trace,
    search: &'a Search,
    /// What a computed folder may be.
    bases: BTreeSet<PathBuf>,
    /// Where it may stand, and what it adds to `PATH`.
    cwds: Vec<PathBuf>,
    added: Vec<PathBuf>,
}

impl<'a> Places<'a> {
    /// `files` are those that `trace` comes from.
    pub(super) fn of(files: &[PathBuf], trace: &'a Trace, search: &'a Search) -> Self {
        let spellings =
            files.iter().flat_map(|file| [Some(file.clone()), file.canonicalize().ok()]).flatten();
        let above = spellings.flat_map(|file| {
            Vec::from_iter(folder_of(&file).ancestors().take(FOLDERS_ABOVE).map(PathBuf::from))
        });
        let exported =
            trace.reads.iter().filter_map(|name| search.variable(name)).map(PathBuf::from);
        let assigned = trace.words.iter().map(PathBuf::from);
        let given = exported.chain(assigned).filter(|path| path.is_absolute() && path.is_dir());
        let bases = above.chain(given).chain([search.cwd.clone()]).collect();
        let mut places =
            Self { trace, search, bases, cwds: vec![search.cwd.clone()], added: Vec::new() };
        let own = files.iter().map(|file| folder_of(file).to_owned());
        places.cwds.extend(own.filter(|_| trace.folders.iter().any(|folder| folder.contains('*'))));
        let folders = |places: &Self, patterns: &BTreeSet<String>| {
            let known = patterns.iter().filter(|pattern| !is_computed(pattern));
            Vec::from_iter(
                known.flat_map(|pattern| places.files(pattern)).filter(|path| path.is_dir()),
            )
        };
        places.cwds.extend(folders(&places, &trace.folders));
        places.added = folders(&places, &trace.search);
        places
    }

    pub(super) fn cwds(&self) -> &[PathBuf] {
        &self.cwds
    }

    /// The programs called `name` in the folders that the script adds to `PATH`.
    fn in_added(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.added.iter().map(move |folder| folder.join(name)).filter(|path| is_program(path))
    }

    /// What exists and matches `pattern`, which is not looked up in `PATH`.
    pub(super) fn files(&self, pattern: &str) -> Vec<PathBuf> {
        let under = |roots: &mut dyn Iterator<Item = &PathBuf>, rest: &str| {
            Vec::from_iter(roots.flat_map(|root| self.search.glob(root, rest)))
        };
        let mut found = match pattern.split_once('/') {
            Some(("" | "~", _)) => {
                self.search.glob(Path::new("/"), &self.search.file(pattern).to_string_lossy())
            }
            Some((first, rest)) if first.contains('*') => {
                // Two computed parts would mean every folder in every base.
                under(&mut self.bases.iter(), rest.trim_start_matches("*/"))
            }
            _ => under(&mut self.cwds.iter(), pattern),
        };
        let mut seen = BTreeSet::new();
        found.retain(|path| seen.insert(inode(path)));
        found
    }

    /// The files that a shell may read when it is given `pattern`.
    pub(super) fn sourced(&self, pattern: &str) -> Vec<PathBuf> {
        let mut found = match is_computed(pattern) {
            true => {
                // As in `for file in "$HERE"/lib/*.sh`.
                let is_script = |word: &&str| {
                    [".sh", ".bash", ".env"].iter().any(|ending| word.ends_with(ending))
                };
                let scripts = self
                    .trace
                    .words
                    .iter()
                    .map(|word| word.trim_end_matches('*'))
                    .filter(is_script);
                scripts.flat_map(|word| self.files(word)).collect()
            }
            false => self.files(pattern),
        };
        if found.is_empty() && !pattern.contains(['/', '*']) {
            found.extend(
                self.search
                    .path
                    .iter()
                    .map(|folder| folder.join(pattern))
                    .find(|path| path.is_file()),
            );
        }
        found.retain(|path| path.is_file());
        found
    }

    pub(super) fn started(&self) -> Vec<Started> {
        let mut started = Vec::new();
        let mut add = |word: &str, sureness| {
            let found = self.programs(word, sureness);
            // With a choice of files, none is certain.
            let is_open = found.len() > 1 || (!word.contains('/') && !self.trace.search.is_empty());
            let sureness = if is_open { Sureness::Written.min(sureness) } else { sureness };
            started.extend(found.into_iter().map(|path| Started {
                path,
                sureness,
                is_by_path: word.contains('/'),
            }));
        };
        let mut computed = BTreeSet::new();
        for word in &self.trace.starts {
            if is_computed(word) {
                computed.insert(word.rsplit_once('/').map(|(folder, _)| folder));
            } else if self.trace.always.contains(word) && !self.trace.functions.contains(word) {
                add(word, Sureness::Always);
            } else {
                add(word, Sureness::Written);
            }
        }
        for word in self.trace.words.iter().filter(|word| !is_computed(word)) {
            for folder in &computed {
                match folder {
                    Some(folder) if !word.contains(['/', '*']) => {
                        add(&format!("{folder}/{word}"), Sureness::Guessed)
                    }
                    None if !word.ends_with('*') => add(word, Sureness::Guessed),
                    _ => {}
                }
            }
        }
        started
    }

    fn programs(&self, word: &str, sureness: Sureness) -> Vec<PathBuf> {
        if word.contains('/') {
            return self.files(word).into_iter().filter(|path| is_program(path)).collect();
        }
        // As in `${JAVA_HOME:+$JAVA_HOME/bin/}java`.
        if let Some(name) = word.strip_prefix('*').map(|name| name.trim_start_matches('*')) {
            return [name, &format!("*/{name}"), &format!("*/bin/{name}")]
                .iter()
                .flat_map(|word| self.programs(word, sureness))
                .collect();
        }
        let on_path: Vec<PathBuf> = match sureness {
            _ if word.contains('*') => {
                self.search.path.iter().flat_map(|folder| self.search.glob(folder, word)).collect()
            }
            // It may have taken folders out of `PATH`, as a shim does with its own.
            _ if !self.trace.search.is_empty() => self.search.programs(word).collect(),
            Sureness::Guessed => self.search.programs(word).take(1).collect(),
            _ => Vec::from_iter(self.search.program(word)),
        };
        self.in_added(word).chain(on_path).collect()
    }
}

/// Nothing of the file's name is known.
fn is_computed(pattern: &str) -> bool {
    runbooks_record::file_name(pattern).chars().all(|c| c == '*')
}
