//! Connections to the systems that a step may call, and to the model. It holds their credentials
//! and checks arguments, but grants nothing: whoever holds a [`Route`] asks the supervisor first.
//!
//! Internal to `runbooks`: nothing here is a stable API.
#![forbid(unsafe_code)]

mod connection;
mod counted;
mod credentials;
mod git;
mod http;
mod model;
mod outcome;
mod packages;
mod process;
mod redact;
mod untrusted;
pub mod web;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use connection::Connection;
pub use credentials::{Credentials, redactor};
pub use git::Remote;
use git::Repository;
use http::Api;
pub use model::{Endpoint, Model, ModelReply, SHORTEST_KEY, Usage};
pub use outcome::{Answer, CallError, Fate};
pub use packages::{Downloads, PACKAGES_PORT, Registry};
pub use redact::{Redaction, Redactor};
use rmcp::ErrorData;
pub use rmcp::model::JsonObject;
use rmcp::model::{CallToolRequestParams, CallToolResult, ProgressNotificationParam, Tool};
use runbooks_record::tools::{self, Check, Mcp, System, ToolPermit, listed_name};
use runbooks_record::{Period, Problem, Risk, text};
pub use untrusted::{delimit, undelimit};
pub use workspace::{Checkout, NOTHING_TO_PROPOSE, Workspace};

/// Clients commonly give up after a minute.
const CALL_PATIENCE: Duration = Duration::from_secs(50);

/// The tools that scopes name. The list is fixed once it is open.
#[derive(Default)]
pub struct Gateway {
    routes: BTreeMap<String, Route>,
    /// No model calls these: its package managers do.
    registries: Vec<Arc<Registry>>,
}

/// What a Gateway has of this machine.
pub struct Place<'a> {
    /// Where commands and paths start from.
    pub catalog: &'a Path,
    /// A private folder for clones and keys, which is made when it is needed.
    pub scratch: &'a Path,
    /// What is kept from the servers that it starts.
    pub hidden: &'a [PathBuf],
    /// And from those that are not ssh or git.
    pub ssh_keys: &'a [PathBuf],
    pub workspace: Option<Arc<Workspace>>,
}

/// One tool of one system.
#[derive(Clone)]
pub struct Route {
    pub system: String,
    pub scope: String,
    pub risk: Risk,
    /// Of its scope, in one run. The supervisor counts them.
    pub max_calls: Option<u32>,
    /// What the system itself calls it.
    pub name: String,
    /// As the system describes it, under the name `<system>__<tool>`.
    pub listed: Tool,
    check: Arc<Check>,
    upstream: Arc<Upstream>,
    redactor: Arc<Redactor>,
}

enum Upstream {
    Mcp(Box<Connection>),
    Http(Box<Api>),
    Git(Box<Repository>),
    /// The supervisor starts these itself.
    Runbooks,
}

impl Gateway {
    /// Reaches every MCP server and repository.
    pub async fn open(
        systems: &[System],
        place: &Place<'_>,
        credentials: &Credentials,
    ) -> Result<Self, Problem> {
        let redactor = Arc::new(credentials::redactor(systems, credentials)?);
        let mut gateway = Self::default();
        for system in systems {
            gateway.add(system, place, credentials, &redactor).await.map_err(|why| {
                let message = format!("tools/{}.json: {}", system.name, why.message);
                let shown = |said: &str| text::escape_line(&redactor.text(said)).into_owned();
                Problem::new(shown(&message), shown(&why.fix))
            })?;
        }
        Ok(gateway)
    }

    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.routes.values()
    }

    pub fn registries(&self) -> impl Iterator<Item = &Arc<Registry>> {
        self.registries.iter()
    }

    pub fn route(&self, listed_name: &str) -> Option<&Route> {
        self.routes.get(listed_name)
    }

    async fn add(
        &mut self,
        system: &System,
        place: &Place<'_>,
        credentials: &Credentials,
        redactor: &Arc<Redactor>,
    ) -> Result<(), Problem> {
        if let Some(packages) = system.packages() {
            self.registries.extend(
                Registry::all(system, packages, credentials, redactor)?.into_iter().map(Arc::new),
            );
        }
        let Some(upstream) =
            Upstream::open(system, place, credentials, redactor).await?.map(Arc::new)
        else {
            return Ok(());
        };
        let declared = system.declared().unwrap_or_default();
        let offered = match &*upstream {
            Upstream::Mcp(connection) => connection.tools().await.map_err(|why| {
                Problem::new(format!("cannot reach `{}`: {why}", system.name), "check its `mcp`")
            })?,
            Upstream::Runbooks => {
                Vec::from_iter(system.runbooks().into_iter().flatten().map(|(name, runbook)| {
                    Tool::new(name.clone(), runbook.description.clone(), runbook.schema.clone())
                }))
            }
            _ => Vec::from_iter(declared.iter().map(|(name, signature)| {
                Tool::new(name.to_string(), signature.description.clone(), signature.schema())
            })),
        };
        for (scope, meaning) in &system.scopes {
            for name in &meaning.tools {
                let tool = only(&offered, &system.name, name)?;
                if meaning.risk == Risk::ReadOnly && says_destructive(tool) {
                    return Err(Problem::new(
                        format!(
                            "`{name}` says that it is destructive, and the scope `{scope}` is read-only"
                        ),
                        "move it to a scope whose `risk` says that it writes",
                    ));
                }
                let check = match declared.get(name.as_str()) {
                    Some(signature) => Check::of_declared(name, signature, &meaning.rules)?,
                    None => Check::new(name, &tool.input_schema, &meaning.rules)?,
                };
                let mut listed = redactor.message(tool.clone()).ok_or_else(|| {
                    Problem::new(format!("`{name}` cannot be redacted"), "use a longer secret")
                })?;
                listed.name = listed_name(&system.name, name).into();
                let route = Route {
                    system: system.name.clone(),
                    scope: scope.clone(),
                    risk: meaning.risk,
                    max_calls: meaning.max_calls,
                    name: name.clone(),
                    listed,
                    check: check.into(),
                    upstream: upstream.clone(),
                    redactor: redactor.clone(),
                };
                self.routes.insert(route.listed.name.to_string(), route);
            }
        }
        Ok(())
    }
}

impl Upstream {
    async fn open(
        system: &System,
        place: &Place<'_>,
        credentials: &Credentials,
        redactor: &Arc<Redactor>,
    ) -> Result<Option<Self>, Problem> {
        let (patience, redactor) =
            (system.timeout.as_ref().map_or(CALL_PATIENCE, Period::length), redactor.clone());
        Ok(Some(match &system.upstream {
            tools::Upstream::Mcp(
                mcp @ (Mcp::Command { env: settings, .. } | Mcp::Url { headers: settings, .. }),
            ) => Self::Mcp(
                Connection::new(
                    mcp,
                    credentials::fill(settings, credentials)?,
                    place,
                    patience,
                    redactor,
                )
                .into(),
            ),
            tools::Upstream::Http(http) => Self::Http(
                Api::new(
                    http,
                    &credentials::fill(&http.headers, credentials)?,
                    patience,
                    redactor,
                )?
                .into(),
            ),
            tools::Upstream::Git(git) => {
                let workspace =
                    place.workspace.clone().filter(|workspace| workspace.system == system.name);
                Self::Git(
                    Repository::new(
                        git,
                        Remote::open(git, place, credentials).await?,
                        patience,
                        workspace,
                    )
                    .into(),
                )
            }
            tools::Upstream::Runbooks(_) => Self::Runbooks,
            tools::Upstream::Packages(_) => return Ok(None),
        }))
    }
}

impl Route {
    /// Whether a call is a run of its own.
    pub fn is_runbook(&self) -> bool {
        matches!(*self.upstream, Upstream::Runbooks)
    }

    /// Holds `arguments` to the tool's schema, then to the scope's rules.
    pub fn check(&self, arguments: &JsonObject) -> Result<(), String> {
        self.check.judge(arguments).map_err(|why| self.redactor.text(&why))
    }

    /// The arguments as they would be sent.
    pub fn with_defaults(&self, arguments: JsonObject) -> JsonObject {
        self.check.with_defaults(arguments)
    }

    /// `report` is given the system's notes on how the call is getting on. All is redacted.
    pub async fn call<F: Future<Output = ()>>(
        &self,
        permit: impl ToolPermit,
        arguments: JsonObject,
        report: impl Fn(ProgressNotificationParam) -> F,
    ) -> Result<CallToolResult, CallError> {
        let tree = permit.tree().map(String::from);
        if !permit.spend_on(&self.listed.name, &format!("gateway:{}.{}", self.system, self.scope)) {
            return Err(CallError::NotMade("it has no permit".into()));
        }
        self.check(&arguments).map_err(CallError::NotMade)?;
        let (name, arguments) = (&self.name, self.with_defaults(arguments));
        let reply = match &*self.upstream {
            Upstream::Mcp(connection) => {
                let params = CallToolRequestParams::new(name.clone()).with_arguments(arguments);
                connection.call(params, |note| report(self.redacted_note(note))).await
            }
            Upstream::Http(api) => api.call(name, arguments, self.risk != Risk::ReadOnly).await,
            Upstream::Git(repository) if name == tools::PROPOSE => {
                repository.propose(tree.as_deref(), &arguments).await
            }
            Upstream::Git(repository) => Ok(repository.call(name, &arguments).await),
            Upstream::Runbooks => {
                Err(CallError::NotMade("only a contained agent can call a runbook".into()))
            }
        };
        let garbled = || CallError::Lost("its answer could not be redacted".into());
        match reply {
            Ok(result) => self.redactor.message(result).ok_or_else(garbled),
            Err(CallError::Refused(error)) => Err(self
                .redactor
                .message::<ErrorData>(error)
                .map_or_else(garbled, CallError::Refused)),
            Err(CallError::NotMade(why)) => Err(CallError::NotMade(self.redactor.text(&why))),
            Err(CallError::Lost(why)) => Err(CallError::Lost(self.redactor.text(&why))),
            Err(CallError::WantsInput) => Err(CallError::WantsInput),
        }
    }

    /// As [`Self::call`], for a caller that wants only text.
    pub async fn answer(&self, permit: impl ToolPermit, arguments: JsonObject) -> Answer {
        self.read(&self.call(permit, arguments, |_| async {}).await)
    }

    /// What a reply to [`Self::call`] says, and what that shows of the call's effect.
    pub fn read(&self, reply: &Result<CallToolResult, CallError>) -> Answer {
        let is_mcp = matches!(*self.upstream, Upstream::Mcp(_));
        Answer::of(reply, Fate::of(reply, is_mcp && self.risk != Risk::ReadOnly))
    }

    fn redacted_note(&self, mut note: ProgressNotificationParam) -> ProgressNotificationParam {
        note.message = note.message.map(|message| self.redactor.text(&message));
        note.meta = None;
        note
    }
}

/// A server's hints can raise a tool's risk, though never lower it.
fn says_destructive(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|hints| {
        hints.destructive_hint == Some(true) && hints.read_only_hint != Some(true)
    })
}

fn only<'t>(offered: &'t [Tool], system: &str, name: &str) -> Result<&'t Tool, Problem> {
    let mut found = offered.iter().filter(|tool| tool.name == name);
    let remove = || "take it out of its scope".to_owned();
    match (found.next(), found.next()) {
        (Some(tool), None) => Ok(tool),
        (Some(_), Some(_)) => {
            Err(Problem::new(format!("`{system}` has two tools called `{name}`"), remove()))
        }
        (None, _) => {
            let near = runbooks_record::did_you_mean(name, offered.iter().map(|tool| &*tool.name));
            Err(Problem::new(
                format!("`{system}` has no tool `{name}`"),
                near.unwrap_or_else(remove),
            ))
        }
    }
}
