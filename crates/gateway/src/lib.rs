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
mod process;
mod redact;
mod untrusted;
pub mod web;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use connection::Connection;
pub use credentials::Credentials;
use git::Repository;
use http::Api;
pub use model::{Endpoint, Model, ModelReply, SHORTEST_KEY, Usage};
pub use outcome::{Answer, CallError, Fate};
pub use redact::{Redaction, Redactor};
use rmcp::ErrorData;
pub use rmcp::model::JsonObject;
use rmcp::model::{CallToolRequestParams, CallToolResult, ProgressNotificationParam, Tool};
use runbooks_record::tools::{self, Check, System, ToolPermit, listed_name};
use runbooks_record::{Period, Problem, Risk, text};
pub use untrusted::{delimit, undelimit};

/// Clients commonly give up after a minute.
const CALL_PATIENCE: Duration = Duration::from_secs(50);

/// The tools that scopes name. The list is fixed once it is open.
#[derive(Default)]
pub struct Gateway {
    routes: BTreeMap<String, Route>,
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
    Git(Repository),
    /// The supervisor starts these itself.
    Runbooks,
}

impl Gateway {
    /// Reaches every MCP server and repository. Commands and paths start from `folder`.
    pub async fn open(
        systems: &[System],
        folder: &Path,
        credentials: &Credentials,
    ) -> Result<Self, Problem> {
        let redactor = Arc::new(credentials::redactor(systems, credentials)?);
        let mut gateway = Self::default();
        for system in systems {
            gateway.add(system, folder, credentials, &redactor).await.map_err(|why| {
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

    pub fn route(&self, listed_name: &str) -> Option<&Route> {
        self.routes.get(listed_name)
    }

    async fn add(
        &mut self,
        system: &System,
        folder: &Path,
        credentials: &Credentials,
        redactor: &Arc<Redactor>,
    ) -> Result<(), Problem> {
        let upstream = Arc::new(Upstream::open(system, folder, credentials, redactor).await?);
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
        folder: &Path,
        credentials: &Credentials,
        redactor: &Arc<Redactor>,
    ) -> Result<Self, Problem> {
        let patience = system.timeout.as_ref().map_or(CALL_PATIENCE, Period::length);
        let (settings, redactor) = (
            credentials::fill(system.settings().into_iter().flatten(), credentials)?,
            redactor.clone(),
        );
        Ok(match &system.upstream {
            tools::Upstream::Mcp(mcp) => {
                Self::Mcp(Connection::new(mcp, settings, folder, patience, redactor).into())
            }
            tools::Upstream::Http(http) => {
                Self::Http(Api::new(http, &settings, patience, redactor)?.into())
            }
            tools::Upstream::Git(git) => Self::Git(Repository::find(git, folder, patience).await?),
            tools::Upstream::Runbooks(_) => Self::Runbooks,
        })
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
