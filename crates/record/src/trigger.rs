//! `triggers/NAME.json`: what has the service start a runbook with nobody there.

mod value;

use std::collections::BTreeMap;

use schemars::JsonSchema;

pub use self::value::{Sent, Text};
use crate::alert::Selector;
use crate::document::{Node, Reader};
use crate::runner::{
    Declaration, Governance, Maturity, Pin, Schedule, SecurityReview, TriggerKind, Webhook, read,
    required,
};
use crate::{Code, Kind, Owner, Period, Problem, Record, ValueSpec, schema, template};

const FIELDS: [&str; 13] = [
    "name",
    "description",
    "runbook",
    "owners",
    "maturity",
    "securityReview",
    "alert",
    "schedule",
    "webhook",
    "params",
    "cooldown",
    "schema",
    "$schema",
];

/// Starts a runbook on an alert, a schedule or a webhook.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Trigger {
    /// The name of its file, in kebab-case.
    #[schemars(pattern(schema::KEBAB))]
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// The runbook that it starts, pinned.
    #[schemars(schema_with = "schema::pin")]
    pub runbook: Pin,
    /// Who answers for it.
    #[schemars(length(min = 1))]
    pub owners: Vec<Owner>,
    /// `stable` needs a passed review.
    #[schemars(default)]
    pub maturity: Maturity,
    /// Written by `runbooks review`.
    #[schemars(default)]
    pub security_review: SecurityReview,
    /// The labels of the alerts that start it.
    pub alert: Option<Selector>,
    /// When it starts.
    pub schedule: Option<Schedule>,
    /// How it knows who may start it at `/hooks/NAME`.
    pub webhook: Option<Webhook>,
    /// Values for the runbook. They may hold `${{ alert.labels.NAME }}`,
    /// `${{ alert.annotations.NAME }}` or `${{ payload.KEY }}`.
    #[schemars(
        default,
        skip_serializing_if = "BTreeMap::is_empty",
        schema_with = "schema::params"
    )]
    pub params: BTreeMap<String, Vec<Text>>,
    /// How long after a run the same alert, or a webhook with the same values, starts no other.
    pub cooldown: Option<Period>,
}

impl Trigger {
    /// Checks all that one file can show. The result is sound only if `reader` has no errors.
    pub fn read(reader: &mut Reader, root: &Node, stem: &str) -> Option<Self> {
        let fields = &mut reader.fields(root, "a trigger", &FIELDS)?;
        fields.optional("schema", |r, node| r.parse(node, schema::check_version));
        required(fields, "name", &format!("\"{stem}\""), |r, node| read::name(r, node, stem));
        let Governance { owners, maturity, review } = Governance::read_owned(fields, "a trigger");
        let runbook = required(fields, "runbook", r#""publisher/slug@1.0.0""#, read::pin);
        let (alert, schedule) =
            (fields.optional("alert", Selector::read), fields.optional("schedule", Schedule::read));
        let (webhook, cooldown) = (
            fields.optional("webhook", read::webhook),
            fields.optional("cooldown", Reader::scalar),
        );
        let description = fields.optional("description", Reader::prose);
        let params = fields.optional("params", |r, node| {
            r.named(node, template::identifier, |r, node| texts(r, node, root))
        });
        if ["alert", "schedule", "webhook"].iter().filter_map(|key| root.get(key)).count() != 1 {
            let message = "a trigger needs exactly one of `alert`, `schedule` and `webhook`";
            let fix = r#"give it one, as in `"alert": {"alertname": "DiskFull"}`"#;
            reader.error("invalid-value", root, message, fix);
        } else if let Some(node) = root.get("cooldown").filter(|_| root.get("schedule").is_some()) {
            reader.error("unused-trigger", node, "a schedule has no `cooldown`", "remove it");
        }
        let (name, params, security_review) = (stem.into(), params.unwrap_or_default(), review);
        Some(Self {
            name,
            description,
            runbook: runbook?,
            owners,
            maturity,
            security_review,
            alert,
            schedule,
            webhook,
            params,
            cooldown,
        })
    }

    pub fn kind(&self) -> TriggerKind {
        match (&self.alert, &self.schedule) {
            (Some(_), _) => TriggerKind::Alert,
            (_, Some(_)) => TriggerKind::Schedule,
            _ => TriggerKind::Webhook,
        }
    }

    pub fn declaration(&self) -> Declaration {
        let Self {
            description,
            owners,
            maturity,
            security_review,
            schedule,
            webhook,
            alert,
            cooldown,
            ..
        } = self.clone();
        Declaration {
            description: description
                .unwrap_or_else(|| format!("Starts {}.", self.runbook.reference)),
            trigger: self.kind(),
            governance: Governance { owners, maturity, review: security_review },
            budget: Default::default(),
            schedule,
            webhook,
            alert,
            cooldown,
        }
    }

    /// Holds its `params` against those of the runbook that it pins.
    pub fn check_params(&self, reader: &mut Reader, root: &Node, record: &Record) {
        let (specs, reference) = (&record.runbook().params, &self.runbook.reference);
        for (name, spec) in specs {
            if spec.default.is_none() && !self.params.contains_key(name) {
                let message = format!("{reference} needs `{name}`, and nobody is there to give it");
                reader.error(
                    "missing-param",
                    root.at("params"),
                    message,
                    format!("add `\"{name}\"` under `params`"),
                );
            }
        }
        for (name, texts) in &self.params {
            let node = root.at("params").at(name);
            let literals = Option::<Vec<_>>::from_iter(texts.iter().map(Text::literal));
            match (specs.get(name), literals) {
                (None, _) => {
                    let fix = reader.suggest(name, specs.keys().map(String::as_str));
                    let message = format!("{reference} has no parameter `{name}`");
                    reader.error("unknown-param", node, message, fix.unwrap_or_else(|| "remove it".into()));
                }
                (Some(spec), Some(literals)) => {
                    if let Err(why) = spec.read_given(&literals) {
                        reader.error("invalid-value", node, format!("`{name}`: {}", why.message), why.fix);
                    }
                }
                (Some(spec), None) if is_free_text(spec) => reader.error(
                    "unconstrained-param",
                    node,
                    format!("whoever sends the {} could put anything in `{name}`, which has no `pattern` or `values`", self.kind()),
                    "write the value out here, or pin a version of the runbook that gives it one",
                ),
                (Some(_), None) => {}
            }
        }
    }

    /// The runbook's parameters, with what was `sent`. The preflight still judges each value.
    pub fn fill(&self, sent: Sent<'_>) -> Result<Vec<(String, String)>, Problem> {
        let mut params = Vec::new();
        for (name, texts) in &self.params {
            // No text at all would leave a list its default.
            params.extend(texts.is_empty().then(|| (name.clone(), "[]".into())));
            for text in texts {
                let values = text.fill(sent).map_err(|why| {
                    Code::Payload.because(format!("parameter `{name}`: {}", why.message), why.fix)
                })?;
                params.extend(values.into_iter().map(|value| (name.clone(), value)));
            }
        }
        Ok(params)
    }

    /// As [`Self::fill`], with the body of a webhook. That need be JSON only if something is taken from it.
    pub fn fill_from(&self, payload: &str) -> Result<Vec<(String, String)>, Problem> {
        self.fill(Sent::Nothing).or_else(|_| {
            let payload = crate::json::read(payload.trim_start_matches('\u{feff}').as_bytes())
                .map_err(|why| {
                    Code::Payload.because(
                        format!("the payload is not JSON of up to 256 KiB: {why}"),
                        "send it as JSON",
                    )
                })?;
            self.fill(Sent::Payload(&payload))
        })
    }

    /// The parameters that take something from a sender.
    pub fn sent_params(&self) -> impl Iterator<Item = &String> {
        self.params
            .iter()
            .filter(|(_, texts)| texts.iter().any(|text| text.literal().is_none()))
            .map(|(name, _)| name)
    }

    /// The others, with their values.
    pub fn fixed_params(&self) -> Vec<(String, String)> {
        let mut fixed = self.clone();
        fixed.params.retain(|name, _| self.sent_params().all(|sent| sent != name));
        fixed.fill(Sent::Nothing).unwrap_or_default()
    }
}

fn is_free_text(spec: &ValueSpec) -> bool {
    matches!(spec.kind, Kind::String | Kind::List) && !spec.is_constrained()
}

fn texts(reader: &mut Reader, node: &Node, root: &Node) -> Option<Vec<Text>> {
    let text = |reader: &mut Reader, node: &Node| {
        reader.not_null(node)?.parse(node, |typed| Text::read(typed, |key| root.get(key).is_some()))
    };
    match node.text() {
        Some(_) => text(reader, node).map(|text| vec![text]),
        None => reader.list(node, text),
    }
}
