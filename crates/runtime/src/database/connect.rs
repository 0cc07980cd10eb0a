//! Reaching a database, and bringing its tables up to date.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use apalis_postgres::PostgresStorage;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};

use super::sql::{Sql, wait};
use super::sqlite::Sqlite;
use crate::home::create_private;
use crate::{Error, cells};

/// Applied in order, and never edited once released. The database's format is their number.
const MIGRATIONS: [&str; 4] = [
    include_str!("../../migrations/0001_journal.sql"),
    include_str!("../../migrations/0002_service.sql"),
    include_str!("../../migrations/0003_triggers.sql"),
    include_str!("../../migrations/0004_people.sql"),
];

/// A commit must be durable whatever the server's default, and a node that freezes in the middle
/// of a transaction must not keep its locks.
const SESSION: &str = "SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
    SET idle_in_transaction_session_timeout = '5s'; SET client_min_messages = warning";

#[derive(Clone)]
pub(super) enum Address {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

impl Address {
    pub(super) fn parse(url: Option<&str>, usual: &Path) -> Result<Self, Error> {
        let Some(url) = url else { return Ok(Self::Sqlite(usual.into())) };
        match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                let options: PgConnectOptions = url.parse().map_err(|_| Error::DatabaseUrl)?;
                Ok(Self::Postgres(options.application_name("runbooks").into()))
            }
            Some(("sqlite", path)) => {
                let path = std::path::absolute(path.strip_prefix("//").unwrap_or(path));
                path.map(Self::Sqlite).map_err(|_| Error::DatabaseUrl)
            }
            _ => Err(Error::DatabaseUrl),
        }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        match self {
            Self::Sqlite(file) => Some(file),
            Self::Postgres(_) => None,
        }
    }

    /// SQLite makes a second writer sleep, where waiting for the one connection wakes it at once.
    pub(super) fn most_connections(&self) -> usize {
        if self.file().is_some() { 1 } else { 8 }
    }

    pub(super) fn connect(&self) -> Result<Sql, Error> {
        match self {
            Self::Sqlite(file) => Ok(Sql::sqlite(Sqlite::open(file)?)),
            Self::Postgres(options) => {
                let connection = wait(PgConnection::connect_with(options)).map_err(|source| {
                    let server = format!("{}:{}", options.get_host(), options.get_port());
                    Error::Unreachable { server, source }
                })?;
                let mut sql = Sql::postgres(connection);
                sql.script(SESSION).map(|()| sql)
            }
        }
    }

    /// Makes the first connection. Other processes that are doing the same are kept waiting.
    pub(super) fn set_up(&self) -> Result<Sql, Error> {
        let _turn = self.file().map(create).transpose()?;
        let mut sql = self.connect()?;
        // Before the first migration there is no table to ask.
        if applied(&mut sql).map_or(Ok(true), is_behind)? {
            migrate(&mut sql)?;
        }
        Ok(sql)
    }
}

/// Gives a lock, since SQLite fails at once when two processes both turn a new file to WAL.
fn create(file: &Path) -> Result<File, Error> {
    let folder = file.parent().unwrap_or(file);
    create_private(folder)?;
    let turn = File::open(folder).map_err(Error::file("open", folder))?;
    turn.lock().map_err(Error::file("lock", folder))?;
    if !file.exists() {
        // Output can be sensitive, and SQLite gives its other files the mode of this one.
        let created = File::options().append(true).create(true).mode(0o600).open(file);
        created.map_err(Error::file("create", file))?;
    }
    Ok(turn)
}

fn applied(sql: &mut Sql) -> Result<i64, Error> {
    let latest = sql.row("SELECT COALESCE(MAX(version), 0) FROM runbooks_migrations", &[])?;
    Ok(latest.map_or(0, |(latest,)| latest))
}

fn is_behind(applied: i64) -> Result<bool, Error> {
    let latest = MIGRATIONS.len() as i64;
    if applied > latest { Err(Error::NewerJournal(applied)) } else { Ok(applied < latest) }
}

fn migrate(sql: &mut Sql) -> Result<(), Error> {
    sql.on_postgres(async |on| {
        PostgresStorage::migrations().run(on).await.map_err(|why| sqlx::Error::from(why).into())
    })?;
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
