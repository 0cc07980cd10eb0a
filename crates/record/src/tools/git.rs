//! The built-in `git`, and what its tools take.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bounds, Param, Setting, Settings, Signature, Type, setting};
use crate::Problem;
use crate::document::{Node, Reader};

/// The one tool that writes.
pub const PROPOSE: &str = "propose";

/// A subset of what git allows, with no `..`, and no part that starts with a dot or ends with one.
const BRANCH: &str = r"[A-Za-z0-9_][A-Za-z0-9_+-]*([./][A-Za-z0-9_][A-Za-z0-9_+-]*)*";
const MESSAGE: &str = r"[^\x00-\x20][^\x00]*";
/// Never an option, and never `REVISION:PATH`, which would get round a rule on `path`.
const REVISION: &str = r"[^-:\x00-\x20][^:\x00-\x20]*";
/// Git reads any text at all as some date, so a slip would go unnoticed.
const DATE: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:]{8}(Z|[+-][0-9:]{5}))?\
    |[0-9]{1,4} (hour|day|week|month|year)s? ago";
/// No part is `.` or `..`, so a rule on its start means what it seems to.
const PATH: &str =
    r"((\.?[^./\x00]|\.\.[^/\x00])[^/\x00]*/)*((\.?[^./\x00]|\.\.[^/\x00])[^/\x00]*/?)";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Git {
    /// A URL, or a path from the catalog's folder. Without it, the repository that holds that folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Sent to an HTTP remote.
    #[serde(default, skip_serializing_if = "Settings::is_empty")]
    pub headers: Settings,
    /// The private key for an ssh remote. Without it, ssh uses the account's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ssh_key: Option<Setting>,
    /// Lines of `known_hosts`, in place of the account's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_hosts: Vec<String>,
    /// What every branch that `propose` makes starts with. By default, `runbooks/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch_prefix: Option<String>,
    /// Of its commits, as `Name <address>`. By default, the Runner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

/// What `propose` would push.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    /// The commit that they are made to.
    pub base: String,
    /// Git's id of all the files as they would be.
    pub tree: String,
    /// A line for each file that differs.
    pub summary: String,
    pub diff: String,
    /// Why a person must look, even if the step asks for none.
    pub hazards: Vec<String>,
    /// What the diff does not show for what it is.
    pub cautions: Vec<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.summary.is_empty()
    }

    /// All that it takes to know them again, once they have been shown.
    pub fn unshown(self) -> Self {
        Self { diff: String::new(), ..self }
    }
}

impl Git {
    /// Unless it is a path. Git takes `HOST:PATH` for ssh.
    pub fn url(&self) -> Option<&str> {
        self.repository
            .as_deref()
            .filter(|place| place.split('/').next().is_some_and(|start| start.contains(':')))
    }

    /// The whole name of the branch that `propose` is asked for.
    pub fn branch(&self, asked: &str) -> String {
        let prefix = self.branch_prefix.as_deref().unwrap_or("runbooks/");
        format!("{prefix}{}", asked.strip_prefix(prefix).unwrap_or(asked))
    }
}

pub(super) fn read(reader: &mut Reader, node: &Node) -> Option<Git> {
    let known = ["repository", "headers", "sshKey", "knownHosts", "branchPrefix", "author"];
    let mut fields = reader.fields(node, "`git`", &known)?;
    let git = Git {
        repository: fields.optional("repository", |r, node| {
            r.prose(node).and_then(|_| r.parse(node, repository))
        }),
        headers: fields.optional("headers", setting::headers).unwrap_or_default(),
        ssh_key: fields.optional("sshKey", ssh_key),
        known_hosts: fields.list("knownHosts", Reader::prose),
        branch_prefix: fields.optional("branchPrefix", |r, node| r.parse(node, prefix)),
        author: fields.optional("author", |r, node| r.parse(node, author)),
    };
    let is_http =
        git.url().is_some_and(|url| url.starts_with("http://") || url.starts_with("https://"));
    let is_ssh = git.url().is_some_and(|url| url.starts_with("ssh://") || !url.contains("://"));
    for (key, applies, kind) in
        [("headers", is_http, "HTTP"), ("sshKey", is_ssh, "ssh"), ("knownHosts", is_ssh, "ssh")]
    {
        if let Some(unused) =
            node.get(key).filter(|_| !applies && !reader.is_flawed(node, "repository"))
        {
            reader.error(
                "invalid-value",
                unused,
                format!("`{key}` is for a `repository` that is an {kind} URL"),
                "remove it",
            );
        }
    }
    Some(git)
}

fn repository(typed: &str) -> Result<String, Problem> {
    let start = typed.split('/').next().unwrap_or(typed);
    let has_password = |rest: &str| {
        rest.split('/')
            .next()
            .and_then(|it| it.rsplit_once('@'))
            .is_some_and(|(user, _)| user.contains(':'))
    };
    match typed.split_once("://") {
        Some(("http" | "https", _)) => super::url(typed),
        Some(("ssh", rest)) if has_password(rest) => {
            Err(Problem::new("the URL holds a credential", "take it out, and give `sshKey`"))
        }
        Some(("ssh" | "git" | "file", _)) => Ok(typed.into()),
        None if !(start.contains("::") || (start.contains(':') && start.starts_with('-'))) => {
            Ok(typed.into())
        }
        _ => Err(Problem::new(
            "that is not a path, nor a URL that git reaches by itself",
            "write https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH",
        )),
    }
}

/// The text is not quoted back, in case it is the key itself.
fn ssh_key(reader: &mut Reader, node: &Node) -> Option<Setting> {
    let key = setting::setting(reader, node)?;
    if !matches!(key, Setting::Secret { scheme: None, .. }) {
        reader.error(
            "invalid-value",
            node,
            "`sshKey` names one of the policy's secrets",
            r#"write {"secret": "NAME"}"#,
        );
    }
    Some(key)
}

fn prefix(typed: &str) -> Result<String, Problem> {
    let fix = "write one such as `runbooks/`";
    match typed.strip_suffix(['/', '-']) {
        Some(start) if is_branch(start) => Ok(typed.into()),
        _ => Err(Problem::new(
            "a prefix is the start of a branch's name, and ends in `/` or `-`",
            fix,
        )),
    }
}

/// As [`BRANCH`] has it.
pub(crate) fn is_branch(name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    name.split(['.', '/']).all(|part| {
        part.starts_with(is_word) && part.chars().all(|c| is_word(c) || "+-".contains(c))
    })
}

fn author(typed: &str) -> Result<String, Problem> {
    let is_part = |part: &str| {
        !part.trim().is_empty() && !part.contains(|c: char| c.is_control() || "<>".contains(c))
    };
    match typed.strip_suffix('>').and_then(|rest| rest.split_once(" <")) {
        Some((name, address)) if is_part(name) && is_part(address) => Ok(typed.into()),
        _ => Err(Problem::new(
            "that is not an author",
            "write it as `Release Bot <bot@example.com>`",
        )),
    }
}

pub(super) fn tools() -> BTreeMap<&'static str, Signature> {
    let revision = |about| Param { default: Some("HEAD".into()), ..text(about, REVISION) };
    let at = || ("revision", revision("A commit, branch or tag."));
    let under = || ("path", text("Only this file or folder, from the repository's top.", PATH));
    let limit = || {
        let bounds = Bounds { minimum: Some(1), maximum: Some(1000), ..Bounds::default() };
        ("limit", Param { default: Some(100.into()), ..param(Type::Integer, "At most.", bounds) })
    };
    let stat = || {
        let about = "Count the changed lines of each file instead of showing them.";
        ("stat", param(Type::Boolean, about, Bounds::default()))
    };
    let range = ("range", revision("A revision, or a range such as v1.0.0..HEAD."));
    let since = ("since", text("A date such as 2026-01-31, or a time such as 2 weeks ago.", DATE));
    let from = ("from", Param { required: true, ..text("The earlier revision.", REVISION) });
    let to = ("to", revision("The later revision."));
    let file = ("path", Param { required: true, ..text("From the repository's top.", PATH) });
    let branch = (
        "branch",
        Param {
            required: true,
            ..text("A new branch. It is put under the system's prefix.", BRANCH)
        },
    );
    let message = ("message", Param { required: true, ..text("The commit's message.", MESSAGE) });
    let propose = "Push all that has changed in /work/repo, but for what a .gitignore covers, as one commit on a new branch. If its name is taken, the commit's id is added.";
    BTreeMap::from([
        (PROPOSE, Signature { only_reads: false, ..tool(propose, [branch, message]) }),
        ("log", tool("List commits, newest first.", [range, since, under(), limit()])),
        ("tags", tool("List tags, newest first.", [limit()])),
        ("show", tool("Show a commit with its changes.", [at(), under(), stat()])),
        ("diff", tool("Show what changed between two revisions.", [from, to, under(), stat()])),
        ("files", tool("List the files at a revision.", [at(), under()])),
        ("file", tool("Read a text file as it is at a revision.", [at(), file])),
    ])
}

fn tool<const N: usize>(about: &str, params: [(&str, Param); N]) -> Signature {
    let params = params.map(|(name, param)| (name.into(), param)).into();
    Signature { description: about.into(), params, only_reads: true }
}

fn text(about: &str, pattern: &str) -> Param {
    let pattern = Some(pattern.parse().expect("the patterns above are valid"));
    param(Type::String, about, Bounds { pattern, max_length: Some(4096), ..Bounds::default() })
}

fn param(kind: Type, about: &str, bounds: Bounds) -> Param {
    let description = Some(about.into());
    Param { kind, place: None, description, required: false, default: None, sent_as: None, bounds }
}
