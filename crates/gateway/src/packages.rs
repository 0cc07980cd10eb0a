//! Package registries, as one Sandbox sees them: a server on its own loopback, for downloads only.
//!
//! Nothing that a client sends is passed on but the name of a package or a file, and which form it wants.

mod cargo;
mod download;
mod npm;
mod pypi;

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reqwest::header::HeaderMap;
use reqwest::{Client, Url};
use runbooks_record::tools::{Check, Download, Ecosystem, Packages, System};
use runbooks_record::{Problem, limits};
use tokio::task::JoinSet;

use crate::{Credentials, Redactor, credentials, web};

/// Any would do, since a Sandbox has a loopback of its own. This is no program's usual one.
pub const PACKAGES_PORT: u16 = 18_418;
const MOST_CONNECTIONS: usize = 128;

/// One registry of one system.
pub struct Registry {
    pub system: String,
    pub scope: String,
    ecosystem: Ecosystem,
    /// It ends with a slash.
    base: Url,
    headers: HeaderMap,
    check: Check,
    most: u64,
    client: Client,
    redactor: Arc<Redactor>,
}

/// What a request is for.
struct Wanted {
    package: String,
    /// For the journal.
    file: Option<String>,
    url: Url,
}

/// The downloads of one step.
pub struct Downloads {
    registries: Vec<Arc<Registry>>,
    /// Whether nothing has changed that the run's rights rest on.
    is_upheld: Box<dyn Fn() -> bool + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The requests and the bytes of the whole run.
    spent: (u64, u64),
    unrecorded: Vec<Download>,
    /// Why nothing more may be downloaded.
    refusal: Option<String>,
    /// The files that an index has listed, with their packages. No other address is fetched.
    listed: HashMap<String, (String, Url)>,
    /// Where a Cargo registry keeps its crates.
    crates: Option<String>,
}

impl Registry {
    pub(crate) fn all(
        system: &System,
        packages: &Packages,
        secrets: &Credentials,
        redactor: &Arc<Redactor>,
    ) -> Result<Vec<Self>, Problem> {
        let unfit = |why| Problem::new(why, "check its `packages`");
        let client = web::client()
            .connect_timeout(download::PATIENCE)
            .read_timeout(download::PATIENCE)
            .build();
        let (client, declared) =
            (client.map_err(|why| unfit(web::cause(&why)))?, system.declared().unwrap_or_default());
        let mut all = Vec::new();
        for (ecosystem, source) in packages.sources() {
            let Some((scope, meaning)) = system.scope_of(ecosystem.word()) else { continue };
            let base = Url::parse(&format!("{}/", source.url().trim_end_matches('/')));
            all.push(Self {
                system: system.name.clone(),
                scope: scope.into(),
                ecosystem,
                base: base.map_err(|why| unfit(format!("`{ecosystem}` is not a URL: {why}")))?,
                headers: web::headers(&credentials::fill(
                    source.headers().into_iter().flatten(),
                    secrets,
                )?)
                .map_err(unfit)?,
                check: Check::of_declared(
                    ecosystem.word(),
                    &declared[ecosystem.word()],
                    &meaning.rules,
                )?,
                most: meaning
                    .max_calls
                    .map_or(limits::DOWNLOADS.0, u64::from)
                    .min(limits::DOWNLOADS.0),
                client: client.clone(),
                redactor: redactor.clone(),
            });
        }
        Ok(all)
    }

    fn below(&self, path: &str) -> Option<Url> {
        self.base.join(&format!("./{path}")).ok()
    }
}

impl Downloads {
    /// `spent` is the requests and the bytes of the run so far.
    pub fn new(
        registries: Vec<Arc<Registry>>,
        spent: (u64, u64),
        is_upheld: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Self, String> {
        for (place, one) in registries.iter().enumerate() {
            if let Some(other) =
                registries[..place].iter().find(|other| other.ecosystem == one.ecosystem)
            {
                return Err(format!(
                    "the step holds two {} registries, of `{}` and `{}`; give it one",
                    one.ecosystem, other.system, one.system
                ));
            }
        }
        Ok(Self {
            registries,
            is_upheld: Box::new(is_upheld),
            state: State { spent, ..State::default() }.into(),
        })
    }

    /// What points each client inside at this server.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let of = |registry: &Arc<Registry>| match registry.ecosystem {
            Ecosystem::Npm => npm::variables(registry),
            Ecosystem::Pypi => pypi::variables(),
            Ecosystem::Cargo => Vec::new(),
        };
        self.registries.iter().flat_map(of).collect()
    }

    /// Cargo takes its own only from a file. Gives its path inside, and its text.
    pub fn file(&self) -> Option<(&'static str, String)> {
        self.registry(Ecosystem::Cargo).map(|_| cargo::configuration())
    }

    /// Those that have ended since this was last called.
    pub fn take(&self) -> Vec<Download> {
        std::mem::take(&mut self.state().unrecorded)
    }

    /// From now on, and for what is under way.
    pub fn refuse(&self, why: String) {
        self.state().refusal.get_or_insert(why);
    }

    /// Serves until it is dropped, which closes every connection.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let (listener, mut connections) =
            (tokio::net::TcpListener::from_std(listener)?, JoinSet::new());
        loop {
            while connections.try_join_next().is_some() {}
            if connections.len() >= MOST_CONNECTIONS {
                connections.join_next().await;
            }
            let ((stream, _), downloads) = (listener.accept().await?, self.clone());
            let _ = stream.set_nodelay(true);
            let service = service_fn(move |request| {
                let answer = download::answer(downloads.clone(), request);
                async { Ok::<_, Infallible>(answer.await) }
            });
            connections
                .spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    fn registry(&self, ecosystem: Ecosystem) -> Option<&Arc<Registry>> {
        self.registries.iter().find(|registry| registry.ecosystem == ecosystem)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn address_inside(path: &str) -> String {
    format!("http://127.0.0.1:{PACKAGES_PORT}{path}")
}

/// One part of a path, with nothing in it that a server could read as more.
fn is_name(part: &str) -> bool {
    (1..=255).contains(&part.len())
        && !part.starts_with('.')
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+~".contains(&byte))
}
