//! Reading files whose size we do not control, and writing files that are whole or absent.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use runbooks_record::{Code, Problem, limits, text};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::format;

/// Reads up to one byte more than `most`, so that the caller can tell that there was too much.
pub fn read_at_most(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    read_at_most(path, limits::FILE_BYTES).map_err(Problem::file("read", path))
}

/// A file that the runbook at `runbook` embeds.
pub(crate) fn beside(runbook: &Path, name: &str) -> Result<Vec<u8>, Problem> {
    let path = runbook.with_file_name(name);
    let unread = |why: io::Error| match why.kind() {
        ErrorKind::NotFound => {
            Problem::new(format!("there is no {}", path.display()), "put it beside the runbook")
        }
        _ => {
            Problem::new(format!("cannot read {}: {why}", path.display()), "check its permissions")
        }
    };
    let (real, folder) = (
        path.canonicalize().map_err(unread)?,
        runbook.with_file_name(".").canonicalize().map_err(unread)?,
    );
    // Whoever publishes the runbook would publish that file with it.
    if !real.starts_with(folder) {
        return Err(Problem::new(
            "it is a link that leaves the runbook's folder",
            "put the file itself there",
        ));
    } else if !real.is_file() {
        return Err(Problem::new("it is not a regular file", "name each file to embed"));
    }
    read_at_most(&real, limits::FILE_BYTES).map_err(unread)
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Problem> {
    match read_at_most(path, limits::FILE_BYTES) {
        Err(why) if why.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        read => read.map(Some).map_err(Problem::file("read", path)),
    }
}

/// Reads a JSON file that a command wrote, though an editor or git may have saved it since.
pub(crate) fn read_json<T: DeserializeOwned>(
    path: &Path,
    writer: &str,
) -> Result<Option<T>, Problem> {
    let Some(bytes) = read_if_present(path)? else { return Ok(None) };
    let json = text::decode(&bytes).map_err(|why| why.message);
    if let Ok(json) = &json {
        format::refuse_newer(json.as_bytes(), &path.to_string_lossy())?;
    }
    let parsed = json.and_then(|json| {
        runbooks_record::json::read(json.as_bytes()).map_err(|why| why.to_string())
    });
    parsed.map(Some).map_err(|why| {
        let fix = format!("delete it, and let `runbooks {writer}` write it again");
        Code::Syntax.because(format!("{} is damaged: {why}", path.display()), fix)
    })
}

/// The names in a folder, sorted so that nothing depends on the file system's order.
pub fn names_in(folder: &Path) -> Result<Vec<String>, Problem> {
    let listed = match std::fs::read_dir(folder) {
        Err(why) if why.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.and_then(Iterator::collect::<io::Result<Vec<_>>>),
    };
    let entries = listed.map_err(Problem::file("list", folder))?;
    let mut names: Vec<String> =
        entries.iter().map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

pub fn json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut json = serde_json::to_vec_pretty(value).expect("our types have string keys");
    json.push(b'\n');
    json
}

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    let persisted =
        staged(path, bytes).and_then(|file| file.persist(path).map_err(|failed| failed.error));
    persisted.map(drop).map_err(Problem::file("write", path))
}

/// Replaces what a file holds. It keeps its mode, and a link to it stays a link.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    let rewritten = path.canonicalize().and_then(|real| {
        let file = staged(&real, bytes)?;
        file.as_file().set_permissions(real.metadata()?.permissions())?;
        file.persist(real).map_err(|failed| failed.error)
    });
    rewritten.map(drop).map_err(Problem::file("write", path))
}

/// Returns false, and changes nothing, if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<bool, Problem> {
    match staged(path, bytes)
        .and_then(|file| file.persist_noclobber(path).map_err(|failed| failed.error))
    {
        Err(_) if path.exists() => Ok(false),
        created => created.map(|_| true).map_err(Problem::file("write", path)),
    }
}

fn staged(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
