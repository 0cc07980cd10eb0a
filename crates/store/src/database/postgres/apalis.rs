//! Wake-ups as jobs of apalis.

use std::time::Duration;

use apalis_core::task::builder::TaskBuilder;
use apalis_core::task::status::Status;
use apalis_core::worker::context::WorkerContext;
use apalis_postgres::queries::{self, ResultPayload};
use apalis_postgres::{Config, PostgresStorage};
use jiff::Timestamp;
use sqlx::PgConnection;

use super::Session;
use crate::database::connection::{Connection, Deliveries};
use crate::{Error, now};

const QUEUE: &str = "runbooks";

pub(super) fn migrate(session: &mut Session) -> Result<(), Error> {
    session.wait(async |on| Ok(PostgresStorage::migrations().run(on).await?))
}

impl Session {
    fn apalis<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T, apalis_postgres::Error>,
    ) -> Result<T, Error> {
        self.wait(async |on| {
            work(on).await.map_err(|why| match why {
                apalis_postgres::Error::Database(why) => why,
                why => sqlx::Error::Protocol(why.to_string()),
            })
        })
    }
}

impl Deliveries for Session {
    fn push(&mut self, run: &str, at: Timestamp) -> Result<(), Error> {
        // Its timers are whole seconds, and a job that is due must not wait for the next one.
        let second = at.as_second().unsigned_abs() + u64::from(at > now().wall);
        let job = TaskBuilder::new(run.as_bytes().to_vec()).run_at_timestamp(second).build();
        self.apalis(async |on| queries::push_tasks(on, QUEUE, vec![job]).await).map(drop)
    }

    fn take(&mut self, node: &str, most: usize) -> Result<Vec<(String, Option<String>)>, Error> {
        let (config, worker) =
            (Config::default().queue(QUEUE).batch_size(most.max(1)), WorkerContext::new(node));
        let jobs =
            self.apalis(async |on| queries::fetch_next(on, &config, &worker).await)?.into_iter();
        Ok(jobs
            .map(|job| {
                (String::from_utf8_lossy(&job.args).into(), job.task_id().map(ToString::to_string))
            })
            .collect())
    }

    fn acknowledge(&mut self, node: &str, delivery: &str) -> Result<(), Error> {
        let task_id = delivery.parse().map_err(Error::journal)?;
        let done =
            ResultPayload { task_id, attempt: 1, status: Status::Done, result: Ok(().into()) };
        self.apalis(async |on| queries::handle_results(on, &[&done], node).await).map(drop)
    }

    fn beat(&mut self, node: &str, silence: Option<Duration>) -> Result<(), Error> {
        let worker = WorkerContext::new(node);
        self.apalis(async |on| match queries::keep_alive(&mut *on, QUEUE, &worker).await {
            Err(apalis_postgres::Error::WorkerOutOfSync) => {
                queries::register_worker(&mut *on, QUEUE, &worker, &Default::default(), QUEUE)
                    .await?;
                // By the server's clock, as every later one is.
                queries::keep_alive(on, QUEUE, &worker).await
            }
            beaten => beaten,
        })?;
        let Some(silence) = silence else { return Ok(()) };
        self.apalis(async |on| queries::reenqueue_orphaned(on, QUEUE, silence.as_secs()).await)?;
        // The journal is the record. apalis has no call that removes a finished job, and reads none.
        let purge = "DELETE FROM apalis.jobs WHERE id IN (SELECT id FROM apalis.jobs
            WHERE job_type = $1 AND status = 'Done' FOR UPDATE SKIP LOCKED)";
        self.run(purge, cells![QUEUE]).map(drop)
    }
}
