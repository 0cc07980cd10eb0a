//! One node, from its start to its stop.

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::serve::ListenerExt;
use runbooks_record::{Code, Problem};
use runbooks_runtime::{Environment, Home, Runs};
use runbooks_store::{Error, background};

use crate::preview::{News, Site};
use crate::{
    Service, Settings, alerts, api, console, limits, logs, metrics, notices, people, pools,
    readiness, registry, retention, schedule, webhook, workers,
};

const MOST_CONNECTIONS: usize = 512;
const SLOWEST_HEAD: Duration = Duration::from_secs(10);

pub struct Server {
    service: Arc<Service>,
    site: Site,
    listener: TcpListener,
    address: SocketAddr,
    _enlisted: Option<File>,
}

impl Server {
    pub fn open(settings: Settings, home: Home, tell: fn(News<'_>)) -> Result<Self, Problem> {
        let site = Site::open(&settings.catalog, logs::start(tell))?;
        let bound = TcpListener::bind(&settings.listen).and_then(|at| Ok((at.local_addr()?, at)));
        let (address, listener) = bound.map_err(|why| {
            let fix = "give `--listen` a free HOST:PORT; port 0 picks one";
            Code::Listen.because(format!("cannot listen on {}: {why}", settings.listen), fix)
        })?;
        home.policy().map_err(problem)?;
        let runs = Runs::open(home, Environment::of_this_process(), settings.database.as_deref());
        let local = runs.map_err(problem)?;
        let pools = [String::new()]
            .into_iter()
            .chain(settings.pools.clone())
            .filter(|_| settings.workers > 0);
        let enlisted = local.enlist(pools.collect()).and_then(|()| local.set_apart());
        let (runs, enlisted) = enlisted.map_err(problem)?;
        let service = Arc::new(Service::new(settings, runs, local));
        service.current_registry();
        people::welcome(&service, address).map_err(problem)?;
        Ok(Self { service, site, listener, address, _enlisted: enlisted })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `must_stop`, and then until its runs have been put down.
    pub fn serve(self, must_stop: impl Fn() -> bool) -> io::Result<()> {
        let (service, threads) = (&self.service, background()?);
        self.listener.set_nonblocking(true)?;
        let listener =
            threads.block_on(async { tokio::net::TcpListener::from_std(self.listener) })?;
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let router = Router::new()
            .merge(self.site.router())
            .merge(console::router(service))
            .merge(webhook::router(service))
            .merge(alerts::router(service))
            .merge(metrics::router(service))
            .merge(readiness::router(service))
            .merge(api::router(service))
            .layer(from_fn_with_state(service.clone(), limits::known_host));
        let serving =
            runbooks_agent::http::serve(listener, router, MOST_CONNECTIONS, Some(SLOWEST_HEAD));
        let serving = threads.spawn(serving);
        thread::scope(|scope| {
            // Apart, so that Runners which wait for runbooks cannot hold every worker.
            scope.spawn(|| workers::work(service, false));
            scope.spawn(|| workers::work(service, true));
            scope.spawn(|| alerts::answer(service));
            scope.spawn(|| pools::take_requests(service));
            scope.spawn(|| workers::expire_gates(service));
            scope.spawn(|| registry::follow(service));
            scope.spawn(|| schedule::keep(service));
            scope.spawn(|| notices::send(service));
            scope.spawn(|| retention::enforce(service));
            scope.spawn(|| {
                while service.rest(Duration::from_secs(1)) {
                    service.store().health().retry_disk();
                    service.record_tally();
                }
            });
            while !must_stop() {
                thread::sleep(Duration::from_millis(50));
            }
            tracing::info!("stopping");
            service.stop();
            // If this fails, other nodes find out by its silence.
            let _ = service.store().retire();
        });
        serving.abort();
        service.record_tally();
        Ok(())
    }
}

pub(crate) fn problem(error: Error) -> Problem {
    Problem::from(error).coded(Code::Service)
}
