//! The runs that an agent starts on this machine: as under `supervise --socket`, with no `--allow`.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use runbooks_agent::mcp::{Started, Starter};
use runbooks_agent::socket::Socket;
use runbooks_record::{Problem, Reference};
use runbooks_runtime::{Agent, Desk, Follower, Launch, Operator, Setup};
use runbooks_supervisor::Cause;

use crate::cli::{Catalogs, Person, Store};
use crate::commands::load::Refused;
use crate::commands::{load, open_runs, supervise};

pub(super) struct Here {
    catalogs: Catalogs,
    has_left: Arc<AtomicBool>,
    drivers: Mutex<Vec<JoinHandle<()>>>,
}

/// Nobody is at a terminal, so decisions come by the journal.
struct Client(Arc<AtomicBool>);

impl Operator for Client {
    fn interruption(&self) -> Option<Cause> {
        self.0.load(Ordering::Relaxed).then_some(Cause::AgentLeft)
    }
}

impl Here {
    pub(super) fn new(catalogs: Catalogs) -> Self {
        Self { catalogs, has_left: Arc::default(), drivers: Mutex::default() }
    }

    /// Interrupts a run that is under way, so that it can be resumed.
    pub(super) fn leave(&self) {
        self.has_left.store(true, Ordering::Relaxed);
        let mut drivers = self.drivers.lock().unwrap_or_else(PoisonError::into_inner);
        drivers.drain(..).for_each(|driver| drop(driver.join()));
    }

    fn begin(&self, reference: &Reference, params: &[(String, String)]) -> Result<Socket, Refused> {
        let (mut policy, mut client) = load::client(&self.catalogs)?;
        // So that no refusal suggests a flag, which the agent has no way to give.
        policy.locked = true;
        let entry = client.get(reference, None)?;
        let runs = open_runs(&Store { database: std::env::var("RUNBOOKS_DATABASE").ok() })?;
        let launch = Launch {
            catalog: self.catalogs.catalog.as_deref().map(Path::new),
            params,
            warnings: client.take_warnings(),
            ..Launch::new(
                &entry,
                Person { name: None }.name(),
                Follower::Agent(supervise::unproven()),
            )
        };
        let start = runs.preflight(&policy, launch)?.pass().map_err(Refused)?;
        let (folder, (desk, inbox)) = (supervise::private_folder()?, Desk::new());
        let socket = folder.path().join("socket");
        let server = supervise::open(&socket, desk, String::new())?;
        let (held, mut client) = (runs.start(start)?, Client(self.has_left.clone()));
        let driver = std::thread::spawn(move || {
            runs.drive(
                held,
                Setup::new(&policy, &mut client, Some(Agent::Running { inbox, stays: false })),
            );
            drop((server, folder));
        });
        self.drivers.lock().unwrap_or_else(PoisonError::into_inner).push(driver);
        Ok(Socket(socket))
    }
}

impl Starter for Here {
    fn start(
        &self,
        reference: &Reference,
        params: &[(String, String)],
    ) -> Result<Started, Vec<Problem>> {
        self.begin(reference, params).map(Started::Here).map_err(|Refused(obstacles)| obstacles)
    }
}
