//! `catalog.yaml`.

use runbooks_record::document::{self, Node, Reader};
use runbooks_record::signature::{AllowedSigners, enrolment_line};
use runbooks_record::{Checked, Problem};

use crate::format;

#[derive(Default)]
pub(crate) struct Settings {
    pub(super) name: Option<String>,
    pub(super) publishers: Vec<String>,
    pub(super) reviewers: AllowedSigners,
}

impl Settings {
    pub(crate) fn read(bytes: &[u8]) -> Checked<Self> {
        let Checked { value, findings, source } = document::read(bytes, |reader, root| {
            let mut fields = reader.fields(
                root,
                "catalog.yaml",
                &["schema", "name", "publishers", "reviewers"],
            )?;
            fields.optional("schema", |reader, node| reader.number(node, 1..=format::CURRENT));
            Some(Self {
                name: fields.optional("name", Reader::prose),
                publishers: fields.list("publishers", Reader::prose),
                reviewers: fields.optional("reviewers", reviewers).unwrap_or_default(),
            })
        });
        Checked::new(value, format::or_newer(findings, &source), source)
    }
}

/// A map from each name to a public key, or to a list of them.
fn reviewers(reader: &mut Reader, node: &Node) -> Option<AllowedSigners> {
    let mut lines = Vec::new();
    for name in reader.named(node, |name| Ok(name.into()), |_, _| Some(()))?.keys() {
        let line = |reader: &mut Reader, key: &Node| {
            reader.parse(key, |key| {
                enrolment_line(name, key).map_err(|why| Problem::new(why.to_string(), why.fix()))
            })
        };
        match node.at(name) {
            key if key.text().is_some() => lines.extend(line(reader, key)),
            keys => lines.extend(reader.list(keys, line).into_iter().flatten()),
        }
    }
    AllowedSigners::parse(&lines.join("\n"))
        .map_err(|why| reader.error("invalid-value", node, why.to_string(), why.fix()))
        .ok()
}
