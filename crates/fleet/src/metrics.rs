//! `/metrics`, for Prometheus. Gauges are read from the store, so every node gives the same.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use runbooks_store::{Cost, DAY, Error, Note, Statistics, Waiting, ago, now};

use crate::Service;
use crate::fault::{Fault, blocking};
use crate::people::Person;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

/// What this node has counted since it started.
#[derive(Default)]
pub(crate) struct Counters {
    triggers: Family<Labels, Counter>,
}

impl Counters {
    pub(crate) fn count_trigger(&self, note: &Note, times: u64) {
        let (kind, outcome) = (note.kind.word(), note.outcome.word());
        let labels = labels([("runner", &note.runner), ("kind", kind), ("outcome", outcome)]);
        self.triggers.get_or_create(&labels).inc_by(times);
    }
}

struct Scrape(Registry);

impl Scrape {
    fn gauge(&mut self, name: &str, help: &str, value: i64) {
        let gauge: Gauge = Gauge::default();
        gauge.set(value);
        self.0.register(name, help, gauge);
    }

    fn gauges(&mut self, name: &str, help: &str, values: impl Iterator<Item = (Labels, i64)>) {
        let family = Family::<Labels, Gauge>::default();
        for (labels, value) in values {
            family.get_or_create(&labels).set(value);
        }
        self.0.register(name, help, family);
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.into_iter().map(|(name, value)| (name, value.into())).collect()
}

pub(crate) fn router(service: &Arc<Service>) -> Router {
    Router::new().route("/metrics", get(metrics)).with_state(service.clone())
}

async fn metrics(_: Person, State(service): State<Arc<Service>>) -> Result<Response, Fault> {
    let Scrape(registry) = blocking(&service, |service| Ok(scrape(service)?)).await?;
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Fault::unavailable)?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text).into_response())
}

fn scrape(service: &Service) -> Result<Scrape, Error> {
    let mut scrape = Scrape(Registry::with_prefix("runbooks"));
    of_runs(service, &mut scrape)?;
    of_runners(service, &mut scrape)?;
    service.record_tally();
    let help = "Triggers that this node has recorded";
    scrape.0.register("triggers", help, service.counters.triggers.clone());
    let help = "Whether an error in the tree or the policy keeps some Runner from running";
    scrape.gauge("registry_broken", help, service.registry_problem().is_some().into());
    Ok(scrape)
}

fn of_runs(service: &Service, scrape: &mut Scrape) -> Result<(), Error> {
    let Statistics { open, ended, tokens, queue: (depth, oldest) } =
        service.store().statistics()?;
    let each = open
        .iter()
        .map(|(name, state, n)| (labels([("runner", name), ("state", state.word())]), *n));
    scrape.gauges("runs_open", "Runs that have not ended", each);
    let total =
        |wanted| open.iter().filter(|(_, state, _)| *state == wanted).map(|row| row.2).sum();
    scrape.gauge(
        "gates_waiting",
        "Runs that are waiting for a person",
        total(runbooks_supervisor::State::Waiting),
    );
    let in_doubt = service.store().count_waiting(Waiting::InDoubt)?;
    scrape.gauge("runs_in_doubt", "Runs with a write whose outcome is unknown", in_doubt);

    let each =
        ended.iter().map(|(name, is, n)| (labels([("runner", name), ("outcome", is.word())]), *n));
    scrape.gauges("runs_ended", "Ended runs that started in the last 24 hours", each);

    let each = tokens.iter().map(|(name, tokens)| (labels([("runner", name)]), *tokens));
    scrape.gauges("tokens_used", "Tokens of the last 24 hours, as the daily budget counts", each);

    let costs = Family::<Labels, Gauge<f64, AtomicU64>>::default();
    for Cost { owner, runner, money } in service.store().costs(ago(DAY))? {
        costs.get_or_create(&labels([("runner", &runner), ("owner", &owner)])).set(money.roughly());
    }
    scrape.0.register("cost", "Money spent on models in the last 24 hours", costs);
    scrape.gauge("queue_depth", "Runs that are waiting for a worker", depth);
    let queued = service.store().queued_alerts()?;
    let each = queued.iter().map(|(name, count)| (labels([("runner", name)]), *count));
    scrape.gauges("alerts_queued", "Firing alerts that have yet to start their run", each);
    let age = now().wall.duration_since(oldest).as_secs();
    scrape.gauge("queue_age_seconds", "How long the oldest of them has been due", age);
    Ok(())
}

fn of_runners(service: &Service, scrape: &mut Scrape) -> Result<(), Error> {
    let (registry, adopted) = (service.registry(), service.store().schedules()?);
    let mut runners = Vec::new();
    for (name, declared) in &registry.runners {
        let health = service.health(name, declared, adopted.get(name))?;
        runners.push((labels([("runner", name)]), health, declared.ready.is_some()));
    }
    let each = runners.iter().map(|(of, it, _)| (of.clone(), it.overdue_since.is_some().into()));
    scrape.gauges("runner_overdue", "Whether it has failed to succeed since it was due", each);
    let each = runners.iter().map(|(of, it, _)| (of.clone(), it.stopped.is_some().into()));
    scrape.gauges("runner_stopped", "Whether a person has stopped it", each);
    let each = runners.iter().map(|(of, _, is_valid)| (of.clone(), (*is_valid).into()));
    scrape.gauges("runner_valid", "Whether its declaration in this node's tree can run", each);
    let each = runners
        .iter()
        .filter_map(|(of, it, _)| Some((of.clone(), it.last_success_at?.as_second())));
    let help = "When its latest successful run started";
    scrape.gauges("runner_last_success_timestamp_seconds", help, each);
    Ok(())
}
