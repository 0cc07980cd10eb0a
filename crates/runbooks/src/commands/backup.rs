//! `backup`.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use runbooks_record::Code;
use runbooks_runtime::{Environment, Runs};

use crate::failure::{Exit, Failure};
use crate::ui::{Page, Tone};

pub(super) fn backup(file: &Path, database: Option<&str>) -> Result<Exit, Failure> {
    let home = super::home()?;
    let journal = match database.map(|url| url.split_once(':').unwrap_or_default()) {
        None => home.journal_file(),
        Some(("sqlite", path)) => path.strip_prefix("//").unwrap_or(path).into(),
        Some(_) => {
            let fix = "for PostgreSQL, use `pg_dump --format=custom --file=FILE URL`";
            return Err(Failure::new(
                Code::Backup,
                "this command copies only a SQLite journal",
                fix,
            ));
        }
    };
    // Opening it would make an empty one, and a copy of that looks like a backup.
    if !journal.is_file() {
        let message = format!("there is no journal at {}", journal.display());
        return Err(Failure::new(
            Code::Backup,
            message,
            "use the service's account and RUNBOOKS_HOME",
        ));
    }
    let runs = Runs::open(home, Environment::of_this_process(), database)?;
    let unwritten = |why: &dyn std::fmt::Display| {
        let message = format!("cannot write {}: {why}", file.display());
        Failure::new(Code::Backup, message, "name a new file, in a folder that has room for it")
    };
    // Absolute, so that SQLite cannot take it for a URI.
    let path = std::path::absolute(file).map_err(|why| unwritten(&why))?;
    let name = path.to_str().ok_or_else(|| unwritten(&"its name is not UTF-8"))?;
    let copy = File::options().write(true).create_new(true).mode(0o600).open(&path);
    let copy = copy.map_err(|why| unwritten(&why))?;
    let copied = runs.store().copy_to(name);
    let copied = copied.map_err(|why| unwritten(&why));
    copied.and_then(|()| copy.sync_all().map_err(|why| unwritten(&why))).inspect_err(|_| {
        let _ = fs::remove_file(&path);
    })?;
    let mut page = Page::stderr();
    page.span(Tone::Good, "wrote ").span(Tone::Plain, name).end();
    page.print();
    Ok(Exit::Success)
}
