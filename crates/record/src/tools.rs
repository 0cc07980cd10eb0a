//! `tools/<system>.json`: where a system is, and what each of its scopes means.

mod check;
mod git;
mod http;
mod mcp;
mod packages;
mod rule;
mod runbooks;
mod setting;
mod signature;

use std::collections::{BTreeMap, BTreeSet};

pub use check::Check;
pub(crate) use git::is_branch;
pub use git::{Changes, Git, PROPOSE};
pub use http::{Http, Method, Operation, Paging};
pub use mcp::Mcp;
pub use packages::{Download, Ecosystem, PackageSource, Packages};
pub use rule::{Bounds, Rule};
pub use runbooks::Callable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use setting::headers;
pub use setting::{Scheme, Setting, Settings};
pub use signature::{Param, Place, Signature, Type};

use crate::document::{self, Node, Reader};
use crate::reference::kebab;
use crate::{Checked, Period, Problem, Risk, text};

/// MCP's limit, which `<system>__<tool>` must fit.
const LONGEST_NAME: usize = 128;

/// A system that the Gateway reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct System {
    /// It has no underscore, so the tools of two systems can never be listed under one name.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(flatten)]
    pub upstream: Upstream,
    /// For each call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Period>,
    pub scopes: BTreeMap<String, Scope>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Upstream {
    /// An MCP server.
    Mcp(Mcp),
    /// An HTTP API, by the operations declared here.
    Http(Http),
    /// A Git repository.
    Git(Git),
    /// Package registries, from which a Runner's Sandbox may download.
    Packages(Packages),
    /// Runbooks, each under the name of a tool. A call is a run of its own, with its own gates.
    Runbooks(BTreeMap<String, Callable>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub risk: Risk,
    pub tools: Vec<String>,
    /// Of all its tools together, in one run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_calls: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
}

/// The JSON Schema of a definition.
pub fn schema() -> serde_json::Value {
    let mut schema = crate::schema::declaration::<System>();
    // Only `packages` has scopes by default.
    schema["required"] = serde_json::json!(["name"]);
    schema["if"] = serde_json::json!({"required": ["packages"]});
    schema["else"] = serde_json::json!({"required": ["scopes"]});
    schema
}

/// What a model calls `tool` of `system`.
pub fn listed_name(system: &str, tool: &str) -> String {
    format!("{system}__{tool}")
}

impl System {
    /// `stem` is the file's name without `.json`.
    pub fn read(bytes: &[u8], stem: &str) -> Checked<Self> {
        document::read_commented(bytes, |reader, root| {
            let known = [
                "$schema",
                "schema",
                "name",
                "description",
                "mcp",
                "http",
                "git",
                "packages",
                "runbooks",
                "timeout",
                "scopes",
            ];
            let mut fields = reader.fields(root, "a system", &known)?;
            fields.optional("schema", |reader, node| {
                reader.parse(node, crate::schema::check_version)
            });
            let name = fields.required("name", stem, |r, node| r.parse(node, |t| name(t, stem)));
            let description = fields.optional("description", Reader::prose);
            let timeout = fields.optional("timeout", |r, node| r.parse(node, Period::timeout));
            let example = r#"{"read": {"risk": "read-only", "tools": ["search"]}}"#;
            let mut seen = BTreeSet::new();
            let read = |reader: &mut Reader, node| {
                reader.named(node, kebab, |reader, node| scope(reader, node, stem, &mut seen))
            };
            let scopes = match root.get("packages") {
                Some(_) => fields.optional("scopes", read),
                None => fields.required("scopes", example, read),
            };
            let upstream = upstream(reader, root)?;
            let scopes = scopes.or_else(|| {
                if let Upstream::Packages(it) = &upstream { Some(it.scopes()) } else { None }
            });
            let system = Self { name: name?, description, upstream, timeout, scopes: scopes? };
            // What could not be read has been left out, and would be reported again as absent.
            if !reader.has_errors() {
                system.check_declared(reader, root.at("scopes"));
                runbooks::check(&system, reader, root);
            }
            Some(system)
        })
    }

    /// The policy's secrets that it names.
    pub fn secrets(&self) -> BTreeSet<&str> {
        self.settings().into_iter().filter_map(Setting::secret).collect()
    }

    /// Its headers, its program's variables, or its key.
    pub fn settings(&self) -> Vec<&Setting> {
        match &self.upstream {
            Upstream::Mcp(Mcp::Command { env: named, .. } | Mcp::Url { headers: named, .. })
            | Upstream::Http(Http { headers: named, .. }) => named.values().collect(),
            Upstream::Git(git) => git.headers.values().chain(&git.ssh_key).collect(),
            Upstream::Packages(packages) => packages
                .sources()
                .filter_map(|(_, it)| it.headers())
                .flat_map(Settings::values)
                .collect(),
            Upstream::Runbooks(_) => Vec::new(),
        }
    }

    pub fn git(&self) -> Option<&Git> {
        if let Upstream::Git(git) = &self.upstream { Some(git) } else { None }
    }

    pub fn packages(&self) -> Option<&Packages> {
        if let Upstream::Packages(it) = &self.upstream { Some(it) } else { None }
    }

    /// By the name of the tool that starts each.
    pub fn runbooks(&self) -> Option<&BTreeMap<String, Callable>> {
        if let Upstream::Runbooks(all) = &self.upstream { Some(all) } else { None }
    }

    pub fn scope_of(&self, tool: &str) -> Option<(&str, &Scope)> {
        let mut scopes = self.scopes.iter().map(|(name, scope)| (name.as_str(), scope));
        scopes.find(|(_, scope)| scope.tools.iter().any(|it| it == tool))
    }

    /// How `now` allows less in `scope` than this does, or leads elsewhere.
    pub fn narrowed_in(&self, scope: &str, now: &Self) -> Option<String> {
        let was = self.scopes.get(scope)?;
        let Some(is) = now.scopes.get(scope) else { return Some("is gone".into()) };
        let reached = |system: &Self| {
            let mut upstream = system.upstream.clone();
            if let Upstream::Http(Http { operations, .. }) = &mut upstream {
                operations.retain(|name, _| was.tools.contains(name));
                operations.values_mut().for_each(|operation| operation.description.clear());
            } else if let Upstream::Runbooks(all) = &mut upstream {
                all.retain(|name, _| was.tools.contains(name));
                all.values_mut().for_each(|it| *it = Callable::of(it.reference.clone(), None));
            }
            upstream
        };
        let most = |scope: &Scope| scope.max_calls.unwrap_or(u32::MAX);
        Some(match () {
            () if let Some(lost) = was.tools.iter().find(|tool| !is.tools.contains(tool)) => {
                format!("has lost `{lost}`")
            }
            () if is.rules.iter().any(|rule| !was.rules.contains(rule)) => "has a new rule".into(),
            () if most(is) < most(was) => "allows fewer calls".into(),
            () if is.risk > was.risk => format!("is now {}", is.risk),
            () if reached(self) != reached(now) => {
                "has another address, command, credential or operation".into()
            }
            () => return None,
        })
    }

    /// Where a call lands, as a gate shows it.
    pub fn target(&self) -> String {
        match &self.upstream {
            Upstream::Mcp(Mcp::Command { command, .. }) => text::shell_line(command),
            Upstream::Mcp(Mcp::Url { url, .. }) | Upstream::Http(Http { url, .. }) => url.clone(),
            Upstream::Git(Git { repository, .. }) => {
                repository.clone().unwrap_or_else(|| "the repository that holds the catalog".into())
            }
            Upstream::Packages(packages) => {
                Vec::from_iter(packages.sources().map(|(_, it)| it.url())).join(", ")
            }
            Upstream::Runbooks(_) => "a run of its own".into(),
        }
    }

    /// What it starts on the host.
    pub fn program(&self) -> Option<&str> {
        match &self.upstream {
            Upstream::Mcp(Mcp::Command { command, .. }) => command.first().map(String::as_str),
            Upstream::Git(_) => Some("git"),
            Upstream::Mcp(Mcp::Url { .. })
            | Upstream::Http(_)
            | Upstream::Packages(_)
            | Upstream::Runbooks(_) => None,
        }
    }

    /// Its tools, unless only an MCP server or a catalog can tell them.
    pub fn declared(&self) -> Option<BTreeMap<&str, Signature>> {
        match &self.upstream {
            Upstream::Mcp(_) | Upstream::Runbooks(_) => None,
            Upstream::Git(_) => Some(git::tools()),
            Upstream::Packages(packages) => Some(packages.tools()),
            Upstream::Http(http) => {
                Some(http.operations.iter().map(|(name, it)| (&**name, it.signature())).collect())
            }
        }
    }

    fn check_declared(&self, reader: &mut Reader, scopes: &Node) {
        let Some(declared) = self.declared() else { return };
        let names: Vec<_> = declared.keys().copied().collect();
        for (name, scope) in &self.scopes {
            let node = scopes.at(name);
            for (index, tool) in scope.tools.iter().enumerate() {
                let at = node.at("tools").nth(index);
                let Some(signature) = declared.get(tool.as_str()) else {
                    let why = Problem::not_among(tool, &names);
                    reader.error("invalid-value", at, why.message, why.fix);
                    continue;
                };
                if scope.risk == Risk::ReadOnly && !signature.only_reads {
                    let message = format!("`{tool}` may write, and its scope is read-only");
                    let fix = match self.git() {
                        Some(_) => "move it to a scope whose `risk` is `reversible` or above",
                        None => {
                            "move it to another scope or, if it is a POST that only reads, \
                                 give the operation `\"readOnly\": true`"
                        }
                    };
                    reader.error("invalid-value", at, message, fix);
                }
                if let Err(why) = Check::of_declared(tool, signature, &scope.rules) {
                    reader.error("invalid-value", node.at("rules"), why.message, why.fix);
                }
            }
        }
    }
}

fn name(typed: &str, stem: &str) -> Result<String, Problem> {
    let name = kebab(typed)?;
    if name != stem {
        let message = format!("`{name}` is not the name of its file");
        return Err(Problem::new(message, format!("change it, or call the file {name}.json")));
    }
    Ok(name)
}

fn upstream(reader: &mut Reader, root: &Node) -> Option<Upstream> {
    let kinds = ["mcp", "http", "git", "packages", "runbooks"];
    match Vec::from_iter(kinds.into_iter().filter_map(|key| Some((key, root.get(key)?))))[..] {
        [("mcp", node)] => mcp::read(reader, node).map(Upstream::Mcp),
        [("http", node)] => http::read(reader, node).map(Upstream::Http),
        [("git", node)] => git::read(reader, node).map(Upstream::Git),
        [("packages", node)] => packages::read(reader, node).map(Upstream::Packages),
        [("runbooks", node)] => runbooks::read(reader, node).map(Upstream::Runbooks),
        _ => {
            let message =
                "a system needs exactly one of `mcp`, `http`, `git`, `packages` and `runbooks`";
            let fix = r#"give it one, as in `"mcp": {"command": ["jira-mcp"]}`"#;
            reader.error("invalid-value", root, message, fix);
            None
        }
    }
}

pub(crate) fn url(typed: &str) -> Result<String, Problem> {
    let rest = typed.strip_prefix("https://").or_else(|| typed.strip_prefix("http://"));
    // A parser would drop these or read them as a slash, and so reach a host that nobody reviewed.
    let rest = rest.filter(|rest| !rest.contains(|c: char| !c.is_ascii_graphic() || c == '\\'));
    match rest.and_then(|rest| rest.split('/').next()).filter(|host| !host.is_empty()) {
        Some(host) if host.contains('@') => Err(Problem::new(
            "the URL holds a credential",
            "take it out, and name a secret instead",
        )),
        Some(_) => Ok(typed.into()),
        None => Err(Problem::new("that is not an HTTP URL", "write it as https://HOST/PATH")),
    }
}

fn scope(
    reader: &mut Reader,
    node: &Node,
    system: &str,
    seen: &mut BTreeSet<String>,
) -> Option<Scope> {
    let mut fields = reader.fields(node, "a scope", &["risk", "tools", "maxCalls", "rules"])?;
    let risk = fields.required("risk", "read-only", Reader::scalar);
    let max_calls = fields.optional("maxCalls", |reader, node| reader.number(node, 1..=u32::MAX));
    let tools = fields.required("tools", r#"["search"]"#, |reader, node| {
        reader.list(node, |reader, node| reader.parse(node, |typed| tool(typed, system, seen)))
    })?;
    let rules = fields.list("rules", |reader, node| rule::read(reader, node, &tools));
    Some(Scope { risk: risk?, tools, max_calls, rules })
}

fn is_false(flag: &bool) -> bool {
    !flag
}

fn tool(typed: &str, system: &str, seen: &mut BTreeSet<String>) -> Result<String, Problem> {
    let shown = text::excerpt(typed);
    if typed.is_empty()
        || listed_name(system, typed).len() > LONGEST_NAME
        || !typed.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    {
        let fix = "use letters, digits, `_`, `-` and `.`, up to 128 with the system's name";
        return Err(Problem::new(format!("`{shown}` is not the name of a tool"), fix));
    }
    if !seen.insert(typed.into()) {
        return Err(Problem::new(format!("`{shown}` is named twice"), "keep it in one scope"));
    }
    Ok(typed.into())
}

#[cfg(test)]
mod tests;

/// The supervisor's leave to call one tool, once. The Gateway makes no call without it.
pub trait ToolPermit {
    /// False unless it is for this tool, or for the capability that is its scope.
    fn spend_on(self, tool: &str, scope: &str) -> bool;

    /// For `propose`: the [`Changes::tree`] that was judged, which alone may be pushed.
    fn tree(&self) -> Option<&str> {
        None
    }
}
