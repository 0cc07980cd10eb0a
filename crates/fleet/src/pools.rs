//! Passing a request for a run to a node of its pool, which makes the preflight and keeps the run.

use std::thread::sleep;
use std::time::{Duration, Instant};

use runbooks_record::{Code, Problem};
use runbooks_store::Error;
use tracing::error;

use crate::Service;
use crate::trigger::{Fired, Firing};

const POLL: Duration = Duration::from_millis(50);
/// For a node to take a request. It then has as long again to answer.
const PATIENCE: Duration = Duration::from_secs(12);

pub(crate) fn no_node(pool: Option<&str>) -> Problem {
    match pool {
        Some(pool) => Code::NoNode.because(
            format!("no live node takes the runs of the pool `{pool}`"),
            format!("start one with `runbooks serve --pool {pool}`"),
        ),
        None => Code::NoNode
            .because("no live node has workers", "start `runbooks serve` without `--workers 0`"),
    }
}

impl Service {
    /// The node that takes it records what came of it.
    pub(crate) fn pass_on(&self, firing: &Firing, pool: Option<&str>) -> Result<Fired, Error> {
        let id =
            self.store().pass_request(pool, &serde_json::json!(firing).to_string(), PATIENCE)?;
        let began = Instant::now();
        while began.elapsed() < 2 * PATIENCE {
            sleep(POLL / 2);
            if let Some(answer) = self.store().collect_answer(&id)? {
                return serde_json::from_str(&answer).map_err(|why| unanswered(&why.to_string()));
            }
        }
        Err(unanswered("it was silent"))
    }
}

/// It may have started, so this is no refusal.
fn unanswered(why: &str) -> Error {
    Code::Unavailable
        .because(format!("no node of the run's pool answered: {why}"), "see whether the run began")
        .into()
}

pub(crate) fn take_requests(service: &Service) {
    let take = || {
        let requests = service.store().take_requests()?;
        for (id, body) in &requests {
            let firing = serde_json::from_str(body).map_err(|why| unanswered(&why.to_string()))?;
            service
                .store()
                .answer_request(id, &serde_json::json!(service.fire_here(&firing)?).to_string())?;
        }
        Ok::<_, Error>(if requests.is_empty() { POLL } else { Duration::ZERO })
    };
    // On SQLite there is no other node to pass one on.
    let mut pause = POLL;
    while service.store().file().is_none() && service.rest(pause) {
        pause = take().unwrap_or_else(|why| {
            error!(error = %why, "cannot take requests for this node's pools");
            40 * POLL
        });
    }
}
