//! The models that Runners may name: where each is, how it is spoken to, and what it costs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Secret;
use super::service::secret;
use crate::document::{Node, Reader};
use crate::tools::{self, Setting, Settings};
use crate::{Money, Problem, Template, runner};

/// What a price is for.
const MILLION: u128 = 1_000_000;

crate::keywords! {
    Protocol {
        /// The Messages API.
        Anthropic = "anthropic",
        /// Chat completions.
        OpenAi = "openai",
    }
}

#[derive(Clone, Debug)]
pub struct Model {
    pub place: ModelPlace,
    /// The name of a secret.
    pub key: Option<String>,
    pub headers: Settings,
    /// The most that one reply may have.
    pub max_tokens: Option<u32>,
    pub price: Option<Price>,
}

/// Who is told what an agent sees. A run is held to the one that it started with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelPlace {
    pub protocol: Protocol,
    pub url: String,
    /// What the provider calls it.
    pub model: String,
}

/// Of a million tokens.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub input: Money,
    pub output: Money,
    pub cache_read: Money,
    pub cache_write: Money,
}

impl Model {
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.key.as_deref().into_iter().chain(self.headers.values().filter_map(Setting::secret))
    }
}

impl Price {
    /// The counts are in the order of the fields.
    pub fn of(&self, tokens: [u64; 4]) -> Money {
        let rates = [self.input, self.output, self.cache_read, self.cache_write];
        let parts =
            rates.iter().zip(tokens).map(|(rate, count)| u128::from(rate.0) * u128::from(count));
        Money(parts.fold(0, u128::saturating_add).div_ceil(MILLION).try_into().unwrap_or(u64::MAX))
    }

    /// How many tokens of output use `money` up.
    pub fn output_for(&self, money: Money) -> u64 {
        match self.output.0 {
            0 => u64::MAX,
            rate => {
                (u128::from(money.0) * MILLION).div_ceil(rate.into()).try_into().unwrap_or(u64::MAX)
            }
        }
    }
}

pub(super) fn models(
    reader: &mut Reader,
    node: &Node,
    secrets: &BTreeMap<String, Secret>,
) -> Option<BTreeMap<String, Model>> {
    let mut models =
        reader.named(node, runner::read::model, |reader, node| model(reader, node, secrets))?;
    for (name, model) in models.iter_mut().filter(|(_, model)| model.place.model.is_empty()) {
        model.place.model.clone_from(name);
    }
    Some(models)
}

fn model(reader: &mut Reader, node: &Node, secrets: &BTreeMap<String, Secret>) -> Option<Model> {
    let known = ["protocol", "url", "model", "key", "headers", "max_tokens", "price"];
    let mut fields = reader.fields(node, "a model", &known)?;
    let protocol = fields.required("protocol", "anthropic", Reader::scalar);
    let url =
        fields.required("url", "https://api.anthropic.com", |reader, node| reader.parse(node, url));
    let model = fields.optional("model", Reader::prose).unwrap_or_default();
    let key = fields.optional("key", |reader, node| secret(reader, node, secrets));
    let headers = fields.optional("headers", |reader, node| headers(reader, node, secrets));
    let max_tokens =
        fields.optional("max_tokens", |reader, node| reader.number(node, 1..=u32::MAX));
    let price = fields.optional("price", price);
    let place = ModelPlace { protocol: protocol?, url: url?, model };
    Some(Model { place, key, headers: headers.unwrap_or_default(), max_tokens, price })
}

/// It is journalled, so the one query that it may have is the one that Azure needs.
fn url(typed: &str) -> Result<String, Problem> {
    let query = typed.split_once('?').map(|(_, query)| query);
    if typed.contains('#')
        || query.is_some_and(|it| !it.starts_with("api-version=") || it.contains('&'))
    {
        let fix = "keep only `?api-version=…`, and send a credential as `key` or in `headers`";
        return Err(Problem::new("the URL has a query or a fragment", fix));
    }
    tools::url(typed)
}

fn headers(
    reader: &mut Reader,
    node: &Node,
    secrets: &BTreeMap<String, Secret>,
) -> Option<Settings> {
    let headers = tools::headers(reader, node)?;
    for (name, setting) in &headers {
        match setting {
            Setting::Secret { .. } => drop(secret(reader, node.at(name).at("secret"), secrets)),
            Setting::Text(text) if text.contains(Template::OPEN) => {
                let fix = "write `{secret: NAME}`, or `{secret: NAME, as: bearer}`";
                reader.error("invalid-value", node.at(name), "a header is not a template", fix);
            }
            Setting::Text(_) => {}
        }
    }
    Some(headers)
}

fn price(reader: &mut Reader, node: &Node) -> Option<Price> {
    let mut fields =
        reader.fields(node, "`price`", &["input", "output", "cache_read", "cache_write"])?;
    let [input, output] =
        ["input", "output"].map(|key| fields.required(key, "3.00", Reader::scalar));
    let [cache_read, cache_write] =
        ["cache_read", "cache_write"].map(|key| fields.optional(key, Reader::scalar).or(input));
    Some(Price {
        input: input?,
        output: output?,
        cache_read: cache_read?,
        cache_write: cache_write?,
    })
}
