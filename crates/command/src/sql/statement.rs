//! Judges one statement. Its first words settle most; whatever can hold a query is parsed.

use super::{Dialect, Session, functions, query};
use crate::Risk::{self, Destructive, Irreversible, ReadOnly, Reversible};
use crate::word::{among, filled, shown};

/// Settings of the session that change neither data nor how later statements are read.
const HARMLESS_SETTINGS: &str = "statement_timeout lock_timeout idle_in_transaction_session_timeout \
    work_mem maintenance_work_mem application_name timezone time time_zone datestyle intervalstyle \
    client_min_messages extra_float_digits role transaction characteristics search_path jit \
    default_transaction_read_only random_page_cost max_parallel_workers_per_gather \
    max_execution_time lock_wait_timeout group_concat_max_len";

impl Session<'_, '_, '_> {
    /// `sql` has no comments, and nothing in its strings.
    pub(super) fn statement(&mut self, sql: &str) {
        if sql.trim().is_empty() || !self.judge.spend(16) {
            return;
        }
        // A name can stand wherever a value can, and in more places besides.
        let sql = filled(sql, "hole");
        let lower = sql.to_ascii_lowercase();
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let words: Vec<_> = lower.split(|c| !in_word(c)).filter(|word| !word.is_empty()).collect();
        let first = words.first().copied().unwrap_or_default();
        let name = shown(&first.to_uppercase());
        let by_keyword = self.by_keyword(&words, &lower);
        if let Some(risk) = by_keyword {
            self.note(risk, &format!("runs {name}"));
        }

        let holds_query = among("select with values table explain copy", first)
            || (among("desc describe", first) && by_keyword.is_none());
        if holds_query || among("insert update delete", first) {
            match query::findings(self.judge, &sql, self.dialect) {
                Some(findings) => findings.iter().for_each(|(risk, why)| self.note(*risk, why)),
                None => self.unreadable(&words, by_keyword),
            }
        } else if by_keyword.is_none() {
            // `system` and `source` are commands of the mysql client.
            self.judge.found.opaque |= self.dialect == Dialect::MySql;
            self.note(None, &format!("runs {name}, which may do anything"));
        }
    }

    fn unreadable(&mut self, words: &[&str], by_keyword: Option<Risk>) {
        if by_keyword.is_none() {
            self.note(None, "is given SQL that cannot be read");
        }
        if words.first() != Some(&"explain") {
            for (risk, reason) in words.iter().filter_map(|word| functions::known_write(word)) {
                self.note(risk, &reason);
            }
        }
    }

    fn by_keyword(&self, words: &[&str], sql: &str) -> Option<Risk> {
        let calls = sql.contains('(');
        let has = |list| words.iter().any(|word| among(list, word));
        Some(match words {
            ["show", ..] if !calls => ReadOnly,
            ["desc" | "describe", _] | ["desc" | "describe", _, _] if !calls => ReadOnly,
            ["use", _] | ["status" | "exit" | "quit" | "identify_system"] => ReadOnly,
            ["commit" | "rollback", "prepared", ..] => Destructive,
            ["begin" | "commit" | "end" | "rollback" | "abort" | "savepoint" | "release", ..]
            | ["start", "transaction", ..]
                if !calls && !has("atomic") =>
            {
                ReadOnly
            }
            ["set", "global" | "persist" | "persist_only" | "password", ..] => Reversible,
            ["set" | "reset", "session" | "local", name, ..] | ["set" | "reset", name, ..]
                if among(HARMLESS_SETTINGS, name) || name.starts_with("enable_") =>
            {
                // MySQL takes expressions here, and several settings at once.
                let plain = self.dialect == Dialect::Postgres || !(calls || sql.contains(','));
                plain.then_some(ReadOnly)?
            }
            ["drop", "table" | "tables" | "database" | "schema" | "owned", ..]
            | ["create", "or", "replace", "table" | "database" | "schema", ..]
            | ["truncate" | "purge", ..] => Irreversible,
            ["reset", "master" | "binary", ..] => Irreversible,
            ["reset", "slave" | "replica", ..] => Destructive,
            ["kill", "query", ..] => Reversible,
            ["drop" | "delete" | "kill" | "shutdown" | "restart", ..] => Destructive,
            ["alter", rest @ ..] if rest.iter().take(3).any(|word| *word == "table") => {
                altering(sql)
            }
            ["alter", "type", ..] if has("drop") => Destructive,
            ["update", ..] if !has("where join limit") => Destructive,
            ["merge", ..] if words.windows(2).any(|pair| pair == ["then", "delete"]) => Destructive,
            [first, ..] if among(WRITES, first) => Reversible,
            ["copy", _, .., "from", "stdin"] => Reversible,
            _ => return None,
        })
    }
}

/// The risk of an `ALTER TABLE`, in which `COLUMN` may be left out after `DROP`.
fn altering(sql: &str) -> Risk {
    // A name keeps its quotes, so that it is not taken for a keyword.
    let spaced = sql.replace(['"', '`'], " _");
    let words = spaced.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let risk = |pair: &[&str]| match pair {
        ["truncate", "partition"] | ["discard", "tablespace"] => Irreversible,
        ["drop", what]
            if !among("default not identity expression constraint check foreign", what) =>
        {
            Destructive
        }
        _ => Reversible,
    };
    words.windows(2).map(risk).max().unwrap_or(Reversible)
}

const WRITES: &str = "insert update merge replace create alter rename grant revoke comment vacuum \
    analyze analyse reindex cluster refresh checkpoint lock unlock notify reassign import flush \
    optimize repair start stop change";
