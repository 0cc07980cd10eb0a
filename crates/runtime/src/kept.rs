//! The files of a Runner's work folder that outlast it: what `keep` matches, and its memory.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use runbooks_record::runner::{Keep, MEMORY, Runner, size_in_words};
use runbooks_record::{Digest, limits, text};
use runbooks_sandbox::{FileKind, Untrusted, remove_all};
use runbooks_store::{Error, Store};
use runbooks_supervisor::KeptFile;

pub(crate) struct Gathered {
    pub(crate) files: Vec<(KeptFile, Vec<u8>)>,
    /// Why the memory, or what `keep` matches, is left out. The other is kept all the same.
    pub(crate) excess: Option<String>,
}

/// Each with its content, in order of path. No link is among them, or is followed.
pub(crate) fn gather(runner: &Runner, work: &Path) -> Result<Gathered, String> {
    let patterns =
        runner.keep.iter().map(|pattern| Keep::new(pattern)).collect::<Result<Vec<_>, _>>();
    let (patterns, mut files) = (patterns.map_err(|why| why.message)?, Vec::new());
    let mut memory = Room::new(limits::MEMORY, "`memory/` is", "keep less there");
    let mut kept = Room::new(
        limits::KEPT,
        "the files that `keep` matches are",
        "narrow `keep`, or write less",
    );
    let folder = Untrusted::open(work).map_err(|why| why.to_string())?;
    let is_in_memory = |path: &Path| runner.memory && path.starts_with(MEMORY);
    let walked = folder.walk(&mut |seen| {
        let (path, is_memory) = (&seen.path, is_in_memory(&seen.path));
        if seen.kind == FileKind::Folder {
            return Ok(is_memory || patterns.iter().any(|it| it.may_reach_into(path)));
        } else if seen.kind == FileKind::File
            && (is_memory || patterns.iter().any(|it| it.covers(path)))
        {
            let fail = |why: &dyn std::fmt::Display| {
                io::Error::other(format!(
                    "`{}` cannot be kept: {why}",
                    text::excerpt(&path.to_string_lossy())
                ))
            };
            let name = path
                .to_str()
                .filter(|name| text::escape_line(name) == *name)
                .ok_or_else(|| fail(&"its name is not plain text"))?;
            let room = if is_memory { &mut memory } else { &mut kept };
            if !room.take(seen.bytes) {
                return Ok(false);
            }
            let mut content = Vec::new();
            folder
                .file(path)
                .and_then(|file| file.take(seen.bytes).read_to_end(&mut content))
                .map_err(|why| fail(&why))?;
            files.push((
                KeptFile {
                    path: name.into(),
                    bytes: content.len() as u64,
                    hash: Digest::of(&content),
                },
                content,
            ));
        }
        Ok(false)
    });
    files.sort_by(|(one, _), (other, _)| one.path.cmp(&other.path));
    walked.map_err(|why| why.to_string())?;
    files.retain(|(file, _)| {
        if is_in_memory(Path::new(&file.path)) { &memory } else { &kept }.left.is_some()
    });
    let excess =
        [memory, kept].into_iter().find(|room| room.left.is_none()).map(|room| room.refusal);
    Ok(Gathered { files, excess })
}

/// Gives the work folder the memory of the Runner's latest success, and names that run.
pub(crate) fn recall(store: &Store, runner: &str, work: &Path) -> Result<Option<String>, Error> {
    let folder = work.join(MEMORY);
    remove_all(&folder)
        .and_then(|()| fs::create_dir(&folder))
        .map_err(Error::file("make", &folder))?;
    let Some(earlier) = store.latest_successful(runner)? else { return Ok(None) };
    let ledger = store.ledger(&earlier)?;
    // Otherwise a folder of that name was only kept, and was not held to the limit.
    if !ledger.run().start().runner.as_ref().is_some_and(|bundle| bundle.runner.memory) {
        return Ok(None);
    }
    for file in ledger
        .run()
        .folder()
        .files
        .iter()
        .filter(|file| file.path.starts_with(&format!("{MEMORY}/")))
    {
        write(work, file, &store.kept_file(&earlier, file.hash)?)?;
    }
    Ok(Some(earlier))
}

/// Puts a kept file in its place below `folder`, through no link that is there already.
pub fn write(folder: &Path, file: &KeptFile, content: &[u8]) -> Result<(), Error> {
    let (mut path, mut parts) = (folder.to_owned(), file.path.split('/').peekable());
    while let Some(part) = parts.next() {
        path.push(part);
        let written = match parts.peek() {
            _ if ["", ".", ".."].contains(&part) => Err(io::ErrorKind::InvalidFilename.into()),
            _ if path.is_symlink() => Err(io::Error::other("it is a link")),
            Some(_) => fs::create_dir_all(&path),
            None => fs::write(&path, content),
        };
        written.map_err(Error::file("write", &path))?;
    }
    Ok(())
}

/// What is left of a limit.
struct Room {
    /// Files and bytes, until it is passed.
    left: Option<(usize, u64)>,
    refusal: String,
}

impl Room {
    fn new((files, bytes): (usize, u64), what: &str, fix: &str) -> Self {
        Self {
            left: Some((files, bytes)),
            refusal: format!(
                "{what} past the limit of {} in {files} files; {fix}",
                size_in_words(bytes)
            ),
        }
    }

    fn take(&mut self, more: u64) -> bool {
        self.left =
            self.left.and_then(|(files, bytes)| files.checked_sub(1).zip(bytes.checked_sub(more)));
        self.left.is_some()
    }
}
