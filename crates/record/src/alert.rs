//! Alerts, as Alertmanager and Grafana send them. All that one holds is data.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Node, Reader};
use crate::{Code, Digest, Problem, password, text};

/// Of its labels and annotations together, since every run of its family stores them.
const MOST_BYTES: usize = 16 << 10;
const LONG_ANNOTATION: usize = 2 << 10;
const NAME: &str = "alertname";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// When it began to fire, if its sender says.
    pub starts_at: Option<Timestamp>,
    /// When we were told that it had stopped.
    pub resolved_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Delivery {
    alerts: Vec<Sent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    status: Status,
    labels: BTreeMap<String, String>,
    annotations: Option<BTreeMap<String, String>>,
    starts_at: Option<Timestamp>,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Firing,
    Resolved,
}

impl Alert {
    /// Reads the body of one delivery.
    pub fn read_all(body: &[u8], now: Timestamp) -> Result<Vec<Self>, Problem> {
        let json = text::decode(body).map_err(|why| why.coded(Code::Payload))?;
        let Delivery { alerts } = serde_json::from_str(&json).map_err(|why| {
            Code::Payload.because(
                format!(
                    "that is not what Alertmanager sends: {}",
                    text::excerpt_of(&why.to_string(), 200)
                ),
                r#"send {"alerts": [{"status": "firing", "labels": {"alertname": "NAME"}}]}"#,
            )
        })?;
        let masked = |texts: BTreeMap<String, String>| {
            texts.into_iter().map(|(name, text)| (name, password::masked(&text).into())).collect()
        };
        let read = |sent: Sent| {
            let mut alert = Self {
                labels: masked(sent.labels),
                annotations: masked(sent.annotations.unwrap_or_default()),
                starts_at: sent.starts_at,
                resolved_at: (sent.status == Status::Resolved).then_some(now),
            };
            // Grafana can put a whole query's result in one, which is no reason not to answer.
            if alert.check_size().is_err() {
                alert.annotations.retain(|_, text| text.len() <= LONG_ANNOTATION);
            }
            if alert.check_size().is_err() {
                alert.annotations.clear();
            }
            alert
        };
        Ok(alerts.into_iter().map(read).collect())
    }

    pub fn check_size(&self) -> Result<(), Problem> {
        let texts = self.labels.iter().chain(&self.annotations);
        match texts.map(|(name, text)| name.len() + text.len() + 1).sum::<usize>() {
            ..=MOST_BYTES => Ok(()),
            _ => Err(Code::Limit
                .because("the alert's labels are past the limit of 16 KiB", "send fewer")),
        }
    }

    pub fn name(&self) -> &str {
        self.labels.get(NAME).map_or("an alert with no name", String::as_str)
    }

    /// Alerts with the same labels are the same alert, whatever fingerprint their sender gives.
    pub fn fingerprint(&self) -> Digest {
        Digest::of_json(&serde_json::json!(self.labels))
    }

    /// Its name and its other labels, quoted so that none can pass for another.
    pub fn line(&self) -> String {
        let others = self.labels.iter().filter(|(name, _)| *name != NAME);
        let others = others.map(|(name, value)| {
            format!(" {}={}", text::shell_word(name), text::shell_word(value))
        });
        let name = self.labels.get(NAME).map_or("(no name)".into(), |name| text::shell_word(name));
        format!("{name}{}", String::from_iter(others))
    }

    /// Its annotations, one on each line.
    pub fn remarks(&self) -> String {
        let line = |(name, text): (&String, &String)| {
            text::escape_line(&text::excerpt_of(&format!("{name}: {}", text.trim()), 500))
                .into_owned()
        };
        Vec::from_iter(self.annotations.iter().map(line)).join("\n")
    }
}

/// For each label, the value that an alert must have, or a list of those that it may.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Selector(
    #[schemars(schema_with = "crate::schema::texts")] BTreeMap<String, Vec<String>>,
);

impl Selector {
    pub(crate) fn read(reader: &mut Reader, node: &Node) -> Option<Self> {
        let value = |reader: &mut Reader, node: &Node| {
            let value = reader.not_null(node)?.text(node)?;
            if value.contains(['*', '|']) || value.contains(".+") {
                reader.warning(
                    "literal-label",
                    node,
                    "this is matched as it is, not as a pattern",
                    "list each value that is meant",
                );
            }
            Some(value)
        };
        let values = |reader: &mut Reader, node: &Node| match node.text() {
            Some(_) => value(reader, node).map(|value| vec![value]),
            None => reader.list(node, value),
        };
        let labels = if node.text().is_some() {
            BTreeMap::new()
        } else {
            reader.named(node, |name| Ok(name.into()), values)?
        };
        if labels.is_empty() || labels.values().any(Vec::is_empty) {
            let fix = r#"write one such as `"alert": {"alertname": "DiskFull"}`"#;
            reader.error(
                "invalid-value",
                node,
                "`alert` must name a label, and a value for each",
                fix,
            );
        }
        Some(Self(labels))
    }

    /// The names of the alerts that it can match, if it says.
    pub fn names(&self) -> &[String] {
        self.0.get(NAME).map_or(&[], Vec::as_slice)
    }

    /// Why `alert` is not one of those that it wants. As in Prometheus, an absent label is empty.
    pub fn mismatch(&self, alert: &Alert) -> Option<String> {
        let value = |name: &str| alert.labels.get(name).map_or("", String::as_str);
        let (name, wanted) =
            self.0.iter().find(|(name, wanted)| wanted.iter().all(|it| it != value(name)))?;
        let wanted = format!("it wants `{name}` to be `{}`", wanted.join("` or `"));
        Some(match value(name) {
            "" => format!("{wanted}, and the alert has no such label"),
            other => format!("{wanted}, not `{}`", text::excerpt(other)),
        })
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let labels = self.0.iter().map(|(name, values)| format!("{name}={}", values.join("|")));
        f.write_str(&Vec::from_iter(labels).join(", "))
    }
}
