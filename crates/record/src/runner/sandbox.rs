//! `sandboxes/<name>.json`: how much a Sandbox may use. No profile can widen what it can reach.

use serde::{Deserialize, Serialize};

use super::read::name;
use super::required;
use crate::document::{Node, Reader};
use crate::{Period, Problem, text};

const FIELDS: [&str; 10] = [
    "name",
    "description",
    "processes",
    "cpus",
    "memory",
    "disk",
    "output",
    "tokenLifetime",
    "schema",
    "$schema",
];
/// What people expect of a container, and are told plainly that they cannot have.
const OPENINGS: [&str; 4] = ["network", "egress", "mounts", "volumes"];
const UNITS: [(&str, u64); 4] =
    [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SandboxProfile {
    pub name: String,
    pub processes: u32,
    #[serde(default = "usual_cpus")]
    pub cpus: u32,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub output_bytes: u64,
    pub token_lifetime: Period,
}

impl SandboxProfile {
    pub const BUILT_IN: &str = "qa-no-egress";

    pub fn built_in() -> Self {
        Self {
            name: Self::BUILT_IN.into(),
            processes: 512,
            cpus: usual_cpus(),
            memory_bytes: 2 << 30,
            disk_bytes: 512 << 20,
            output_bytes: 64 << 20,
            token_lifetime: "5m".parse().expect("this is a period"),
        }
    }

    /// `stem` is the file's name without `.json`. A limit that is left out is the built-in one.
    pub fn read(reader: &mut Reader, root: &Node, stem: &str) -> Option<Self> {
        let mut known = FIELDS.to_vec();
        for (key, node) in OPENINGS.into_iter().filter_map(|key| Some((key, root.get(key)?))) {
            let message =
                format!("a sandbox has no `{key}`: it opens no network and mounts nothing");
            let fix = "remove it, and define what the Runner must reach in tools/";
            reader.error("unknown-key", node, message, fix);
            known.push(key);
        }
        let mut fields = reader.fields(root, "a sandbox", &known)?;
        fields.optional("schema", |r, node| r.parse(node, crate::schema::check_version));
        fields.optional("description", Reader::prose);
        if stem == Self::BUILT_IN {
            let message = format!("`{stem}` is built in, and cannot be redefined");
            let fix = "give this profile and its file another name";
            fields.reader.error("reserved-name", root.at("name"), message, fix);
        }
        required(&mut fields, "name", &format!("\"{stem}\""), |r, node| name(r, node, stem));
        let base = Self::built_in();
        let processes = fields.optional("processes", |r, node| r.number(node, 1..=65_536));
        let cpus = fields.optional("cpus", |r, node| r.number(node, 1..=1024));
        let lifetime = fields.optional("tokenLifetime", |r, node| r.parse(node, lifetime));
        let mut bytes = |key| fields.optional(key, |r, node| r.parse(node, size));
        Some(Self {
            name: stem.into(),
            processes: processes.unwrap_or(base.processes),
            cpus: cpus.unwrap_or(base.cpus),
            memory_bytes: bytes("memory").unwrap_or(base.memory_bytes),
            disk_bytes: bytes("disk").unwrap_or(base.disk_bytes),
            output_bytes: bytes("output").unwrap_or(base.output_bytes),
            token_lifetime: lifetime.unwrap_or(base.token_lifetime),
        })
    }
}

fn usual_cpus() -> u32 {
    4
}

fn size(typed: &str) -> Result<u64, Problem> {
    let shown = text::excerpt(typed);
    let counted = UNITS.iter().find_map(|(unit, bytes)| {
        Some(typed.strip_suffix(unit)?.trim_end().parse::<u64>().ok()?.saturating_mul(*bytes))
    });
    match counted {
        Some(bytes) if (1..=UNITS[0].1).contains(&bytes) => Ok(bytes),
        Some(_) => Err(Problem::new(
            format!("`{shown}` is outside the limit"),
            "write a size from `1KiB` to `1TiB`",
        )),
        None => Err(Problem::new(
            format!("`{shown}` is not a size"),
            "write a whole number of KiB, MiB or GiB, as in `512MiB`",
        )),
    }
}

/// A size in the largest unit that gives a whole number.
pub fn size_in_words(bytes: u64) -> String {
    let whole = UNITS.into_iter().find(|(_, unit)| bytes.is_multiple_of(*unit));
    let (name, unit) = whole.unwrap_or(("bytes", 1));
    format!("{} {name}", bytes / unit)
}

fn lifetime(typed: &str) -> Result<Period, Problem> {
    let period: Period = typed.parse()?;
    if (1_000..=900_000).contains(&period.length().as_millis()) {
        return Ok(period);
    }
    Err(Problem::new(format!("`{period}` is outside the limit"), "write a time from `1s` to `15m`"))
}
