//! Skills, agents and commands, with the files beside a skill.

use std::collections::BTreeMap;
use std::path::Path;

use runbooks_record::runner::{self, Guide};
use runbooks_record::{Checked, Code, Digest, Finding, Problem, Severity, text};
use runbooks_screen as screen;
use serde_json::json;

use super::{Content, Item, Kind, Sound};
use crate::files;

/// A skill is copied into the journal of every run that has it.
const MOST_BYTES: usize = 1 << 20;
const MOST_ENTRIES: usize = 256;

pub(super) fn examine(item: &mut Item) -> Result<(), Problem> {
    runner::slug(&item.name)
        .map_err(|why| Code::InvalidName.because(why.message, format!("rename it; {}", why.fix)))?;
    refuse_link(&item.place)?;
    refuse_link(&item.file)?;
    let source = text::decode(&item.read()?).map_err(|why| why.coded(Code::Encoding))?;
    if source.trim().is_empty() {
        return Err(
            Code::Empty.because("the file is empty", "write its instructions, or remove it")
        );
    }
    let mut folder = Folder { files: BTreeMap::new(), bytes: 0, entries: 0 };
    folder.count(source.len())?;
    if item.kind == Kind::Skill {
        folder.gather(item, "")?;
    }

    let Checked { value, findings, source } = Guide::read(&source, &item.name);
    let mut remarks = catches(&source);
    let value = value.map(|guide| {
        let mut files = folder.files;
        let own = item.file.file_name().unwrap_or_default().to_string_lossy();
        files.insert(own.into(), guide.content.clone());
        let hash =
            Digest::of_json(&json!({"format": 1, item.kind.word(): item.name, "files": files}));
        remarks.extend(guide.governance.judge(
            &guide.front,
            Some(hash),
            false,
            &item.review_command(),
        ));
        Sound {
            hash,
            description: guide.description.clone(),
            content: Content::Guide(guide, files),
        }
    });
    item.conclude(Checked { value, findings, source }, remarks);
    Ok(())
}

/// What has been read of a skill's folder.
struct Folder {
    files: BTreeMap<String, String>,
    bytes: usize,
    entries: usize,
}

impl Folder {
    /// Reads all below `prefix` but hidden files, which are an editor's or git's.
    fn gather(&mut self, item: &mut Item, prefix: &str) -> Result<(), Problem> {
        for name in files::names_in(&item.place.join(prefix))? {
            let relative = format!("{prefix}{name}");
            let path = item.place.join(&relative);
            if path == item.file {
                continue;
            }
            refuse_link(&path)?;
            if name.contains(|c| {
                c == '\\' || c == char::REPLACEMENT_CHARACTER || text::is_deceptive(c)
            }) {
                let message = format!("`{}` is not a plain name", text::excerpt(&relative));
                return Err(Code::InvalidName.because(message, "rename it"));
            }
            if path.is_dir() {
                self.count(0)?;
                self.gather(item, &format!("{relative}/"))?;
                continue;
            }
            let bytes = if path.is_file() { Some(files::read(&path)?) } else { None };
            let checked = match bytes.and_then(|bytes| text::decode(&bytes).ok()) {
                Some(source) => {
                    self.count(source.len())?;
                    self.files.insert(relative, source.clone());
                    Checked::new(None, catches(&source), source)
                }
                None => {
                    self.count(0)?;
                    let message =
                        "this is not text, so no Runner is given it and no review covers it";
                    let found =
                        Finding::error("not-text", 0..0, message, "save it as UTF-8, or remove it");
                    Checked::new(
                        None,
                        vec![Finding { severity: Severity::Warning, ..found }],
                        String::new(),
                    )
                }
            };
            item.reports.push((path, checked));
        }
        Ok(())
    }

    fn count(&mut self, bytes: usize) -> Result<(), Problem> {
        self.bytes += bytes;
        self.entries += 1;
        let limit = match () {
            () if self.bytes > MOST_BYTES => "1 MiB of text",
            () if self.entries > MOST_ENTRIES => "256 files and folders",
            () => return Ok(()),
        };
        Err(Code::Limit.because(format!("it is past the limit of {limit}"), "split it"))
    }
}

/// A link could hand an agent any file of the machine that runs it.
fn refuse_link(path: &Path) -> Result<(), Problem> {
    if !path.is_symlink() {
        return Ok(());
    }
    Err(Code::Link.because(format!("{} is a link", path.display()), "put a copy in its place"))
}

fn catches(source: &str) -> Vec<Finding> {
    let placed = |catch: screen::Catch| {
        let span = catch.span.clone();
        Finding::caught(catch, span)
    };
    screen::text(source).into_iter().map(placed).collect()
}
