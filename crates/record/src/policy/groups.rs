//! The policy's `groups`: lists of hosts, written out or printed by a command.

use std::collections::{BTreeMap, HashSet};

use crate::document::{Content, Node, Reader};
use crate::{Capability, Problem, limits, template, text};

#[derive(Clone, Debug)]
pub enum Group {
    Listed(Vec<String>),
    Command(Vec<String>),
}

impl Group {
    /// The hosts in what a command printed: one on each line, or a JSON list.
    pub fn hosts_in(printed: &str) -> Result<Vec<String>, Problem> {
        // That is how `ansible PATTERN --list-hosts` begins.
        let is_heading = |line: &str| line.starts_with("hosts (") && line.ends_with("):");
        let lines =
            printed.lines().map(str::trim).filter(|line| !line.is_empty() && !is_heading(line));
        checked(serde_json::from_str(printed).unwrap_or_else(|_| lines.map(String::from).collect()))
    }
}

pub(super) fn groups(reader: &mut Reader, node: &Node) -> Option<BTreeMap<String, Group>> {
    reader.named(node, template::identifier, group)
}

fn group(reader: &mut Reader, node: &Node) -> Option<Group> {
    if let Content::Map(_) = node.content {
        let mut fields = reader.fields(node, "a group", &["command"])?;
        let example = "[ansible, web, --list-hosts]";
        return fields
            .required("command", example, |reader, node| reader.list(node, Reader::text))
            .map(Group::Command);
    }
    let hosts = checked(reader.list(node, Reader::text)?);
    hosts
        .map(Group::Listed)
        .map_err(|why| reader.error("invalid-value", node, why.message, why.fix))
        .ok()
}

fn checked(hosts: Vec<String>) -> Result<Vec<String>, Problem> {
    let mut seen = HashSet::new();
    if hosts.is_empty() {
        // A rollout over nothing would succeed.
        Err(Problem::new("it has no hosts", "give it at least one"))
    } else if hosts.len() > limits::REPEATS {
        Err(Problem::new("it is past the limit of 10,000 hosts", "split it into smaller groups"))
    } else if let Some(odd) = hosts.iter().find(|host| Capability::of_host(host).is_none()) {
        Err(Problem::new(
            format!("`{}` is not a host's name", text::excerpt(odd)),
            "give `name` or `user@name` for each host",
        ))
    } else {
        Ok(hosts.into_iter().filter(|host| seen.insert(host.clone())).collect())
    }
}
