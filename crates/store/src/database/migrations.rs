//! Bringing a database's tables up to date.

use super::Sql;
use crate::Error;

/// Applied in order, and never edited once released. The database's format is their number.
const MIGRATIONS: [&str; 9] = [
    include_str!("../../migrations/0001_journal.sql"),
    include_str!("../../migrations/0002_service.sql"),
    include_str!("../../migrations/0003_triggers.sql"),
    include_str!("../../migrations/0004_people.sql"),
    include_str!("../../migrations/0005_asking.sql"),
    include_str!("../../migrations/0006_leases.sql"),
    include_str!("../../migrations/0007_families.sql"),
    include_str!("../../migrations/0008_runbooks.sql"),
    include_str!("../../migrations/0009_runners.sql"),
];

fn applied(sql: &mut Sql) -> Result<i64, Error> {
    Ok(sql.row("SELECT COALESCE(MAX(version), 0) FROM runbooks_migrations", &[])?.unwrap_or(0))
}

fn is_behind(applied: i64) -> Result<bool, Error> {
    let latest = MIGRATIONS.len() as i64;
    if applied > latest { Err(Error::NewerJournal(applied)) } else { Ok(applied < latest) }
}

pub(super) fn are_due(sql: &mut Sql) -> Result<bool, Error> {
    // Before the first migration there is no table to ask.
    applied(sql).map_or(Ok(true), is_behind)
}

/// Other processes that are doing the same are kept waiting.
pub(super) fn apply(sql: &mut Sql) -> Result<(), Error> {
    sql.begin()?;
    sql.exclude("runbooks_migrations")?;
    sql.script("CREATE TABLE IF NOT EXISTS runbooks_migrations (version BIGINT PRIMARY KEY)")?;
    let applied = applied(sql)?;
    is_behind(applied)?;
    for (version, migration) in (1i64..).zip(MIGRATIONS).filter(|(version, _)| *version > applied) {
        sql.script(migration)?;
        sql.run("INSERT INTO runbooks_migrations (version) VALUES ($1)", cells![version])?;
    }
    sql.script("COMMIT")
}
