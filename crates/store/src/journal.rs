//! The journal: a run's append-only entries, with its status row and its locks.

mod entry;
mod excerpt;
mod replay;

pub(crate) use entry::Head;
pub use entry::{Entry, Sealed};
pub use replay::{Replay, Replayed};
use runbooks_record::text;
use runbooks_supervisor::Run;

use crate::database::{Cell, Sql};
use crate::{Error, Store};

/// Entries can be megabytes each, so a long journal is read a few at a time.
const PAGE: i64 = 16;

const WHY_CHARACTERS: usize = 300;
/// Ten million, so that a sum over many runs cannot overflow.
const MOST_COST: u64 = 10_u64.pow(16);

columns!(Sealed { seq, body, hash });

/// Entries that commit together, with the run as they leave it.
pub(crate) struct Batch<'a> {
    pub(crate) run: &'a Run,
    pub(crate) entries: &'a [Sealed],
    /// Whether the run held its lock before them.
    pub(crate) held_lock: bool,
    /// The node that appends them as the run's driver, if the database knows of its drivers.
    pub(crate) holder: Option<&'a str>,
}

#[must_use]
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Appended {
    Durably,
    /// Another process appended first or took the run over, and nothing was written.
    Overtaken,
}

/// Appends only if the run has exactly the entries that come before the batch.
pub(crate) fn append(sql: &mut Sql, batch: &Batch<'_>) -> Result<Appended, Error> {
    let (Some(first), Some(last)) = (batch.entries.first(), batch.entries.last()) else {
        return Ok(Appended::Durably);
    };
    let (run, id, gate) = (batch.run, &batch.run.start().run, batch.run.open());
    if first.seq == 0 {
        insert_run(sql, run, batch.holder)?;
    }
    let updated = sql.run(
        "UPDATE runs SET state = $1, step = $2, gate = $3, expires_at = $4, outcome = $5,
         tokens = $6, wake_at = $7, changed_at = $8, length = $9, head = $10, why = $14, cost = $15
         WHERE id = $11 AND length = $12 AND ($13 IS NULL OR holder = $13)",
        cells![
            run.state().word(),
            run.position(),
            gate.map(|gate| gate.digest.to_string()),
            gate.and_then(|gate| gate.expires_at),
            run.outcome().word(),
            // Bounded, so that a sum over many runs cannot overflow.
            i64::from(u32::try_from(run.usage().tokens()).unwrap_or(u32::MAX)),
            run.wake_at(),
            run.changed_at(),
            last.seq + 1,
            &last.hash,
            id,
            first.seq,
            batch.holder,
            run.why().map(|why| text::excerpt_of(why.trim(), WHY_CHARACTERS)),
            run.usage().cost.map(|cost| cost.0.min(MOST_COST).cast_signed()),
        ],
    )?;
    if updated == 0 {
        return Ok(Appended::Overtaken);
    }
    insert_entries(sql, id, batch.entries)?;
    for lock in run.start().locks.iter().filter(|_| run.holds_lock() != batch.held_lock) {
        set_lock(sql, lock, id, run.holds_lock())?;
    }

    Ok(Appended::Durably)
}

impl Store {
    /// Where the run's journal ends according to its status row, and who is driving it.
    pub(crate) fn head(&self, run: &str) -> Result<(Head, Option<String>), Error> {
        let query = "SELECT length, head, holder FROM runs WHERE id = $1";
        let found = self.database.row(query, cells![run])?;
        let (length, hash, holder) = found.ok_or_else(|| Error::NoSuchRun(run.into()))?;
        Ok((Head { length, hash }, holder))
    }

    /// The next few entries of the range `from..to`.
    pub(crate) fn page(&self, run: &str, from: i64, to: i64) -> Result<Vec<Sealed>, Error> {
        let query = "SELECT seq, body, hash FROM entries WHERE run = $1 AND seq >= $2 AND seq < $3 ORDER BY seq";
        self.database.rows(query, cells![run, from, to.min(from + PAGE)])
    }

    pub fn lock_holder(&self, lock: &str) -> Result<Option<String>, Error> {
        self.database.read(|sql| lock_holder(sql, lock))
    }
}

fn insert_run(sql: &mut Sql, run: &Run, holder: Option<&str>) -> Result<(), Error> {
    let (start, offered) = (run.start(), run.start().asked.offered.as_ref());
    // Of two runs at once, only one's memory would be passed on.
    let runner = start.runner.as_ref().map(|bundle| &bundle.runner);
    let concurrency = runner.and_then(|it| it.concurrency.or(it.memory.then_some(1)));
    let inserted = sql.run(
        "INSERT INTO runs (id, name, reference, content_hash, operator, trigger_kind, concurrency,
         started_at, changed_at, holder, parent, item, undoes, origin,
             trigger_name, alert, caller, machine, pool, owner, state, step, outcome, tokens, length, head)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19,
                 '', '', '', 0, 0, '')",
        cells![
            &start.run,
            start.name(),
            start.record.runbook().reference().to_string(),
            start.record.hash().to_string(),
            &start.rules.operator,
            start.trigger.as_ref().map(|trigger| trigger.kind.word()),
            concurrency.map(i64::from),
            run.started_at(),
            holder,
            start.parent.as_ref().map(|parent| &parent.run),
            start.parent.as_ref().map(|parent| &parent.item),
            start.undoes.as_ref(),
            start.origin.as_ref(),
            start.asked.trigger(),
            start.asked.alert.as_ref().map(|alert| text::excerpt_of(&alert.line(), 200)),
            start.asked.caller.as_ref().map(|caller| &caller.run),
            offered.map(|offered| &offered.machine),
            offered.map(|offered| offered.pool.as_deref().unwrap_or_default()),
            start.owner(),
        ],
    );
    inserted.map(drop)
}

fn insert_entries(sql: &mut Sql, run: &str, entries: &[Sealed]) -> Result<(), Error> {
    // Each statement is a round trip, and each length of one is prepared once.
    for some in entries.chunks(16) {
        let places = (0..some.len())
            .map(|n| 3 * n + 2)
            .map(|n| format!("($1, ${n}, ${}, ${})", n + 1, n + 2));
        let places = places.collect::<Vec<_>>().join(", ");
        let values = some
            .iter()
            .flat_map(|entry| [entry.seq.into(), (&entry.body).into(), (&entry.hash).into()]);
        let values: Vec<Cell<'_>> = [run.into()].into_iter().chain(values).collect();
        let insert = format!("INSERT INTO entries (run, seq, body, hash) VALUES {places}");
        sql.run(&insert, &values)?;
    }
    Ok(())
}

fn lock_holder(sql: &mut Sql, lock: &str) -> Result<Option<String>, Error> {
    sql.row("SELECT run FROM locks WHERE name = $1", cells![lock])
}

fn set_lock(sql: &mut Sql, lock: &str, run: &str, held: bool) -> Result<(), Error> {
    let change = match held {
        true => "INSERT INTO locks (name, run) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        false => "DELETE FROM locks WHERE name = $1 AND run = $2",
    };
    if sql.run(change, cells![lock, run])? == 0 && held {
        let holder = lock_holder(sql, lock)?.unwrap_or_default();
        return Err(Error::Locked { lock: lock.into(), holder });
    }
    Ok(())
}
