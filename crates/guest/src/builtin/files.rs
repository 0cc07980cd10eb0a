//! Reading and writing files. The Sandbox decides which can be reached, so no path is judged here.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use runbooks_gateway::delimit;
use runbooks_record::text;

use crate::protocol::SKILLS;
use crate::{GATEWAY, WORK};

const PAGE_BYTES: u64 = 64 * 1024;

pub(super) fn read(path: &str, offset: u64) -> Result<String, String> {
    page("file", &Path::new(WORK).join(path), offset).map_err(|why| cannot("read", path, &why))
}

pub(super) fn write(path: &str, content: &str) -> Result<String, String> {
    let file = Path::new(WORK).join(path);
    let written = || {
        if file.exists() {
            ensure_regular(&file)?;
        }
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&file, content)
    };
    written().map_err(|why| cannot("write", path, &why))?;
    Ok(format!("Wrote {} bytes.", content.len()))
}

pub(super) fn skill(name: &str) -> Result<String, String> {
    let folder: PathBuf = [GATEWAY, SKILLS, name].iter().collect();
    let text = page("skill", &folder.join("SKILL.md"), 0).map_err(|why| cannot("read", name, &why));
    Ok(format!("This skill's files are in {}.\n{}", folder.display(), text?))
}

fn page(source: &str, path: &Path, offset: u64) -> io::Result<String> {
    let length = ensure_regular(path)?;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(PAGE_BYTES).read_to_end(&mut bytes)?;
    // A character that the page's end would split belongs to the next page.
    if let Err(split) = str::from_utf8(&bytes)
        && split.error_len().is_none()
        && bytes.len() as u64 == PAGE_BYTES
    {
        bytes.truncate(split.valid_up_to());
    }
    let end = offset.saturating_add(bytes.len() as u64);
    let text = text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
    let shown = delimit(source, &text);
    Ok(if end < length {
        format!("{shown}\nThe file has {length} bytes. `read_file` goes on from offset {end}.")
    } else {
        shown
    })
}

/// Gives the file's length. A named pipe or a device could keep us waiting for ever.
fn ensure_regular(path: &Path) -> io::Result<u64> {
    let about = fs::metadata(path)?;
    about.is_file().then_some(about.len()).ok_or_else(|| io::Error::other("not a regular file"))
}

fn cannot(verb: &str, path: &str, why: &io::Error) -> String {
    format!("Cannot {verb} `{}`: {why}.", text::excerpt(path))
}
