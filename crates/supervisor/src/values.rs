//! The values that a step can name, and their expansion into text.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;
use runbooks_record::{
    Argument, Condition, Items, Name, Part, Runbook, Step, Template, Use, Value, limits, text,
};
use serde_json::{Map, Value as Json, json};

use crate::{Edition, Start};

pub(crate) type Captures = BTreeMap<String, Value>;

#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub(crate) start: &'a Start,
    pub(crate) runbook: &'a Runbook,
    pub(crate) params: &'a BTreeMap<String, Value>,
    pub(crate) captures: &'a HashMap<String, Captures>,
    pub(crate) item: Option<&'a str>,
    /// What `run.id` gives.
    pub(crate) run: &'a str,
    /// They are for a command on another host.
    pub(crate) is_elsewhere: bool,
    pub(crate) edition: Edition,
}

impl<'a> Values<'a> {
    /// With none, the item of the block around it stays.
    pub(crate) fn with_item(self, item: Option<&'a str>) -> Self {
        Self { item: item.or(self.item), ..self }
    }

    pub(crate) fn of(self, step: &Step) -> Self {
        Self { is_elsewhere: step.host.is_some(), ..self }
    }

    fn get(&self, name: &Name) -> Option<Cow<'a, Value>> {
        let text = |text: &str| Some(Cow::Owned(Value::String(text.to_owned())));
        match name {
            Name::Param(param) => self.params.get(param).map(Cow::Borrowed),
            Name::Captured { step, name: capture } => {
                let captured = self.captures.get(step).and_then(|values| values.get(capture));
                captured
                    .map(Cow::Borrowed)
                    .or_else(|| self.runbook.shape(name)?.default.map(Cow::Owned))
            }
            // Only the driver ever holds a secret's value.
            Name::Secret(_) => text(&format!("${{{{ {name} }}}}")),
            Name::Item => text(self.item?),
            Name::Group(group) => {
                Some(Cow::Owned(Value::List(self.start.groups.get(group)?.clone())))
            }
            Name::RunId => text(self.run),
            Name::RunDir if self.run == self.start.origin() => {
                text(&self.start.environment.run_dir)
            }
            Name::RunDir => text(&format!("{}/{}", self.start.environment.run_dir, self.run)),
            Name::RunFiles => text(&self.start.environment.files_folder(
                self.runbook,
                &self.start.run,
                self.is_elsewhere,
            )),
            Name::LastSuccessAt => {
                let at = self.start.last_success_at.unwrap_or(Timestamp::UNIX_EPOCH);
                text(&format!("{at:.0}"))
            }
        }
    }

    fn need(&self, name: &Name) -> Result<Cow<'a, Value>, String> {
        self.get(name).ok_or_else(|| format!("`{name}` has no value, and no `default`"))
    }

    pub(crate) fn holds(&self, condition: &Condition) -> Result<bool, String> {
        condition.holds(|name| self.get(name).map(Cow::into_owned)).map_err(|why| {
            format!("`{}` could not be judged: {why}", text::excerpt(&condition.to_string()))
        })
    }

    /// Expands a template into at most `most` bytes, passing each value through `quote`.
    pub(crate) fn expand(
        &self,
        template: &Template,
        most: usize,
        quote: fn(&str) -> String,
    ) -> Result<String, String> {
        let mut expanded = String::new();
        for part in template.parts() {
            match part {
                Part::Text(text) => expanded.push_str(text),
                Part::Value(name) => expanded.push_str(&quote(&self.need(name)?.to_string())),
            }
            check_size(template, expanded.len(), most)?;
        }
        Ok(expanded)
    }

    pub(crate) fn text(&self, template: &Template, most: usize) -> Result<String, String> {
        self.expand(template, most, str::to_owned)
    }

    /// As [`Self::text`], with the place of each secret in the result.
    pub(crate) fn input(
        &self,
        template: &Template,
        most: usize,
    ) -> Result<(String, Vec<Slot>), String> {
        let (mut expanded, mut slots) = (String::new(), Vec::new());
        for part in template.parts() {
            let start = expanded.len();
            match part {
                Part::Text(text) => expanded.push_str(text),
                Part::Value(name) => expanded.push_str(&self.need(name)?.to_string()),
            }
            if let Part::Value(Name::Secret(secret)) = part {
                slots.push(Slot { secret: secret.clone(), place: start..expanded.len() });
            }
            check_size(template, expanded.len(), most)?;
        }
        Ok((expanded, slots))
    }

    /// Those of the runbook's `outputs` that have a value. A value alone keeps its type.
    pub(crate) fn outputs(&self) -> Captures {
        let value = |template: &Template| match template.sole_name() {
            Some(name) => self.get(name).map(Cow::into_owned),
            None => self.text(template, limits::VALUE_BYTES).ok().map(Value::String),
        };
        self.runbook
            .outputs
            .iter()
            .filter_map(|(name, template)| Some((name.clone(), value(template)?)))
            .collect()
    }

    /// The items of a step that has child runs. Two children must not work on one item.
    pub(crate) fn distinct_items(&self, items: &Items) -> Result<Vec<String>, String> {
        let (all, mut seen) = (self.items(items)?, HashSet::new());
        match all.iter().find(|item| !seen.insert(*item)) {
            Some(twice) => Err(format!("`for_each` has `{}` twice", text::excerpt(twice))),
            None => Ok(all),
        }
    }

    /// The names that a `lock` takes: one for each item of a list in it.
    pub(crate) fn locks(&self, lock: &Template) -> Result<Vec<String>, String> {
        let mut names = vec![String::new()];
        for part in lock.parts() {
            let pieces = match part {
                Part::Text(text) => vec![text.clone()],
                Part::Value(name) => match self.need(name)?.into_owned() {
                    Value::List(items) => items,
                    value => vec![value.to_string()],
                },
            };
            if names.len() * pieces.len() > limits::REPEATS {
                return Err("it is past the limit of 10,000 locks".into());
            }
            let size = |texts: &[String], times: usize| {
                times * texts.iter().map(String::len).sum::<usize>()
            };
            check_size(
                lock,
                size(&names, pieces.len()) + size(&pieces, names.len()),
                limits::VALUE_BYTES,
            )?;
            names = names
                .iter()
                .flat_map(|start| pieces.iter().map(move |piece| format!("{start}{piece}")))
                .collect();
        }
        Ok(names)
    }

    /// Prose with the values that are known filled in, and the rest left as written.
    pub(crate) fn prose(&self, prose: &str) -> String {
        let template = prose.parse::<Template>().ok();
        let expanded = template.and_then(|template| self.text(&template, limits::VALUE_BYTES).ok());
        expanded.unwrap_or_else(|| prose.to_owned())
    }

    /// One word for each template, except that a list alone gives one for each item.
    fn words(&self, template: &Template) -> Result<Vec<String>, String> {
        let alone = template.sole_name().map(|name| self.need(name)).transpose()?;
        match alone.as_deref() {
            Some(Value::List(items)) => {
                let longest = items.iter().map(String::len).max().unwrap_or(0);
                check_size(template, longest, limits::ARGUMENT_BYTES).map(|()| items.clone())
            }
            _ => Ok(vec![self.text(template, limits::ARGUMENT_BYTES)?]),
        }
    }

    pub(crate) fn arguments(
        &self,
        templates: &[Template],
        step: &Step,
    ) -> Result<Vec<String>, String> {
        let mut arguments = Vec::new();
        let mut size = 0;
        for template in templates {
            let words = self.words(template)?;
            if let Some(word) = words.iter().find(|word| word.starts_with('-')) {
                self.check_dash(template, word, step)?;
            }
            size += words.iter().map(|word| word.len() + 1).sum::<usize>();
            check_size(template, size, limits::DOCUMENT_BYTES)?;
            arguments.extend(words);
        }
        Ok(arguments)
    }

    /// A value may turn an argument into an option only if the author's pattern admits that.
    fn check_dash(&self, template: &Template, word: &str, step: &Step) -> Result<(), String> {
        let is_empty = |part: &&Part| match part {
            Part::Value(name) => self.get(name).is_some_and(|value| value.to_string().is_empty()),
            Part::Text(_) => false,
        };
        let Some(Part::Value(name)) = template.parts().iter().find(|part| !is_empty(part)) else {
            return Ok(());
        };
        let authored = |name: &Name| {
            self.runbook.shape(name).is_some_and(|shape| {
                shape.is_constrained || shape.default.as_ref() == self.get(name).as_deref()
            })
        };
        let admitted = match (name, &step.for_each) {
            (Name::Item, None) => step.outer_item == Some(true),
            (Name::Item, Some(items)) => {
                items.templates().iter().any(|source| match source.literal() {
                    Some(literal) => Some(literal) == self.item,
                    None => items.templates().iter().flat_map(Template::names).all(authored),
                })
            }
            _ => authored(name),
        };
        if admitted {
            return Ok(());
        }
        Err(format!(
            "`{name}` would start the argument `{}` with `-`, and it has no `pattern` that admits that",
            text::excerpt(word)
        ))
    }

    /// The parameters of a used runbook, held to its own rules. Those that need a name which is
    /// not `known` are left out.
    pub(crate) fn params_for(
        &self,
        used: &Use,
        known: impl Fn(&Name) -> bool,
    ) -> Result<BTreeMap<String, Value>, String> {
        let mut params = BTreeMap::new();
        for (name, spec) in &used.record.runbook().params {
            let given = used.params.get(name).map_or(&[][..], Items::templates);
            if given.iter().flat_map(Template::names).all(&known) {
                let texts = given.iter().map(|text| self.text(text, limits::VALUE_BYTES));
                let texts = texts.collect::<Result<Vec<_>, _>>()?;
                let value = match self.edition > Edition::First && used.params.contains_key(name) {
                    true => spec.read_given(&texts),
                    false => spec.read_all(&texts),
                };
                let value = value.map_err(|why| {
                    format!("parameter `{name}` of {}: {}", used.reference, why.message)
                })?;
                params.insert(name.clone(), value);
            }
        }
        Ok(params)
    }

    pub(crate) fn tool_arguments(
        &self,
        arguments: &BTreeMap<String, Argument>,
    ) -> Result<Map<String, Json>, String> {
        let mut room = limits::DOCUMENT_BYTES;
        arguments
            .iter()
            .map(|(key, value)| Ok((key.clone(), self.json(value, &mut room)?)))
            .collect()
    }

    fn json(&self, argument: &Argument, room: &mut usize) -> Result<Json, String> {
        match argument {
            Argument::Text(template) => {
                let text = self.text(template, limits::VALUE_BYTES)?;
                *room = room
                    .checked_sub(text.len())
                    .ok_or("its arguments are past the limit of 4 MiB")?;
                template.sole_name().map_or(Ok(text.into()), |name| Ok(json!(self.need(name)?)))
            }
            Argument::List(items) => items.iter().map(|item| self.json(item, room)).collect(),
            Argument::Map(fields) => fields
                .iter()
                .map(|(key, value)| Ok((key.clone(), self.json(value, room)?)))
                .collect(),
            Argument::Null | Argument::Boolean(_) | Argument::Integer(_) => Ok(json!(argument)),
        }
    }

    pub(crate) fn items(&self, items: &Items) -> Result<Vec<String>, String> {
        let mut all = Vec::new();
        for template in items.templates() {
            all.extend(self.words(template)?);
            if all.len() > limits::REPEATS {
                return Err("`for_each` is past the limit of 10,000 items".into());
            }
        }
        Ok(all)
    }
}

fn check_size(template: &Template, size: usize, most: usize) -> Result<(), String> {
    if size <= most {
        return Ok(());
    }
    let limit =
        if most < 1 << 20 { format!("{} KiB", most >> 10) } else { format!("{} MiB", most >> 20) };
    Err(format!("`{}` expands past the limit of {limit}", text::excerpt(template.as_str())))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub(crate) secret: String,
    pub(crate) place: Range<usize>,
}
